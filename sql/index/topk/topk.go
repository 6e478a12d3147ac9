// Package topk keeps the best k of a stream of items, in memory for k.
package topk

import "slices"

// Heap holds the items that sort first.
type Heap[T any] struct {
	k       int
	compare func(a, b T) int
	items   []T // Once there are k, a heap with the worst on top.
}

// New returns a heap for the first k items in the order of compare.
func New[T any](k int, compare func(a, b T) int) *Heap[T] {
	return &Heap[T]{k: k, compare: compare, items: make([]T, 0, min(k, 128))}
}

// Full reports whether an item must beat Worst to enter.
func (h *Heap[T]) Full() bool { return len(h.items) == h.k }

// Worst returns the last item of a full heap.
func (h *Heap[T]) Worst() T { return h.items[0] }

// Offer adds an item if it is among the best so far, and reports whether it is.
func (h *Heap[T]) Offer(item T) bool {
	if !h.Full() {
		if h.items = append(h.items, item); h.Full() {
			for i := h.k/2 - 1; i >= 0; i-- {
				h.sink(i)
			}
		}
		return true
	}
	if h.k == 0 || h.compare(item, h.items[0]) >= 0 {
		return false
	}
	h.items[0] = item
	h.sink(0)
	return true
}

func (h *Heap[T]) sink(i int) {
	for child := 2*i + 1; child < h.k; i, child = child, 2*child+1 {
		if child+1 < h.k && h.compare(h.items[child+1], h.items[child]) > 0 {
			child++
		}
		if h.compare(h.items[child], h.items[i]) <= 0 {
			return
		}
		h.items[i], h.items[child] = h.items[child], h.items[i]
	}
}

// Sorted returns the items, best first. The heap must not be used afterwards.
func (h *Heap[T]) Sorted() []T {
	slices.SortFunc(h.items, h.compare)
	return h.items
}
