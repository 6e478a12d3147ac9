package server

import (
	"fmt"
	"slices"
	"sync"
	"time"
	"uuid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

// Attached sessions are limited for each socket or HTTP caller, and over HTTP
// also for all callers together.
const (
	maxSessionsPerOwner = 4096
	maxSessionsPerTable = 16 * maxSessionsPerOwner
)

// sessionTable holds attached sessions: those of one socket, or those of all
// HTTP callers, each of whom sees only their own.
type sessionTable struct {
	// idle ends unused sessions. It is set only for HTTP, where no closing
	// socket does.
	idle time.Duration

	mu      sync.Mutex // Guards byID and byOwner.
	byID    map[uuid.UUID]*attachedSession
	byOwner map[owner]int
}

type attachedSession struct {
	session *sql.Session
	owner   owner
	expiry  *time.Timer
}

// owner tells HTTP callers apart. All who use a socket's table are the zero owner.
type owner struct {
	ip                        string
	anonymous                 bool
	namespace, database, name string
}

func (t *sessionTable) ownerOf(c *client, id *auth.Identity) owner {
	if t.idle == 0 {
		return owner{}
	}
	return owner{c.ip.RawString(), id.IsAnonymous(), id.Namespace, id.Database, id.Name + "\x00" + id.Record.String()}
}

func (t *sessionTable) attach(c *client, id uuid.UUID) error {
	caller := t.ownerOf(c, c.session.Identity())
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.byID[id] != nil:
		return fault.AlreadyExists("session", id.String())
	case t.byOwner[caller] >= maxSessionsPerOwner || len(t.byID) >= maxSessionsPerTable:
		return fmt.Errorf("too many sessions are attached: a client may have %d", maxSessionsPerOwner)
	case t.byID == nil:
		t.byID, t.byOwner = make(map[uuid.UUID]*attachedSession), make(map[owner]int)
	}
	entry := &attachedSession{session: c.newSession(value.UUID(id)), owner: caller}
	if t.idle > 0 {
		entry.expiry = time.AfterFunc(t.idle, func() { t.detach(id) })
	}
	t.byID[id] = entry
	t.byOwner[caller]++
	return nil
}

// find returns a session to whoever attached it, or has since signed in on it.
func (t *sessionTable) find(c *client, id uuid.UUID) (*sql.Session, error) {
	caller := t.ownerOf(c, c.session.Identity())
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.byID[id]
	if entry == nil || caller != entry.owner && !t.signedInAs(entry, c, caller) {
		return nil, fault.NotFound("session", id.String())
	}
	if entry.expiry != nil {
		entry.expiry.Reset(t.idle)
	}
	return entry.session, nil
}

func (t *sessionTable) signedInAs(entry *attachedSession, c *client, caller owner) bool {
	return !caller.anonymous && caller == t.ownerOf(c, entry.session.Identity())
}

// list shows an anonymous HTTP caller nothing: the id is all that protects their
// session from others at the same address.
func (t *sessionTable) list(c *client) value.Value {
	caller := t.ownerOf(c, c.session.Identity())
	t.mu.Lock()
	defer t.mu.Unlock()
	var ids []value.Value
	for id, entry := range t.byID {
		if entry.owner == caller && !caller.anonymous {
			ids = append(ids, value.UUID(id))
		}
	}
	slices.SortFunc(ids, value.Compare)
	return value.Array(ids)
}

func (t *sessionTable) detach(id uuid.UUID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(id)
}

func (t *sessionTable) closeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id := range t.byID {
		t.remove(id)
	}
}

func (t *sessionTable) remove(id uuid.UUID) {
	entry := t.byID[id]
	if entry == nil {
		return
	}
	delete(t.byID, id)
	if t.byOwner[entry.owner]--; t.byOwner[entry.owner] == 0 {
		delete(t.byOwner, entry.owner)
	}
	if entry.expiry != nil {
		entry.expiry.Stop()
	}
	entry.session.Close()
}
