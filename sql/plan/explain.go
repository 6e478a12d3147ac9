package plan

import (
	"github.com/varodb/varo/sql/value"
)

// Explain describes the route, such as
//
//	{ filter: false, method: 'stream', operation: 'index scan', order: 'columns descending',
//	  reads: [{ index: 'by_age', keys: 'values', ranges: 1 }], sort: false, table: 'person' }
//
// filter and sort say what is left for the executor to do.
func (a *Access) Explain() value.Value {
	r := &a.route
	if a.method == unprepared {
		return value.ObjectOf(text("table", a.plan.table.Name))
	}
	order := "id"
	down := r.idsDown
	if r.byColumns || a.method == stream && !r.inIDOrder() {
		order, down = "columns", r.columnsDown
	}
	if down {
		order += " descending"
	}
	fields := []value.Field{
		text("table", a.plan.table.Name),
		text("operation", a.operation()),
		text("method", [...]string{stream: "stream", merge: "merge", gather: "gather"}[a.method]),
		text("order", order),
		{Name: "reads", Value: r.reads()},
		{Name: "filter", Value: value.Bool(!r.exact)},
		{Name: "sort", Value: value.Bool(!r.ordered)},
	}
	if r.counter != nil {
		fields = append(fields, text("counter", r.counter.Name))
	}
	return value.ObjectOf(fields...)
}

// ScansTable reports whether nothing narrows the route down.
func (a *Access) ScansTable() bool { return a.operation() == wholeTable }

const wholeTable = "table scan"

func (a *Access) operation() string {
	r := &a.route
	for i := range r.spans {
		if r.spans[i].index != nil {
			return "index scan"
		}
	}
	switch {
	case r.isEmpty():
		return "no rows"
	case r.rank == rank{}:
		return wholeTable
	}
	return "id lookup"
}

// reads lists the spans, counting neighbours of one kind together.
func (r *route) reads() value.Value {
	var reads []value.Value
	for first, end := 0, 0; first < len(r.spans); first = end {
		s := &r.spans[first]
		for end < len(r.spans) && r.spans[end].index == s.index && r.spans[end].role == s.role {
			end++
		}
		read := value.ObjectOf(text("keys", s.role), value.Field{Name: "ranges", Value: value.Int(int64(end - first))})
		if s.index != nil {
			read = read.With("index", value.String(s.index.Name))
		}
		reads = append(reads, read)
	}
	if len(r.listed) > 0 {
		reads = append(reads, value.ObjectOf(text("keys", roleRecords), value.Field{Name: "ids", Value: value.Int(int64(len(r.listed)))}))
	}
	return value.Array(reads)
}

func text(name, s string) value.Field { return value.Field{Name: name, Value: value.String(s)} }
