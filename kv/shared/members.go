package shared

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/varodb/varo/kv"
)

const (
	beatInterval = 500 * time.Millisecond
	// deadAfterBeats is how many beats of its own a node makes before it removes
	// one that has been silent. An outage of the backend therefore removes nobody.
	deadAfterBeats = 20
)

// member is what a node says of itself at each beat.
type member struct {
	_        struct{} `cbor:",toarray"`
	UnixNano int64
	// Oldest is the oldest commit that the node may still read at.
	Oldest uint64
}

// Nodes returns the nodes as of this one's last beat, the oldest first.
func (s *Store) Nodes() (nodes []kv.Node) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, key := range slices.Sorted(maps.Keys(s.members)) {
		nodes = append(nodes, kv.Node{ID: [16]byte([]byte(key[1:])), Seen: time.Unix(0, s.members[key].note.UnixNano)})
	}
	return nodes
}

// Leads reports whether this node holds the lease, which is the oldest node's.
func (s *Store) Leads() bool {
	nodes := s.Nodes()
	return len(nodes) > 0 && nodes[0].ID == s.id
}

func (s *Store) oldestInUse() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	oldest := s.head.Seq
	for seq := range s.pins {
		oldest = min(oldest, seq)
	}
	for w := range s.watchers {
		oldest = min(oldest, w.delivered)
	}
	return oldest
}

// keepBeating has nobody to report a failure to. The next beat tries again, and
// Health tells of a backend that stays away.
func (s *Store) keepBeating() {
	for s.sleep(beatInterval) {
		if errors.Join(s.beat(s.oldestInUse()), s.checkPlace(), s.sync()) == nil {
			signal(s.wake) // A node that has died may have left proposals.
		}
	}
}

// beat renews this node's note, and deletes those that the dead have left.
func (s *Store) beat(oldest uint64) error {
	changes := []kv.Entry{{Key: noteKey(memberNote, s.id[:]), Value: encode(member{UnixNano: time.Now().UnixNano(), Oldest: oldest})}}
	s.mu.Lock()
	for key, m := range s.members {
		if m.beats++; m.beats > deadAfterBeats && key != string(changes[0].Key) {
			changes = append(changes, kv.Entry{Key: []byte(key)})
		}
	}
	for key, r := range s.reservations {
		if time.Since(r.since) > r.note.Lasts {
			changes = append(changes, kv.Entry{Key: []byte(key)})
		}
	}
	s.mu.Unlock()
	notes, err := s.exchange(changes)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	members := map[string]*sighting[member]{}
	for _, note := range notes {
		if note.Key[0] == memberNote {
			if err := sight(members, s.members, note); err != nil {
				return err
			}
		}
	}
	s.members = members
	return nil
}

// keepTrimming deletes what no node can read any more. What fails stays for the next time.
func (s *Store) keepTrimming() {
	for floor := uint64(0); s.sleep(2 * beatInterval); {
		if !s.Leads() {
			continue
		}
		// This node's own note is among them, and is older than any node that is not.
		goal := s.last().Seq
		s.mu.RLock()
		for _, m := range s.members {
			goal = min(goal, m.note.Oldest)
		}
		s.mu.RUnlock()
		for err := error(nil); floor < goal && err == nil; {
			floor, err = s.trim(floor, goal)
		}
	}
}

// trim raises the floor by a page of the log, towards goal.
func (s *Store) trim(floor, goal uint64) (uint64, error) {
	commits, err := s.readLog(floor)
	if err != nil {
		return floor, err
	}
	garbage := &Garbage{UpTo: map[string]uint64{}}
	for _, c := range commits {
		if c.Seq > goal {
			break
		}
		garbage.Floor = c.Seq
		for _, cleared := range c.Clears {
			garbage.Clears = append(garbage.Clears, Clear{kv.Range{Start: cleared.Start, End: cleared.End}, c.Seq})
		}
		for _, w := range c.Writes {
			switch {
			case w.Value == nil:
				garbage.UpTo[string(w.Key)] = c.Seq
			case w.Place == 0 || w.Before != nil:
				garbage.UpTo[string(w.Key)] = c.Seq - 1
			}
		}
	}
	if garbage.Floor == 0 {
		return goal, nil // Another node has trimmed further.
	}
	if err := s.call(func(ctx context.Context) error { return s.backend.Trim(ctx, garbage) }); err != nil {
		return floor, err
	}
	return garbage.Floor, nil
}
