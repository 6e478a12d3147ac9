package exec

import (
	"errors"
	"fmt"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// index is an index with its columns compiled.
type index struct {
	*catalog.Index
	columns     []evalFunc
	firstColumn string   // As columnName gives it.
	counts      evalFunc // The condition of a COUNT index.
}

func (c *compiler) index(def *catalog.Index) *index {
	ix := &index{Index: def}
	for _, column := range def.Columns {
		if list := ordered.ListPath(column); list != nil {
			column = &syntax.Path{Parts: list}
		}
		ix.columns = append(ix.columns, c.value(column))
	}
	if len(def.Columns) > 0 {
		ix.firstColumn = columnName(def.Columns[0])
	}
	if def.Def.Count != nil {
		ix.counts = c.value(def.Def.Count.Where)
	}
	return ix
}

// indexed evaluates an index on a state of a record. The columns are on the stack.
func (t *Tx) indexed(ix *index, record value.Value) (ordered.Row, error) {
	if record.IsNone() {
		return ordered.Row{}, nil
	}
	row, authority := t.row, t.authority
	t.row, t.authority = rowScope{this: record, inRow: true}, t.schemaAuthority()
	counted, err := t.holds(ix.counts)
	var columns []value.Value
	if counted {
		if columns, err = t.push(ix.columns); columns == nil {
			columns = []value.Value{}
		}
	}
	t.row, t.authority = row, authority
	return ordered.Row{Record: record, Columns: columns}, err
}

func (t *Tx) updateIndex(ix *index, ch *change) error {
	if ix.Failure != "" {
		return nil
	}
	defer t.pop(len(t.stack))
	before, err := t.indexed(ix, ch.before)
	if err != nil {
		return err
	}
	after, err := t.indexed(ix, ch.after)
	if err != nil {
		return err
	}
	if ix.Def.FullText != nil || ix.Def.HNSW != nil {
		return t.updateSearchIndex(ix, ch.id, before.Columns, after.Columns)
	}
	if err = ordered.Update(t.txn, ix.Index, ch.id, before, after); err == nil || !t.callerIsRestricted() {
		return err
	}
	if duplicate, ok := errors.AsType[*ordered.Duplicate](err); ok {
		return &discreetDuplicate{duplicate}
	}
	return err
}

// callerIsRestricted is restricted for whoever will read an error, even if the
// code that is running is trusted.
func (t *Tx) callerIsRestricted() bool {
	return !t.session.Identity.Bypasses(auth.View, t.session.Namespace, t.session.Database)
}

// discreetDuplicate is a unique violation that does not name the other record.
type discreetDuplicate struct{ *ordered.Duplicate }

func (d *discreetDuplicate) Error() string {
	return fmt.Sprintf("Database index `%s` already contains that value", d.Index)
}

func (d *discreetDuplicate) Unwrap() error { return d.Duplicate }
