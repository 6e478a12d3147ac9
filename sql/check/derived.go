package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/graph"
	"github.com/varodb/varo/sql/index/fulltext"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/index/vector"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/view"
)

// auditedIndex is an index of any kind.
type auditedIndex interface {
	Entries(tx kv.Txn, visit func(record, content []byte)) error
	Verify(tx kv.Txn) error
}

func openIndex(ix *catalog.Index) (auditedIndex, error) {
	switch {
	case ix.Def.FullText != nil:
		return fulltext.Index{Space: ix.Space}, nil
	case ix.Def.HNSW != nil:
		return vector.Open(ix.Space, ix.Def.HNSW, nil)
	}
	return ordered.Audit{Index: ix}, nil
}

func (db *database) index(s *subject, table *catalog.Table, ix *catalog.Index) error {
	if ix.Failure != "" {
		s.note("it is not in use, because its build failed: %s", ix.Failure)
		return nil
	}
	audited, err := openIndex(ix)
	if err != nil {
		return err
	}
	replay, err := db.tx.IndexReplay(table, ix.Name)
	if err != nil {
		return err
	}
	err = db.compare(s, "entries", []source{{table, replay}}, keys.SpaceRange(ix.Space), func(tx kv.Txn, visit entryVisitor) error {
		return audited.Entries(tx, func(key, content []byte) { visit(table.Name, key, content) })
	})
	if err != nil {
		return err
	}
	return audited.Verify(db.txn)
}

func (db *database) graph(tx kv.Txn) graph.Graph { return graph.Graph{Txn: tx, Space: db.def.Space} }

// links takes for an edge a record that has its first link, or that lies in a
// table of edges. Elsewhere, in and out may be ordinary fields.
func (db *database) links(s *subject) error {
	var sources []source
	for _, table := range db.tables {
		marked, err := db.graph(db.txn).HoldsEdges(table.Space)
		if err != nil {
			return err
		}
		relation := table.Def.Type.Kind == syntax.TableRelation && table.Def.View == nil
		if !marked && !relation {
			continue
		}
		sources = append(sources, source{table, func(into kv.Txn, row value.Value) (bool, error) {
			edge, hasEnds := graph.EdgeOf(row)
			if linked, err := db.graph(db.txn).IsEdge(row); err != nil || !hasEnds || !linked && !relation {
				return true, err
			}
			if !marked {
				return true, errors.New("it is an edge, but its table is not marked as holding any")
			}
			return true, db.graph(into).Link(table.Space, edge)
		}})
	}
	return db.compare(s, "links", sources, keys.SpaceRange(db.def.Space), func(tx kv.Txn, visit entryVisitor) error {
		return db.graph(tx).Links(visit)
	})
}

func (db *database) references(s *subject) error {
	var sources []source
	for _, table := range db.tables {
		if slices.ContainsFunc(table.Fields, func(f *catalog.Field) bool { return f.Def.Reference != nil }) {
			sources = append(sources, source{table, db.tx.ReferenceReplay(table)})
		}
	}
	return db.compare(s, "references", sources, keys.SpaceRange(db.def.Space), func(tx kv.Txn, visit entryVisitor) error {
		return db.graph(tx).AllReferences(visit)
	})
}

func (db *database) view(s *subject, table *catalog.Table) error {
	var sources []source
	dropsRows := table.Def.Drop
	for _, name := range table.Sources() {
		from := db.def.Tables[name]
		if from == nil {
			return fmt.Errorf("its source %s is not defined", name)
		}
		sources, dropsRows = append(sources, source{from, db.tx.ViewReplay(table, from)}), dropsRows || from.Def.Drop
	}
	if dropsRows {
		s.note("it cannot be compared with its sources, because a DROP table keeps no records")
	}
	if !exec.Grouped(table) {
		if dropsRows {
			return nil
		}
		rows := keys.RecordRange(table.Space, nil)
		return db.compare(s, "rows", sources, rows, func(tx kv.Txn, visit entryVisitor) error {
			return kv.Each(tx, rows, func(e kv.Entry) error {
				visit(table.Name, e.Key[len(rows.Start):], e.Value)
				return nil
			})
		})
	}
	groups, recordOf := db.tx.GroupReplay(table)
	if !dropsRows {
		if err := db.compare(s, "contributions", sources, keys.SpaceRange(table.ViewSpace), groups.Entries); err != nil {
			return err
		}
	}
	return db.groupRows(s, table, groups, recordOf)
}

// groupRows checks a view's state, and its rows against that.
func (db *database) groupRows(s *subject, table *catalog.Table, groups view.Groups, recordOf func(view.Group) (value.Value, bool, error)) error {
	found := 0
	err := groups.Verify(db.txn, func(group view.Group) (err error) {
		e, id := kv.Entry{Key: keys.AppendRecord(nil, table.Space, group.ID)}, value.Record(table.Name, group.ID)
		if e.Value, err = db.txn.Get(e.Key); err != nil || table.Def.Drop {
			return err
		}
		if e.Value == nil {
			s.problem("missing row %s", id)
			return nil
		}
		found++
		if want, steady, err := recordOf(group); !steady || !db.readable(table, e) {
			return nil
		} else if err != nil {
			s.problem("%s: %v", id, err)
		} else if got := value.Encoded(e.Value); !value.Same(got, want) {
			s.problem("the row %s should be %s", got, want)
		}
		return db.ctx.Err()
	})
	if err != nil || table.Def.Drop {
		return err
	}
	rows, err := kv.Count(db.txn, keys.RecordRange(table.Space, nil))
	if rows > found {
		s.problem("stray rows: %d belong to no group", rows-found)
	}
	return err
}
