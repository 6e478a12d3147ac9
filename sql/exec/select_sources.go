package exec

import (
	"slices"

	"github.com/varodb/varo/sql/value"
)

// tableOf returns the table and the range of ids that a source names, if any.
func tableOf(source value.Value) (name string, ids *value.Span, ok bool) {
	switch {
	case source.Kind() == value.KindTable:
		return source.Str(), nil, true
	case source.Kind() == value.KindRecord && source.Record().Key.Kind() == value.KindRange:
		return source.Record().Table, source.Record().Key.Range(), true
	}
	return "", nil, false
}

// onlyTable returns the table that sources name, if they name nothing else.
func (t *Tx) onlyTable(sources []value.Value) (tb *table, ids *value.Span, err error) {
	if len(sources) != 1 {
		return nil, nil, nil
	}
	name, ids, ok := tableOf(sources[0])
	if ok {
		tb, err = t.table(name)
	}
	return tb, ids, err
}

// feed passes each matching row of the sources to sink.
func (r *selectRun) feed(sources []value.Value, sink rowSink) error {
	if len(r.split) > 0 {
		sink = r.splitting(r.split, sink)
	}
	if r.search != nil {
		return r.nearestRows(r.t, func(sink rowSink) error { return r.feedSources(sources, sink) }, sink)
	}
	return r.feedSources(sources, sink)
}

func (r *selectRun) feedSources(sources []value.Value, sink rowSink) error {
	if r.source != nil {
		outer := r.t.row
		return r.source.Batches(linkBatch, func(items []value.Value) (bool, error) { return r.feedItems(items, outer, sink) })
	}
	if tb, ids, err := r.t.onlyTable(sources); err != nil {
		return err
	} else if tb != nil {
		return r.feedOnlyTable(tb, ids, sink)
	}
	outer := r.t.row
	if len(sources) > 1 && !slices.ContainsFunc(sources, r.t.isNoLinkIntoATable) {
		_, err := r.feedItems(sources, outer, sink)
		return err
	}
	for _, source := range sources {
		more, err := r.feedSource(source, true, outer, sink)
		if !more {
			return err
		}
	}
	return nil
}

func (t *Tx) isNoLinkIntoATable(v value.Value) bool {
	if !isLink(v) {
		return true
	}
	_, err := t.table(v.Record().Table)
	return err != nil
}

// feedOnlyTable is feed for the usual case, in which the plan can do more.
func (r *selectRun) feedOnlyTable(tb *table, ids *value.Span, sink rowSink) error {
	t, want := r.t, r.want()
	if r.grouping != nil {
		want = 0
	}
	var s scan
	if err := t.openScan(&s, &r.query, tb, ids, want); err != nil {
		return err
	}
	if s.ordered {
		r.sorter = nil
	}
	reshapes := r.counts || r.grouping != nil || r.sorter != nil || len(r.split) > 0 || r.search != nil && !r.projection.whole
	if reshapes || s.filter != nil || !t.presentsAsStored(tb, &r.need) {
		return s.rows(t, sink)
	}
	// Each record is a row of the answer, so those before the window need no reading.
	return s.records(t, func(records [][]byte) (bool, error) {
		skipped := min(max(r.from-r.seen, 0), len(records))
		r.seen, records = r.seen+skipped, records[skipped:]
		records = records[:min(r.to-r.seen, len(records))]
		r.expect(len(records))
		if r.projection.whole {
			r.seen += len(records)
			if err := r.results.AddStored(records); err != nil {
				return false, err
			}
		} else if more, err := s.offerEach(t, records, sink); !more {
			return false, err
		}
		return r.seen < r.to, t.interrupted()
	})
}

func (r *selectRun) feedSource(source value.Value, outermost bool, outer rowScope, sink rowSink) (more bool, err error) {
	t := r.t
	if name, ids, ok := tableOf(source); ok {
		tb, err := t.table(name)
		if err != nil {
			return false, err
		}
		t.row = outer
		var s scan
		if err := t.openScan(&s, &r.query, tb, ids, 0); err != nil {
			return false, err
		}
		more = true
		err = s.rows(t, func(row value.Value) (bool, error) {
			more, err = sink(row)
			return more, err
		})
		return more && err == nil, err
	}
	switch {
	case source.IsList() && outermost:
		return r.feedItems(source.Items(), outer, sink)
	case source.Kind() == value.KindRecord:
		var tb *table
		if tb, err = t.table(source.Record().Table); err == nil {
			source, err = t.read(tb, source.Record().Key, &r.need)
		}
	}
	if err != nil || source.IsNullish() {
		return err == nil, err
	}
	return t.offer(source, r.where, sink)
}

func (r *selectRun) feedItems(items []value.Value, outer rowScope, sink rowSink) (more bool, err error) {
	return r.t.eachResolved(items, &r.need, func(_ int, item value.Value) (bool, error) { return r.feedSource(item, false, outer, sink) })
}

// splitting makes a sink that passes on one row for each element of the fields.
func (r *selectRun) splitting(fields []splitField, sink rowSink) rowSink {
	if len(fields) == 0 {
		return sink
	}
	t, field, next := r.t, fields[0], r.splitting(fields[1:], sink)
	return func(row value.Value) (bool, error) {
		list, err := field.read(t)
		if err != nil {
			return false, err
		}
		if !list.IsList() || len(list.Items()) == 0 {
			return next(row)
		}
		for _, item := range list.Items() {
			part, err := t.editAt(row, field.place, assigning(item))
			if err != nil {
				return false, err
			}
			if more, err := t.offer(part, nil, next); !more {
				return false, err
			}
		}
		return true, nil
	}
}
