package transfer

import (
	"io"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/tabular"
	"github.com/varodb/varo/sql/value"
)

// ExportTable writes the stored records of a table or a view, as tx sees them.
func ExportTable(w io.Writer, tx kv.Txn, db *catalog.Database, name string, format tabular.Format) error {
	stored := db.Tables[name]
	if stored == nil {
		return fault.NotFound("table", name)
	}
	table := tabular.Table{Name: name}
	for _, field := range stored.Fields {
		table.Fields = append(table.Fields, tabular.FieldOf(field.Path, field.Def))
	}
	return tabular.Write(w, format, table, func(visit func(value.Value) error) error {
		return kv.Each(tx, keys.RecordRange(stored.Space, nil), func(entry kv.Entry) error { return visit(value.Encoded(entry.Value)) })
	})
}
