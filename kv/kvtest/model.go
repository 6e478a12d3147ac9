package kvtest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
)

// modelTxn is a transaction beside the plain maps that predict it.
type modelTxn struct {
	kv.Txn
	readOnly bool
	snapshot map[string][]byte
	writes   []modelWrite
	// reads is certainly in the read set. A store may count more.
	reads      []kv.Range
	savepoints []modelSavepoint
}

type modelWrite struct {
	key, end         string // end is set for a range delete.
	value            []byte
	watched, stamped bool
}

type modelSavepoint struct {
	point  kv.Savepoint
	writes int
}

func (w modelWrite) apply(state map[string][]byte) {
	switch {
	case w.stamped:
	case w.end != "":
		maps.DeleteFunc(state, func(key string, _ []byte) bool { return w.key <= key && key < w.end })
	case w.value == nil:
		delete(state, w.key)
	default:
		state[w.key] = w.value
	}
}

func (m *modelTxn) state() map[string][]byte {
	state := maps.Clone(m.snapshot)
	for _, w := range m.writes {
		w.apply(state)
	}
	return state
}

func entriesIn(state map[string][]byte, r kv.Range) (entries []kv.Entry) {
	for key, value := range state {
		if string(r.Start) <= key && key < string(r.End) {
			entries = append(entries, kv.Entry{Key: []byte(key), Value: value})
		}
	}
	slices.SortFunc(entries, func(a, b kv.Entry) int { return bytes.Compare(a.Key, b.Key) })
	if r.Reverse {
		slices.Reverse(entries)
	}
	return entries
}

// machine drives several open transactions against one store.
type machine struct {
	store     kv.Store
	commits   <-chan kv.Commit
	prefix    string // Keeps each run apart from the others on the store.
	committed map[string][]byte
	seq       uint64
	txns      []*modelTxn
}

func (s suite) model(t *testing.T) {
	s.modelWith(t, 5, Config{CacheBytes: smallCache, NeverSync: true}, Config{NeverSync: true})
}

func (s suite) modelWith(t *testing.T, rounds int, configs ...Config) {
	for _, config := range configs {
		store := s.open(t, config)
		commits := watch(t, store)
		runs := 0
		property.Check(t, func(t *rapid.T) {
			runs++
			m := &machine{store: store, commits: commits, prefix: string(numbered("m", runs)), committed: map[string][]byte{}}
			defer func() {
				for _, txn := range m.txns {
					txn.Cancel()
				}
			}()
			for range rounds {
				t.Repeat(map[string]func(*rapid.T){
					"begin": m.begin, "commit": m.commit, "get": m.get, "scan": m.scan, "scanAgain": m.scan,
					"write": m.write, "fill": m.fill, "drain": m.drain, "clear": m.clear, "stamp": m.stamp, "savepoint": m.savepoint,
					"flush": func(t *rapid.T) { flush(t, store) },
				})
			}
		})
	}
}

func (m *machine) key(t *rapid.T) string {
	suffix := rapid.SampledFrom([]string{"", "", "\x00", "\xff"}).Draw(t, "suffix")
	return m.prefix + string([]byte{byte(5 * rapid.IntRange(0, 20).Draw(t, "key"))}) + suffix
}

func (m *machine) span(t *rapid.T) kv.Range {
	if rapid.IntRange(0, 3).Draw(t, "whole") == 0 {
		return kv.Prefix([]byte(m.prefix))
	}
	return kv.Range{Start: []byte(m.key(t)), End: []byte(m.key(t))}
}

func (m *machine) begin(t *rapid.T) {
	if len(m.txns) == 4 {
		m.txns[0].Cancel()
		m.txns = m.txns[1:]
	}
	txn, start := &modelTxn{snapshot: m.committed}, m.store.Begin
	if txn.readOnly = len(m.txns) > 0 && rapid.Bool().Draw(t, "readOnly"); txn.readOnly {
		start = m.store.Snapshot
	}
	var err error
	txn.Txn, err = start()
	must(t, err)
	m.txns, m.seq = append(m.txns, txn), txn.Seq()
}

func (m *machine) pick(t *rapid.T) *modelTxn {
	if len(m.txns) == 0 {
		m.begin(t)
	}
	return m.txns[rapid.IntRange(0, len(m.txns)-1).Draw(t, "txn")]
}

func (m *machine) get(t *rapid.T) {
	txn := m.pick(t)
	keys := make([][]byte, rapid.IntRange(1, 8).Draw(t, "keys"))
	for i := range keys {
		keys[i] = []byte(m.key(t))
	}
	values, state := slices.Repeat([][]byte{[]byte("stale")}, len(keys)), txn.state()
	var err error
	if len(keys) == 1 {
		values[0], err = txn.Get(keys[0])
	} else {
		err = txn.GetMany(keys, values)
	}
	must(t, err)
	for i, key := range keys {
		wantEqual(t, fmt.Sprintf("value of %q", key), values[i], state[string(key)])
		txn.noteRead(key)
	}
}

func (m *modelTxn) noteRead(key []byte) {
	if !slices.ContainsFunc(m.writes, func(w modelWrite) bool { return w.key == string(key) || w.end != "" }) {
		m.reads = append(m.reads, kv.Range{Start: key, End: append(slices.Clip(key), 0)})
	}
}

func (m *machine) scan(t *rapid.T) {
	txn, r := m.pick(t), m.span(t)
	r.Reverse, r.Expect = rapid.Bool().Draw(t, "reverse"), rapid.IntRange(0, 5).Draw(t, "expect")
	batches := rapid.SampledFrom([]int{1, 2, -1, -1}).Draw(t, "batches")
	var got []kv.Entry
	must(t, txn.Scan(r, func(batch []kv.Entry) (bool, error) {
		got, batches = append(got, batch...), batches-1
		return batches != 0, nil
	}))
	want := entriesIn(txn.state(), r)
	if batches == 0 {
		want = want[:min(len(got), len(want))]
		if last := got[len(got)-1].Key; r.Reverse {
			r.Start = last
		} else {
			r.End = append(slices.Clip(last), 0)
		}
	}
	wantEqual(t, "scan", got, want)
	txn.reads = append(txn.reads, r)
}

func (m *modelTxn) record(t *rapid.T, w modelWrite, err error) {
	if m.readOnly {
		wantError(t, err, kv.ErrReadOnly)
		return
	}
	must(t, err)
	m.writes = append(m.writes, w)
}

func drawValue(t *rapid.T) []byte {
	return bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, rapid.SampledFrom([]int{0, 1, 3, 90}).Draw(t, "size"))
}

func (m *machine) write(t *rapid.T) {
	txn, w := m.pick(t), modelWrite{key: m.key(t), watched: rapid.Bool().Draw(t, "watched")}
	if rapid.IntRange(0, 2).Draw(t, "put") > 0 {
		w.value = drawValue(t)
	}
	key := []byte(w.key)
	switch {
	case w.watched:
		before, err := txn.Get(key)
		must(t, err)
		txn.noteRead([]byte(w.key))
		txn.record(t, w, txn.Replace(key, before, w.value))
	case w.value == nil:
		txn.record(t, w, txn.Delete(key))
	default:
		txn.record(t, w, txn.Put(key, w.value))
	}
	clear(key) // The store has its own copy.
}

// fill commits enough keys at once for a scan to need several batches.
func (m *machine) fill(t *rapid.T) {
	txn, err := m.store.Begin()
	must(t, err)
	filler, value := &modelTxn{Txn: txn, snapshot: m.committed}, drawValue(t)
	m.seq = txn.Seq()
	for i, step := 0, rapid.IntRange(1, 30).Draw(t, "step"); i <= 100; i += step {
		w := modelWrite{key: m.prefix + string([]byte{byte(i)}), value: value}
		filler.record(t, w, txn.Put([]byte(w.key), value))
	}
	m.finish(t, filler)
}

// drain deletes a run of keys one by one, for later scans to cross.
func (m *machine) drain(t *rapid.T) {
	txn, from := m.pick(t), rapid.IntRange(0, 80).Draw(t, "from")
	for i := range 20 {
		w := modelWrite{key: m.prefix + string([]byte{byte(from + i)})}
		txn.record(t, w, txn.Delete([]byte(w.key)))
	}
}

func (m *machine) clear(t *rapid.T) {
	txn, r := m.pick(t), m.span(t)
	if bytes.Compare(r.Start, r.End) >= 0 {
		t.Skip("empty range")
	}
	txn.record(t, modelWrite{key: string(r.Start), end: string(r.End)}, txn.DeleteRange(r.Start, r.End))
}

func (m *machine) stamp(t *rapid.T) {
	txn, w := m.pick(t), modelWrite{key: m.key(t), value: drawValue(t), stamped: true}
	txn.record(t, w, txn.PutStamped([]byte(w.key), w.value))
}

func (m *machine) savepoint(t *rapid.T) {
	txn := m.pick(t)
	at := rapid.IntRange(0, len(txn.savepoints)).Draw(t, "savepoint")
	if at == len(txn.savepoints) {
		txn.savepoints = append(txn.savepoints, modelSavepoint{txn.Savepoint(), len(txn.writes)})
		return
	}
	txn.RollbackTo(txn.savepoints[at].point)
	txn.writes, txn.savepoints = txn.writes[:txn.savepoints[at].writes], txn.savepoints[:at+1]
}

func (m *machine) commit(t *rapid.T) {
	txn := m.pick(t)
	m.txns = slices.DeleteFunc(m.txns, func(other *modelTxn) bool { return other == txn })
	m.finish(t, txn)
}

func (m *machine) finish(t *rapid.T, txn *modelTxn) {
	couldConflict := len(txn.writes) > 0 && txn.Seq() < m.seq
	err := txn.Commit()
	txn.Cancel()
	if couldConflict && errors.Is(err, kv.ErrConflict) {
		return
	}
	must(t, err)
	if len(txn.writes) == 0 {
		return
	}
	commit := <-m.commits
	for _, r := range txn.reads {
		wantEqual(t, "what a committed transaction read", entriesIn(txn.snapshot, r), entriesIn(m.committed, r))
	}
	m.seq++
	before, after := m.committed, maps.Clone(m.committed)
	for _, w := range txn.writes {
		w.apply(after)
	}
	wantEqual(t, "sequence number", commit.Seq, m.seq)
	got, want := append([]kv.Change(nil), commit.Changes...), txn.changes(before, after)
	for commit.More {
		commit = <-m.commits
		got = append(got, commit.Changes...)
		slices.SortFunc(want, func(a, b kv.Change) int { return bytes.Compare(a.Key, b.Key) })
	}
	wantEqual(t, "changes", got, want)
	var stamps uint32
	for _, w := range txn.writes {
		if w.stamped {
			key := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64([]byte(w.key), m.seq), stamps)
			after[string(key)], stamps = w.value, stamps+1
		}
	}
	m.committed = after
}

func (m *modelTxn) changes(before, after map[string][]byte) (changes []kv.Change) {
	watched := map[string]bool{}
	for _, w := range m.writes {
		watched[w.key] = watched[w.key] || w.watched
	}
	for _, w := range m.writes {
		if watched[w.key] && w.end == "" && !w.stamped {
			changes = append(changes, kv.Change{Key: []byte(w.key), Before: before[w.key], After: after[w.key]})
			watched[w.key] = false
		}
	}
	return changes
}
