package local

// maxPooledItems bounds what a reused slice or slab keeps of a large use.
const maxPooledItems = 4096

// slab hands out zeroed items from ever larger blocks, so that the allocator
// and the collector see few objects.
type slab[T any] struct{ block []T }

func (s *slab[T]) take(n int) []T {
	used := len(s.block)
	if used+n > cap(s.block) {
		s.block, used = make([]T, 0, max(n, 16, min(2*cap(s.block), maxPooledItems))), 0
	}
	s.block = s.block[:used+n]
	return s.block[used : used+n : used+n]
}

func (s *slab[T]) one() *T { return &s.take(1)[0] }

func (s *slab[T]) clone(items []T) []T {
	out := s.take(len(items))
	copy(out, items)
	return out
}

// reset reuses the last block. Nothing may still refer to its items.
func (s *slab[T]) reset() { s.block = emptied(s.block) }

// emptied returns items ready for reuse, holding on to nothing.
func emptied[T any](items []T) []T {
	if cap(items) > maxPooledItems {
		return nil
	}
	clear(items)
	return items[:0]
}
