package exec

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// stored returns the bytes of a record, or nil.
func (t *Tx) stored(tb *table, key value.Value) ([]byte, error) {
	if t.key = keys.AppendRecord(t.key[:0], tb.Space, key); len(t.key) > kv.MaxKeyBytes {
		return nil, nil
	}
	return t.txn.Get(t.key)
}

// read returns a record as the caller may see it, or NONE.
func (t *Tx) read(tb *table, key value.Value, need *fieldSet) (value.Value, error) {
	if key.Kind() == value.KindRange {
		return value.None, nil
	}
	stored, err := t.stored(tb, key)
	if stored == nil {
		return value.None, err
	}
	t.work.ReadBytes += int64(len(stored))
	return t.present(tb, value.Encoded(stored), need)
}

// follow is read for a link, whose table need not exist.
func (t *Tx) follow(id *value.RecordID, need *fieldSet) (value.Value, error) {
	tb, err := t.existingTable(id.Table)
	if tb == nil {
		return value.None, err
	}
	return t.read(tb, id.Key, need)
}

// resolved follows v if it is a link.
func (t *Tx) resolved(v value.Value, need *fieldSet) (value.Value, error) {
	if v.Kind() != value.KindRecord {
		return v, nil
	}
	return t.follow(v.Record(), need)
}

// linkBatch is how many links are read from the store at once.
const linkBatch = 128

// eachResolved is resolved for many values, whose records it reads in batches.
// It stops when visit returns false.
func (t *Tx) eachResolved(items []value.Value, need *fieldSet, visit func(i int, v value.Value) (bool, error)) (more bool, err error) {
	var batch linkReader
	for i, v := range items {
		if i%linkBatch == 0 {
			if err := batch.read(t, items[i:min(i+linkBatch, len(items))]); err != nil {
				return false, err
			}
		}
		if isLink(v) {
			if v, err = batch.next(t, need); err != nil {
				return false, err
			}
		}
		if more, err = visit(i, v); !more || err != nil {
			return false, err
		}
	}
	return true, nil
}

func isLink(v value.Value) bool {
	return v.Kind() == value.KindRecord && v.Record().Key.Kind() != value.KindRange
}

// linkReader holds the records of a batch of links, in order.
type linkReader struct {
	tables        []*table
	keys, records [][]byte
	room          []byte
	at            int
}

func (r *linkReader) read(t *Tx, items []value.Value) (err error) {
	first := slices.IndexFunc(items, isLink)
	if first < 0 {
		return nil
	}
	if count := len(items) - first; cap(r.keys) < count {
		r.tables, r.keys, r.records, r.room = make([]*table, count), make([][]byte, count), make([][]byte, count), make([]byte, 16*count)
	}
	r.tables, r.keys, r.room, r.at = r.tables[:0], r.keys[:0], r.room[:0], 0
	var tb *table
	for _, item := range items[first:] {
		if !isLink(item) {
			continue
		}
		id, start := item.Record(), len(r.room)
		if tb == nil || tb.Name != id.Table {
			if tb, err = t.existingTable(id.Table); err != nil {
				return err
			}
		}
		if tb != nil { // Otherwise the key is empty, which no record has.
			r.room = keys.AppendRecord(r.room, tb.Space, id.Key)
		}
		r.tables, r.keys = append(r.tables, tb), append(r.keys, r.room[start:])
	}
	r.records = r.records[:len(r.keys)]
	return t.txn.GetMany(r.keys, r.records)
}

func (r *linkReader) next(t *Tx, need *fieldSet) (value.Value, error) {
	tb, stored := r.tables[r.at], r.records[r.at]
	if r.at++; stored == nil {
		return value.None, nil
	}
	t.work.ReadBytes += int64(len(stored))
	return t.present(tb, value.Encoded(stored), need)
}

// presentsAsStored reports whether present would leave all of a table's rows alone.
func (t *Tx) presentsAsStored(tb *table, need *fieldSet) bool {
	if t.restricted(auth.View) && (!tb.permissions.selecting.full || len(tb.hidden) > 0) {
		return false
	}
	return !slices.ContainsFunc(tb.computed, func(rule *fieldRule) bool { return need.has(rule.root) })
}

// present turns a stored row into the row that the caller may see, or NONE.
// Every row that reaches a caller's expression or result passes through here.
func (t *Tx) present(tb *table, row value.Value, need *fieldSet) (value.Value, error) {
	if !t.restricted(auth.View) {
		return t.withComputed(tb, row, need)
	}
	whole, err := t.judged(tb, row, &tb.guardsRead)
	if err != nil {
		return value.None, err
	}
	if ok, err := t.permits(&tb.permissions.selecting, whole); !ok {
		return value.None, err
	}
	return t.masked(tb, row, whole, need)
}

// judged returns a row as a permission clause sees it.
func (t *Tx) judged(tb *table, row value.Value, need *fieldSet) (value.Value, error) {
	if len(tb.computed) == 0 {
		return row, nil
	}
	was := t.trusted
	t.trusted = true
	whole, err := t.withComputed(tb, row, need)
	if t.trusted = was; err != nil {
		return value.None, t.concealed(err)
	}
	return whole, nil
}

// masked takes out of row the fields that the caller may not select, and adds
// computed fields, which see only what is left.
func (t *Tx) masked(tb *table, row, whole value.Value, need *fieldSet) (value.Value, error) {
	row, err := t.withoutHidden(tb, row, whole)
	if err != nil || len(tb.computed) == 0 {
		return row, err
	}
	return t.compute(tb, row, need, func(rule *fieldRule, v value.Value) (bool, error) {
		return t.permits(&rule.permissions.selecting, whole, binding{"value", v})
	})
}

func (t *Tx) withoutHidden(tb *table, row, whole value.Value) (_ value.Value, err error) {
	for _, rule := range tb.hidden {
		row, err = t.atField(rule, fieldValues{now: row}, func(at fieldValues) (value.Value, error) {
			if at.now.IsNone() {
				return at.now, nil
			}
			if ok, err := t.permits(&rule.permissions.selecting, whole, binding{"value", at.now}); !ok {
				return value.None, err
			}
			return at.now, nil
		})
		if err != nil {
			return value.None, err
		}
	}
	return row, nil
}

// withComputed adds the computed fields that are needed.
func (t *Tx) withComputed(tb *table, row value.Value, need *fieldSet) (value.Value, error) {
	if len(tb.computed) == 0 {
		return row, nil
	}
	return t.compute(tb, row, need, nil)
}

func (t *Tx) compute(tb *table, row value.Value, need *fieldSet, visible func(*fieldRule, value.Value) (bool, error)) (value.Value, error) {
	for _, rule := range neededComputed(tb.computed, need) {
		v, err := t.detachedOn(row, rule.computed)
		if err != nil {
			return value.None, err
		}
		if v, err = coerce(v, rule.Def.Type); err != nil {
			return value.None, fmt.Errorf("the computed field `%s` of %s has the wrong type: %w", rule.Name, row.Get("id"), err)
		}
		shown := true
		if visible != nil {
			if shown, err = visible(rule, v); err != nil {
				return value.None, err
			}
		}
		if shown {
			row = row.With(rule.root, v)
		}
	}
	return row, nil
}

// neededComputed returns the fields in need and those that they read, in order.
func neededComputed(computed []*fieldRule, need *fieldSet) (needed []*fieldRule) {
	if need.all {
		return computed
	}
	for _, rule := range slices.Backward(computed) {
		if need.has(rule.root) || slices.ContainsFunc(needed, func(later *fieldRule) bool { return later.reads.has(rule.root) }) {
			needed = append(needed, rule)
		}
	}
	slices.Reverse(needed)
	return needed
}

// inDependencyOrder sorts computed fields so that each follows those it names.
func inDependencyOrder(computed []*fieldRule) (ordered []*fieldRule) {
	placed := map[*fieldRule]bool{}
	var visit func(*fieldRule)
	visit = func(rule *fieldRule) {
		if placed[rule] {
			return
		}
		placed[rule] = true
		for _, other := range computed {
			if slices.Contains(rule.reads.names, other.root) {
				visit(other)
			}
		}
		ordered = append(ordered, rule)
	}
	for _, rule := range computed {
		visit(rule)
	}
	return ordered
}
