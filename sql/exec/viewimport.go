package exec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/schema"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/view"
)

// importViewRow deals with a row that an import gives to a view. A view fills
// itself, except from a DROP table, whose records live on only in the view.
func (t *Tx) importViewRow(name string, row value.Value) error {
	tb, err := t.existingTable(name)
	if tb == nil || tb.Def.View == nil || !schema.OutlivesSource(t.db.Database, tb.Table) || t.restricted(auth.Edit) {
		return err
	}
	v, id := new(compiler).view(tb.Table), row.Get("id")
	switch {
	case id.Kind() != value.KindRecord && v.grouping != nil:
		changed, err := v.groups.Restore(t.txn, len(v.grouping.keys), row)
		return t.writeGroups(v, changed, err)
	case id.Kind() != value.KindRecord:
		return fmt.Errorf("a row of the view '%s' needs a record id", name)
	case v.grouping == nil:
		return t.writeViewRow(v, id.Record().Key, row)
	}
	totals, size, ok := groupTotals(tb.Def.View, v.grouping, row)
	key := id.Record().Key
	if !ok || len(v.sources) > 1 || key.Kind() != value.KindArray || key.Len() != len(v.grouping.keys) {
		return fmt.Errorf("the view '%s' sums up records that were dropped, and cannot go on from its rows: that takes one source, and named columns that are "+
			"only group keys, count(), sums, minimums, maximums, and means beside a count(); to keep the rows as they are, remove the AS clause from its definition", name)
	}
	// The group gets stand-ins for the lost records, which give the same totals.
	for i := range size {
		next := &view.Contribution{Key: key.Items(), Args: slices.Clone(totals)}
		for column, f := range v.grouping.funcs {
			switch {
			case f.Name == "count":
				next.Args[column] = value.Bool(i < totals[column].Int())
			case f.Name == "math::sum" && i > 0:
				next.Args[column] = value.Int(0)
			}
		}
		changed, err := v.groups.Move(t.txn, value.Record(name, value.Array([]value.Value{key, value.Int(i)})), next)
		if err = cmp.Or(err, t.tick()); err != nil || i == size-1 {
			return t.writeGroups(v, changed, err)
		}
	}
	return nil
}

func (t *Tx) writeGroups(v *materializedView, changed []view.Group, err error) error {
	for i := 0; i < len(changed) && err == nil; i++ {
		err = t.writeGroup(v, changed[i])
	}
	return err
}

// groupTotals reads the result of each aggregate from a group's row, and how many
// records it takes to give them. It fails if the row does not determine those.
func groupTotals(query *syntax.Select, g *grouping, row value.Value) (totals []value.Value, size int64, ok bool) {
	size = 1
	counted, needsCount := false, false
	for _, column := range query.Projection.Columns {
		if _, isKey := g.keyOf(column.Expr); isKey {
			continue
		}
		call, isCall := column.Expr.(*syntax.Call)
		if !isCall || aggregate.Lookup(call.Name) == nil || slices.ContainsFunc(call.Args, analyze.HasAggregate) {
			return nil, 0, false
		}
		name := call.Name
		if column.Alias != nil {
			name, _ = analyze.FirstField(column.Alias.Parts)
		}
		total := row.Get(name)
		switch call.Name {
		case "count":
			if total.Kind() != value.KindInt {
				return nil, 0, false
			}
			size, counted = max(size, total.Int()), counted || len(call.Args) == 0
		case "math::mean":
			needsCount = true
		case "math::sum", "math::min", "math::max", "time::min", "time::max":
		default:
			return nil, 0, false
		}
		totals = append(totals, total)
	}
	return totals, size, len(totals) == len(g.funcs) && (counted || !needsCount)
}
