package transfer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// maxHeldBytes bounds the rows of views that wait for their sources' definitions.
const maxHeldBytes = 32 << 20

// viewOrder makes up for the order of SurrealDB's exports, which list tables by
// name and so can put a view before its sources and the records that it links to.
type viewOrder struct {
	importing bool
	drops     map[string]bool // By the name of each table defined so far.
	views     []*importedView
	current   *importedView // The view whose rows may follow.
	heldBytes int
}

type importedView struct {
	name    string
	def     *syntax.DefineTable
	sources []string
	// waiting says that some source is not defined yet. If that turns out to be a
	// DROP table, the view needs the rows that it has passed over.
	waiting bool
	held    []syntax.Piece
	lost    bool // Some did not fit in held.
	stale   bool // Records were added after its definition.
}

// observe notes a statement, and returns earlier ones that must now run again.
func (o *viewOrder) observe(tree syntax.Expr, piece syntax.Piece) ([]syntax.Piece, error) {
	switch tree := tree.(type) {
	case *syntax.Option:
		o.importing = tree.Enabled
	case *syntax.DefineTable:
		if o.importing && tree.Mode == syntax.DefineNew {
			return o.define(tree)
		}
		o.forget()
	case *syntax.Insert:
		switch v := o.current; {
		case v == nil || !insertsInto(tree, v.name):
			for _, v := range o.views {
				v.stale = true
			}
		case v.waiting && o.heldBytes+len(piece.Text) > maxHeldBytes:
			v.lost = true
		case v.waiting:
			v.held, o.heldBytes = append(v.held, piece), o.heldBytes+len(piece.Text)
		}
	case *syntax.Use, *syntax.Remove, *syntax.AlterTable:
		o.forget()
	}
	return nil, nil
}

// forget is for a statement that no export holds, after which the views may be gone.
func (o *viewOrder) forget() { *o = viewOrder{importing: o.importing} }

// insertsInto reports whether the statement is a batch of a table's exported rows.
func insertsInto(insert *syntax.Insert, table string) bool {
	rows, ok := insert.Value.(*syntax.Literal)
	if !ok || insert.Into != nil || !rows.Value.IsList() {
		return false
	}
	return !slices.ContainsFunc(rows.Value.Items(), func(row value.Value) bool {
		id := row.Get("id")
		return id.Kind() != value.KindRecord || id.Record().Table != table
	})
}

func (o *viewOrder) define(def *syntax.DefineTable) (again []syntax.Piece, err error) {
	name := catalog.Constant(def.Name).RawString()
	if table, ok := def.Name.(*syntax.TableName); ok {
		name = table.Name
	}
	if o.drops == nil {
		o.drops = map[string]bool{}
	}
	o.drops[name], o.current = def.Drop, nil
	o.views = slices.DeleteFunc(o.views, func(v *importedView) bool { return v.name == name })
	if def.View != nil {
		o.current = &importedView{name: name, def: def, sources: (&catalog.Table{Def: def}).Sources(), waiting: true}
		o.views = append(o.views, o.current)
	}
	for _, v := range o.views {
		if !v.waiting || slices.ContainsFunc(v.sources, func(source string) bool { _, defined := o.drops[source]; return !defined }) {
			continue
		}
		if o.outlivesSource(v) {
			if v.lost {
				return nil, fmt.Errorf("the view '%s' alone holds what is left of this DROP table; move this definition above the view's", v.name)
			}
			again = append(again, v.held...)
		}
		for _, piece := range v.held {
			o.heldBytes -= len(piece.Text)
		}
		v.waiting, v.held = false, nil
	}
	return again, nil
}

func (o *viewOrder) outlivesSource(v *importedView) bool {
	return slices.ContainsFunc(v.sources, func(source string) bool { return o.drops[source] })
}

// rebuilds returns the definitions of the views that may have read records which
// the import had yet to add.
func (o *viewOrder) rebuilds() (definitions []syntax.Expr) {
	for _, v := range o.views {
		if o.importing && v.stale && !v.waiting && !o.outlivesSource(v) && looksBeyondItsRow(v.def.View) {
			definitions = append(definitions, v.def)
		}
	}
	return definitions
}

func looksBeyondItsRow(query *syntax.Select) (found bool) {
	syntax.Walk(query, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Path:
			found = found || node.Start != nil || len(node.Parts) != 1 || !isField(node.Parts[0])
		case *syntax.Select:
			found = found || node != query
		case *syntax.Call:
			found = found || strings.HasPrefix(node.Name, "fn::") || node.Name == "record::exists"
		}
		return !found
	})
	return found
}

func isField(part syntax.Part) bool {
	_, ok := part.(*syntax.FieldPart)
	return ok
}
