package server

import (
	"fmt"
	"maps"
	"sync"
	"time"
	"uuid"

	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

const maxTransactionsPerSocket = 256

// transactionTable holds the transactions that one socket keeps open. A nil
// table, as over HTTP, has none and can begin none.
type transactionTable struct {
	// idle cancels an unused transaction, whose snapshot keeps old versions alive.
	idle time.Duration

	mu   sync.Mutex // Guards byID. Taken after a heldTransaction's.
	byID map[uuid.UUID]*heldTransaction
}

type heldTransaction struct {
	session *sql.Session

	mu     sync.Mutex       // Makes requests take turns, and guards the fields below.
	txn    *sql.Transaction // nil once it has ended.
	used   time.Time
	expiry *time.Timer
}

func (t *transactionTable) begin(session *sql.Session) (value.Value, error) {
	if t == nil {
		return value.None, invalidRequest("begin needs a WebSocket; over HTTP, send BEGIN and COMMIT in one query")
	}
	id, held := uuid.New(), &heldTransaction{session: session, used: time.Now()}
	held.mu.Lock()
	defer held.mu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.byID) >= maxTransactionsPerSocket {
		return value.None, fmt.Errorf("a connection may have at most %d open transactions", maxTransactionsPerSocket)
	}
	var err error
	if held.txn, err = session.Begin(); err != nil {
		return value.None, err
	}
	if t.byID == nil {
		t.byID = make(map[uuid.UUID]*heldTransaction)
	}
	t.byID[id] = held
	held.expiry = time.AfterFunc(t.idle, func() { t.expire(id) })
	return value.UUID(id), nil
}

// lock returns an open transaction, with its mutex held.
func (t *transactionTable) lock(id uuid.UUID) (*heldTransaction, error) {
	var held *heldTransaction
	if t != nil {
		t.mu.Lock()
		held = t.byID[id]
		t.mu.Unlock()
	}
	if held != nil {
		if held.mu.Lock(); held.txn != nil {
			return held, nil
		}
		held.mu.Unlock()
	}
	return nil, fmt.Errorf("%w: it has ended, was left idle for too long, or never began", fault.NotFound("transaction", id.String()))
}

func (t *transactionTable) use(id uuid.UUID, session *sql.Session, work func(*sql.Transaction) error) error {
	held, err := t.lock(id)
	if err != nil {
		return err
	}
	defer held.mu.Unlock()
	if held.session != session {
		return invalidRequest("the transaction belongs to another session")
	}
	defer func() { held.used = time.Now() }()
	return work(held.txn)
}

func (t *transactionTable) finish(id uuid.UUID, end func(*sql.Transaction) error) error {
	held, err := t.lock(id)
	if err != nil {
		return err
	}
	defer held.mu.Unlock()
	return end(t.take(id, held))
}

func (t *transactionTable) expire(id uuid.UUID) {
	held, err := t.lock(id)
	if err != nil {
		return
	}
	defer held.mu.Unlock()
	if left := t.idle - time.Since(held.used); left > 0 {
		held.expiry.Reset(left)
		return
	}
	t.take(id, held).Cancel()
}

// take removes a locked transaction, and leaves the caller to end it.
func (t *transactionTable) take(id uuid.UUID, held *heldTransaction) *sql.Transaction {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byID, id)
	held.expiry.Stop()
	txn := held.txn
	held.txn = nil
	return txn
}

// cancelAll cancels the transactions of a session, or of all if it is nil.
func (t *transactionTable) cancelAll(session *sql.Session) {
	if t == nil {
		return
	}
	t.mu.Lock()
	open := maps.Clone(t.byID)
	t.mu.Unlock()
	for id, held := range open {
		if session == nil || held.session == session {
			_ = t.finish(id, cancel) // It fails only if the transaction has just ended.
		}
	}
}
