// Package memory is a store that keeps its data in memory.
package memory

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/tidwall/btree"
	"github.com/varodb/varo/kv"
)

type tree = btree.Map[string, []byte]

type store struct {
	mu       sync.Mutex
	data     *tree
	seq      uint64
	watchers map[chan *kv.Commit]bool
}

// New returns an empty store.
func New() kv.Store { return &store{data: new(tree), watchers: map[chan *kv.Commit]bool{}} }

func (s *store) open(readOnly bool) *txn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &txn{s: s, data: s.data.Copy(), seq: s.seq, readOnly: readOnly}
}
func (s *store) Snapshot() (kv.Txn, error) { return s.open(true), nil }
func (s *store) Begin() (kv.Txn, error)    { return s.open(false), nil }
func (s *store) Health() error             { return nil }
func (s *store) Close() error              { return nil }
func (s *store) Update(ctx context.Context, attempt func(kv.Txn) error) error {
	for ctx.Err() == nil {
		t := s.open(false)
		if err := attempt(t); err != nil {
			return err
		}
		if err := t.Commit(); t.effect || !errors.Is(err, kv.ErrConflict) {
			return err
		}
	}
	return ctx.Err()
}
func (s *store) Watch(deliver func([]*kv.Commit), _ func(error)) func() {
	ch := make(chan *kv.Commit, 1<<16)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[ch] = true
	go func() {
		for c := range ch {
			deliver([]*kv.Commit{c})
		}
	}()
	return sync.OnceFunc(func() { s.mu.Lock(); defer s.mu.Unlock(); delete(s.watchers, ch); close(ch) })
}

type op struct {
	key, end         string
	before, value    []byte
	watched, stamped bool
}

type txn struct {
	s                *store
	data             *tree
	seq              uint64
	readOnly, effect bool
	ops              []op
	reads            []op
	base             *tree
}

func span(m *tree, o op) (out []kv.Entry) {
	m.Ascend(o.key, func(k string, v []byte) bool {
		if k < o.end {
			out = append(out, kv.Entry{Key: []byte(k), Value: v})
		}
		return k < o.end
	})
	return out
}
func (o op) apply(m *tree) {
	switch {
	case o.stamped:
	case o.end != "":
		for _, e := range span(m, o) {
			m.Delete(string(e.Key))
		}
	case o.value == nil:
		m.Delete(o.key)
	default:
		m.Set(o.key, o.value)
	}
}
func (t *txn) write(o op) error {
	if t.readOnly {
		return kv.ErrReadOnly
	}
	if len(o.key) > kv.MaxKeyBytes {
		return kv.ErrKeyTooLong
	}
	if t.base == nil {
		t.base = t.data.Copy()
	}
	t.ops = append(t.ops, o)
	o.apply(t.data)
	return nil
}
func (t *txn) Get(key []byte) ([]byte, error) {
	t.reads = append(t.reads, op{key: string(key), end: string(key) + "\x00"})
	v, _ := t.data.Get(string(key))
	return v, nil
}
func (t *txn) GetMany(keys, values [][]byte) error {
	for i, k := range keys {
		values[i], _ = t.Get(k)
	}
	return nil
}
func (t *txn) Scan(r kv.Range, visit func([]kv.Entry) (bool, error)) error {
	o := op{key: string(r.Start), end: string(r.End)}
	t.reads = append(t.reads, o)
	all := span(t.data, o)
	for i, j := 0, len(all)-1; r.Reverse && i < j; i, j = i+1, j-1 {
		all[i], all[j] = all[j], all[i]
	}
	for len(all) > 0 {
		n := min(len(all), 64)
		if more, err := visit(all[:n]); err != nil || !more {
			return err
		}
		all = all[n:]
	}
	return nil
}
func (t *txn) Put(key, value []byte) error {
	return t.write(op{key: string(key), value: append([]byte{}, value...)})
}
func (t *txn) Delete(key []byte) error { return t.write(op{key: string(key)}) }
func (t *txn) Replace(key, before, after []byte) error {
	return t.write(op{key: string(key), before: before, value: after, watched: true})
}
func (t *txn) DeleteRange(start, end []byte) error {
	return t.write(op{key: string(start), end: string(end)})
}
func (t *txn) PutStamped(prefix, value []byte) error {
	return t.write(op{key: string(prefix), value: value, stamped: true})
}
func (t *txn) Savepoint() kv.Savepoint { return kv.Savepoint(len(t.ops)) }
func (t *txn) RollbackTo(p kv.Savepoint) {
	if int(p) < len(t.ops) {
		t.ops, t.data = t.ops[:p], t.base.Copy()
		for _, o := range t.ops {
			o.apply(t.data)
		}
	}
}
func (t *txn) BeforeEffect() error { t.effect = true; return nil }
func (t *txn) Seq() uint64         { return t.seq }
func (t *txn) Cancel()             {}
func (t *txn) Commit() error {
	if len(t.ops) == 0 {
		return nil
	}
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; s.seq != t.seq && i < len(t.reads); i++ {
		a, b := span(t.base, t.reads[i]), span(s.data, t.reads[i])
		if len(a) != len(b) {
			return kv.ErrConflict
		}
		for j := range a {
			if !bytes.Equal(a[j].Key, b[j].Key) || !bytes.Equal(a[j].Value, b[j].Value) {
				return kv.ErrConflict
			}
		}
	}
	s.seq++
	c, at := &kv.Commit{Seq: s.seq, Time: time.Now()}, map[string]int{}
	for i, o := range t.ops {
		if o.stamped {
			o.key, o.stamped = string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64([]byte(o.key), s.seq), uint32(i))), false
		}
		o.apply(s.data)
		if j, ok := at[o.key]; ok && o.end == "" {
			c.Changes[j].After = o.value
		} else if o.watched {
			at[o.key] = len(c.Changes)
			c.Changes = append(c.Changes, kv.Change{Key: []byte(o.key), Before: o.before, After: o.value})
		}
	}
	data := s.data.Copy()
	c.Read = func() (kv.Txn, error) { return &txn{s: s, data: data, seq: c.Seq, readOnly: true}, nil }
	for ch := range s.watchers {
		ch <- c
	}
	return nil
}
