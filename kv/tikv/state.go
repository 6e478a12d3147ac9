//go:build tikv

package tikv

import (
	"bytes"
	"fmt"

	"github.com/varodb/varo/kv/shared"
)

// state is the three keys that say how to read all others.
type state struct {
	head   head
	floor  floor
	clears []shared.Clear // In commit order.
	// clearsCell holds clears, which alone may be in pieces.
	clearsCell cell
}

type head struct {
	Seq uint64
	ID  []byte
}

type floor struct {
	Format int
	// Swept trails Seq until all that is below it has been deleted.
	Seq, Swept uint64
}

// readState gets the state, and in the same round trip the values of keys.
func (t *txn) readState(keys ...[]byte) (s state, values [][]byte) {
	values = t.get(append([][]byte{t.key(headKind), t.key(floorKind), t.key(clearsKind)}, keys...)...)
	t.load(values[0], &s.head)
	t.load(values[1], &s.floor)
	s.clearsCell = values[2]
	t.load(s.clearsCell, &s.clears)
	return s, values[3:]
}

func (t *txn) prepare() error {
	switch s, _ := t.readState(); s.floor.Format {
	case shared.Format:
	case 0:
		t.save(t.key(floorKind), nil, floor{Format: shared.Format})
	default:
		return fmt.Errorf("%w: it has %d, and this version of Varo reads %d", errFormat, s.floor.Format, shared.Format)
	}
	return nil
}

func (s *state) bounds() shared.Bounds { return shared.Bounds{Floor: s.floor.Seq, Head: s.head.Seq} }

// clearedAt returns the first commit after seq that deleted a range with key in it.
func (s *state) clearedAt(key []byte, seq uint64) (at uint64, cleared bool) {
	for _, c := range s.clears {
		if c.Seq > seq && bytes.Compare(c.Start, key) <= 0 && bytes.Compare(key, c.End) < 0 {
			return c.Seq, true
		}
	}
	return 0, false
}
