package kv

import "slices"

// Lookups gathers keys for one GetMany after another, in memory that it reuses.
type Lookups struct {
	buffer       []byte // Holds the bytes of keys.
	keys, values [][]byte
}

// Expect makes room for count short keys.
func (l *Lookups) Expect(count int) {
	const usualKeyBytes = 16
	l.buffer, l.keys = slices.Grow(l.buffer, count*usualKeyBytes), slices.Grow(l.keys, count)
}

// Add queues the key that appendKey appends.
func (l *Lookups) Add(appendKey func(dst []byte) []byte) {
	start := len(l.buffer)
	l.buffer = appendKey(l.buffer)
	l.keys = append(l.keys, l.buffer[start:])
}

// Len returns how many keys are queued.
func (l *Lookups) Len() int { return len(l.keys) }

// Read empties the queue, and returns its keys' values in a slice that the next Read reuses.
func (l *Lookups) Read(tx Txn) ([][]byte, error) {
	if len(l.keys) == 0 {
		return nil, nil
	}
	l.values = slices.Grow(l.values[:0], len(l.keys))[:len(l.keys)]
	err := tx.GetMany(l.keys, l.values)
	l.Reset()
	return l.values, err
}

// Reset empties the queue.
func (l *Lookups) Reset() { l.buffer, l.keys = l.buffer[:0], l.keys[:0] }
