package coldcache

import "math"

const (
	countersPerSlot = 16
	// readsPerHalving is how many reads pass before the next counter is halved.
	readsPerHalving = 4
)

// frequencies estimates how often pages were read lately, cached or not. It is
// a count-min sketch, as in TinyLFU. Its counters are halved one at a time, so
// that ageing never holds up a read.
type frequencies struct {
	counters []uint8
	reads    uint64
}

func newFrequencies(slots int) frequencies {
	return frequencies{counters: make([]uint8, max(slots, 1)*countersPerSlot)}
}

func (f *frequencies) countersOf(p page) (a, b *uint8) {
	hash := (uint64(p.file)<<32 | uint64(p.number)) * 0x9E3779B97F4A7C15
	hash = (hash ^ hash>>32) * 0x9E3779B97F4A7C15
	count := uint64(len(f.counters))
	return &f.counters[hash>>32*count>>32], &f.counters[hash&math.MaxUint32*count>>32]
}

func (f *frequencies) estimate(p page) int {
	a, b := f.countersOf(p)
	return int(min(*a, *b))
}

func (f *frequencies) add(p page) {
	a, b := f.countersOf(p)
	if least := min(*a, *b); least < math.MaxUint8 {
		*a, *b = max(*a, least+1), max(*b, least+1)
	}
	if f.reads++; f.reads%readsPerHalving == 0 {
		f.counters[f.reads/readsPerHalving%uint64(len(f.counters))] /= 2
	}
}
