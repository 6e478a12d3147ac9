package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/graph"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// MaxTraversed bounds how many records one step of a traversal or a recursion
// may reach. Cycles make that number grow exponentially with depth.
const MaxTraversed = 1 << 22

var errTooWide = fmt.Errorf("a traversal reached more than %d records in one step", MaxTraversed)

// hop is one arrow of a traversal, or a [WHERE] between two.
type hop struct {
	filter    stepFunc
	direction syntax.Direction
	targets   []hopTarget // One with no table for ?.
	tables    []string    // The targets' tables, if the hop asks for nothing else.
	clauses   *selection
}

type hopTarget struct {
	table, field string
	keys         evalFunc
}

var hopSides = map[syntax.Direction][]graph.Side{
	syntax.Out:  {graph.Outgoing},
	syntax.In:   {graph.Incoming},
	syntax.Both: {graph.Incoming, graph.Outgoing},
}

// traversal compiles a run of arrows and filters, and the parts after it. From
// one record the run yields one flat list, however many hops it has.
func (c *compiler) traversal(parts []syntax.Part) stepFunc {
	var hops []hop
	for _, part := range parts {
		if lookup, ok := part.(*syntax.LookupPart); ok {
			hops = append(hops, c.hop(lookup))
		} else if where, ok := part.(*syntax.WherePart); ok {
			hops = append(hops, hop{filter: c.filter(where)})
		} else {
			break
		}
	}
	next := c.steps(parts[len(hops):])
	var step stepFunc
	step = func(t *Tx, v value.Value) (value.Value, error) {
		if v.IsList() {
			each, err := t.mapItems(v, step)
			if len(parts) == 1 {
				each = flattened(each)
			}
			return each, err
		}
		if nodeOf(v) == nil {
			return next(t, value.None)
		}
		reached, err := t.traverse(hops, []value.Value{v})
		if err != nil {
			return value.None, err
		}
		return next(t, value.Array(reached))
	}
	return step
}

func (c *compiler) hop(part *syntax.LookupPart) hop {
	h, plain := hop{direction: part.Direction}, part.Query == nil
	for _, target := range part.Targets {
		compiled := hopTarget{table: target.Table, field: target.Field}
		if target.Keys != nil {
			compiled.keys, plain = c.span(target.Keys), false
			if part.Direction == syntax.Referenced && target.Field == "" {
				compiled.keys = failing(errors.New("a range of references needs the FIELD that holds them"))
			}
		}
		h.targets, h.tables = append(h.targets, compiled), append(h.tables, target.Table)
	}
	if len(h.targets) == 0 {
		h.targets = []hopTarget{{}}
	}
	if !plain {
		h.tables = nil
	}
	if part.Query != nil {
		query := *part.Query
		if len(query.Projection.Columns) == 0 {
			query.Projection = syntax.Projection{Value: true, Columns: []syntax.Column{{Expr: fieldPath("id")}}}
		}
		h.clauses = c.selection(&query)
	}
	return h
}

func fieldPath(name string) *syntax.Path {
	return &syntax.Path{Parts: []syntax.Part{&syntax.FieldPart{Name: name}}}
}

// nodeOf returns the record that a value is or names, or nil.
func nodeOf(v value.Value) *value.RecordID {
	if v.Kind() == value.KindObject {
		v = v.Get("id")
	}
	if v.Kind() != value.KindRecord || v.Record().Key.Kind() == value.KindRange {
		return nil
	}
	return v.Record()
}

func (t *Tx) traverse(hops []hop, reached []value.Value) ([]value.Value, error) {
	db, err := t.database()
	for err == nil && len(hops) > 0 {
		h := &hops[0]
		hops = hops[1:]
		if h.filter != nil {
			var kept value.Value
			if kept, err = h.filter(t, value.Array(reached)); err == nil {
				reached = kept.Items()
			}
			continue
		}
		nodes := make([]*value.RecordID, 0, len(reached))
		for _, v := range reached {
			if node := nodeOf(v); node != nil {
				nodes = append(nodes, node)
			}
		}
		var fused bool
		if fused, err = t.fuses(db, h, hops); err == nil && fused {
			reached, err = t.neighbours(db, nodes, h, &hops[0])
			hops = hops[1:]
		} else if err == nil {
			reached, err = t.hop(db, h, nodes)
		}
	}
	return reached, err
}

// fuses reports whether h and the hop after it are ->edge->node, which the
// links answer without the edges' ids or records.
func (t *Tx) fuses(db *database, h *hop, rest []hop) (bool, error) {
	if len(rest) == 0 || h.tables == nil || rest[0].tables == nil || rest[0].direction != h.direction ||
		len(hopSides[h.direction]) != 1 || t.restricted(auth.View) {
		return false, nil
	}
	for _, name := range h.tables {
		if holds, err := t.holdsEdges(db, name); !holds {
			return false, err
		}
	}
	for _, name := range rest[0].tables {
		if holds, err := t.holdsEdges(db, name); holds || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (t *Tx) neighbours(db *database, nodes []*value.RecordID, edges, far *hop) (reached []value.Value, err error) {
	reached = make([]value.Value, 0, 4*len(nodes))
	for chunk := range slices.Chunk(nodes, 256) {
		before := len(reached)
		if reached, err = t.graph(db).AppendNeighbours(reached, chunk, hopSides[edges.direction][0], edges.tables, far.tables); err != nil {
			return nil, err
		}
		if err = t.checkWidth(reached, before); err != nil {
			return nil, err
		}
	}
	return reached, nil
}

// checkWidth follows a step that has added the ids from position counted on.
func (t *Tx) checkWidth(reached []value.Value, counted int) error {
	if len(reached) > MaxTraversed {
		return errTooWide
	}
	if err := t.work.Made(idBytes * int64(len(reached)-counted)); err != nil {
		return err
	}
	return t.interrupted()
}

func (t *Tx) holdsEdges(db *database, name string) (bool, error) {
	table := db.Tables[name]
	if table == nil {
		return false, nil
	}
	return t.graph(db).HoldsEdges(table.Space)
}

// hop follows one arrow from each node.
func (t *Tx) hop(db *database, h *hop, nodes []*value.RecordID) (reached []value.Value, err error) {
	spans := make([]*value.Span, len(h.targets))
	for i, target := range h.targets {
		if target.keys != nil {
			keys, err := target.keys(t)
			if err != nil {
				return nil, err
			}
			spans[i] = keys.Range()
		}
	}
	for _, node := range nodes {
		before := len(reached)
		if h.direction == syntax.Referenced {
			reached, err = t.appendReferrers(reached, db, node, h.targets, spans)
		} else {
			reached, err = t.appendAdjacent(reached, db, node, h, spans)
		}
		if err == nil {
			err = t.checkWidth(reached, before)
		}
		if err != nil {
			return nil, err
		}
	}
	if h.clauses == nil {
		return reached, nil
	}
	defer t.leaveStatement(t.enterStatement())
	rows, err := h.clauses.rows(t, []value.Value{value.Array(reached)}, nil, false)
	if err != nil {
		return nil, err
	}
	return rows.Items(), nil
}

// appendAdjacent appends the edges beside a node, and its ends if it is an edge.
func (t *Tx) appendAdjacent(reached []value.Value, db *database, node *value.RecordID, h *hop, spans []*value.Span) ([]value.Value, error) {
	edge, err := t.visibleEdge(db, node)
	if err != nil {
		return nil, err
	}
	for _, side := range hopSides[h.direction] {
		near, far := "in", "out"
		if side == graph.Incoming {
			near, far = far, near
		}
		end := edge.Get(far)
		for i, target := range h.targets {
			if id := nodeOf(end); id != nil && (target.table == "" || target.table == id.Table) && (spans[i] == nil || spans[i].Contains(id.Key)) {
				if reached, err = t.keepVisible(append(reached, end), len(reached), "id"); err != nil {
					return nil, err
				}
			}
			from := len(reached)
			if reached, err = t.graph(db).AppendEdges(reached, node, side, target.table, spans[i]); err != nil {
				return nil, err
			}
			if reached, err = t.keepVisible(reached, from, near); err != nil {
				return nil, err
			}
		}
	}
	return reached, nil
}

var edgeEnds = &analyze.FieldSet{Names: []string{"in", "out"}}

// visibleEdge returns the record of node if it is an edge that the caller may see.
func (t *Tx) visibleEdge(db *database, node *value.RecordID) (value.Value, error) {
	if holds, err := t.holdsEdges(db, node.Table); !holds {
		return value.None, err
	}
	tb := db.table(node.Table)
	stored, err := t.stored(tb, node.Key)
	if stored == nil {
		return value.None, err
	}
	if isEdge, err := t.graph(db).IsEdge(value.Encoded(stored)); !isEdge {
		return value.None, err
	}
	return t.present(tb, value.Encoded(stored), edgeEnds)
}

func (t *Tx) appendReferrers(reached []value.Value, db *database, node *value.RecordID, targets []hopTarget, spans []*value.Span) ([]value.Value, error) {
	for i, target := range targets {
		references, err := t.graph(db).References(node, target.table, target.field, spans[i])
		if err != nil {
			return nil, err
		}
		for _, reference := range references {
			field := db.table(reference.Source.Record().Table).reference(reference.Field)
			if reached, err = t.keepVisible(append(reached, reference.Source), len(reached), field.root); err != nil {
				return nil, err
			}
		}
	}
	return reached, nil
}

// keepVisible drops, from ids[from:], the records that the caller may not see,
// or whose field that made the connection the caller may not see.
func (t *Tx) keepVisible(ids []value.Value, from int, field string) ([]value.Value, error) {
	if !t.restricted(auth.View) {
		return ids, nil
	}
	kept := ids[:from]
	for _, id := range ids[from:] {
		row, err := t.follow(id.Record(), &analyze.FieldSet{})
		if err != nil {
			return nil, err
		}
		if !row.Get(field).IsNone() {
			kept = append(kept, id)
		}
	}
	return kept, nil
}
