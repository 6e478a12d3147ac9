package shared

import (
	"bytes"
	"context"
	"time"

	"github.com/varodb/varo/kv"
)

// A note's key is its kind and an id.
const (
	memberNote      = 'm'
	proposalNote    = 'p'
	reservationNote = 'r'
)

func noteKey(kind byte, id []byte) []byte { return append([]byte{kind}, id...) }

// Deletions returns the changes that delete the notes with keys.
func Deletions(keys [][]byte) []kv.Entry {
	changes := make([]kv.Entry, len(keys))
	for i, key := range keys {
		changes[i].Key = key
	}
	return changes
}

// sighting is a note as this node knows it. Its age is measured here, so the
// nodes' clocks need not agree.
type sighting[T any] struct {
	note    *T
	encoded []byte
	since   time.Time
	// beats counts this node's beats since the note changed.
	beats int
}

func sight[T any](now, before map[string]*sighting[T], note kv.Entry) error {
	key := string(note.Key)
	if old := before[key]; old != nil && bytes.Equal(old.encoded, note.Value) {
		now[key] = old
		return nil
	}
	decoded, err := decode[T](note.Value)
	now[key] = &sighting[T]{note: decoded, encoded: note.Value, since: time.Now()}
	return err
}

func (s *Store) exchangeNotes(changes []kv.Entry) error {
	_, err := s.exchange(changes)
	return err
}

func (s *Store) exchange(changes []kv.Entry) (notes []kv.Entry, err error) {
	err = s.call(func(ctx context.Context) (err error) {
		notes, err = s.backend.Notes(ctx, changes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return notes, s.takeNotes(notes)
}

// takeNotes learns of the proposals and reservations. To know them late or out of
// order costs time, and decides nothing.
func (s *Store) takeNotes(notes []kv.Entry) error {
	posted := map[string]*proposal{}
	for _, note := range notes {
		if note.Key[0] == proposalNote {
			p, err := decode[proposal](note.Value)
			if err != nil {
				return err
			}
			posted[string(p.ID)] = p
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	reservations := map[string]*sighting[reservation]{}
	for _, note := range notes {
		if note.Key[0] == reservationNote {
			if err := sight(reservations, s.reservations, note); err != nil {
				return err
			}
		}
	}
	s.posted, s.reservations = posted, reservations
	return nil
}
