package local

import (
	"bytes"

	"github.com/tidwall/btree"
)

// minHollowKeys is how many deleted keys in a row make a transaction start to
// keep hollows.
const minHollowKeys = 16

// hollow is a span that a transaction has read and in which it has seen no
// entry since the time clock.
type hollow struct {
	Span
	clock uint64
}

// hollows lets scans jump over the transaction's own deletes. Without them,
// taking the first entry and deleting it, again and again, is quadratic.
type hollows struct {
	tree *btree.BTreeG[hollow] // Disjoint, by end. Nil until the first.
}

// first returns the first hollow that ends at or after key.
func (h *hollows) first(key []byte) (found hollow, ok bool) {
	if h.tree != nil {
		h.tree.Ascend(hollow{End: key}, func(item hollow) bool {
			found, ok = item, true
			return false
		})
	}
	return found, ok
}

// next returns the first hollow that a scan of rest meets.
func (h *hollows) next(rest Span, reverse bool) (found hollow, ok bool) {
	if h.tree == nil {
		return hollow{}, false
	}
	if !reverse {
		found, ok = h.first(successor(rest.Start))
	} else if found, ok = h.first(rest.End); !ok || !less(found.Start, rest.End) {
		h.tree.Descend(hollow{Span: rest}, func(item hollow) bool {
			found, ok = item, true
			return false
		})
	}
	return found, ok && less(found.Start, rest.End) && less(rest.Start, found.End)
}

// add notes span, and joins it with the hollows it touches.
func (h *hollows) add(span Span, clock uint64) {
	if h.tree == nil {
		h.tree = btree.NewBTreeGOptions(func(a, b hollow) bool { return less(a.End, b.End) }, btree.Options{NoLocks: true})
	}
	span = Span{bytes.Clone(span.Start), bytes.Clone(span.End)}
	for {
		other, ok := h.first(span.Start)
		if !ok || less(span.End, other.Start) {
			break
		}
		h.tree.Delete(other)
		if less(other.Start, span.Start) {
			span.Start = other.Start
		}
		if less(span.End, other.End) {
			span.End = other.End
		}
	}
	h.tree.Set(hollow{span, clock})
}

// fill takes key out of its hollow, if it is in one.
func (h *hollows) fill(key []byte) {
	if h.tree == nil {
		return
	}
	after := successor(key)
	around, ok := h.first(after)
	if !ok || less(key, around.Start) {
		return
	}
	h.tree.Delete(around)
	for _, side := range []Span{{around.Start, key}, {after, around.End}} {
		if !side.empty() {
			h.tree.Set(hollow{side, around.clock})
		}
	}
}
