package exec

import (
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/analyze"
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
func (t *Tx) read(tb *table, key value.Value, need *analyze.FieldSet) (value.Value, error) {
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
func (t *Tx) follow(id *value.RecordID, need *analyze.FieldSet) (value.Value, error) {
	tb, err := t.existingTable(id.Table)
	if tb == nil {
		return value.None, err
	}
	return t.read(tb, id.Key, need)
}

// resolved follows v if it is a link.
func (t *Tx) resolved(v value.Value, need *analyze.FieldSet) (value.Value, error) {
	if v.Kind() != value.KindRecord {
		return v, nil
	}
	return t.follow(v.Record(), need)
}

// linkBatch is how many links are read from the store at once.
const linkBatch = 128

// eachResolved is resolved for many values, whose records it reads in batches.
// It stops when visit returns false.
func (t *Tx) eachResolved(items []value.Value, need *analyze.FieldSet, visit func(i int, v value.Value) (bool, error)) (more bool, err error) {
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
	queued  kv.Lookups
	tables  []*table
	records [][]byte
	at      int
}

func (r *linkReader) read(t *Tx, items []value.Value) (err error) {
	first := slices.IndexFunc(items, isLink)
	if first < 0 {
		return nil
	}
	r.queued.Expect(len(items) - first)
	r.tables, r.at = slices.Grow(r.tables[:0], len(items)-first), 0
	var tb *table
	for _, item := range items[first:] {
		if !isLink(item) {
			continue
		}
		id := item.Record()
		if tb == nil || tb.Name != id.Table {
			if tb, err = t.existingTable(id.Table); err != nil {
				return err
			}
		}
		r.tables = append(r.tables, tb)
		r.queued.Add(func(dst []byte) []byte {
			if tb == nil {
				return dst // No record has the empty key.
			}
			return keys.AppendRecord(dst, tb.Space, id.Key)
		})
	}
	r.records, err = r.queued.Read(t.txn)
	return err
}

func (r *linkReader) next(t *Tx, need *analyze.FieldSet) (value.Value, error) {
	tb, stored := r.tables[r.at], r.records[r.at]
	if r.at++; stored == nil {
		return value.None, nil
	}
	t.work.ReadBytes += int64(len(stored))
	return t.present(tb, value.Encoded(stored), need)
}
