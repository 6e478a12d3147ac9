package exec

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/value"
)

type openGroup struct {
	keys         []value.Value
	accumulators []aggregate.Accumulator
	bytes        int64
}

// groupBytes is about what a group takes, and again for each of its aggregates.
const groupBytes = 128

func (g *grouping) open(t *Tx, keys []value.Value) *openGroup {
	group := &openGroup{slices.Clone(keys), make([]aggregate.Accumulator, len(g.funcs)), groupBytes * int64(1+len(g.funcs))}
	for _, key := range keys {
		group.bytes += 2 * (value.Size + t.work.Footprint(key))
	}
	for i, f := range g.funcs {
		group.accumulators[i] = f.New()
	}
	return group
}

func (o *openGroup) close() (group groupValues, err error) {
	group = groupValues{o.keys, make([]value.Value, len(o.accumulators))}
	for i, accumulator := range o.accumulators {
		if group.results[i], err = accumulator.Result(); err != nil {
			break
		}
	}
	return group, err
}

// groupTable gathers rows into groups. Once it is full, it sets aside the rows
// that would make it grow, and deals with them one group at a time at the end.
// Each group still gets its rows in the order in which they came.
type groupTable struct {
	*grouping
	t      *Tx
	groups map[string]*openGroup
	room   spill.Room
	bytes  int64
	full   bool
	// A tuple is a row's encoded key, its keys, and its arguments.
	tuple []value.Value
	key   []byte
	aside spill.Sorter
}

// group is the end for grouped rows. Groups come out in the order of their keys.
func (r *selectRun) group(sources []value.Value) error {
	g, t := r.grouping, r.t
	if g.err != nil {
		return g.err
	}
	// A table that the caller may not select from gives no group at all.
	if tb, _, err := t.onlyTable(sources); err != nil || tb != nil && t.restricted(auth.View) && tb.permissions.selecting.none() {
		return err
	}
	if g.onlyCounts {
		return r.countGroup(sources)
	}
	width := 1 + len(g.keys) + len(g.args)
	table := &groupTable{
		grouping: g, t: t, groups: map[string]*openGroup{}, room: t.work.Room(),
		tuple: make([]value.Value, 1, width), aside: t.work.Sorter(width, 0, spill.ByBytes),
	}
	defer table.room.Close()
	if len(g.keys) == 0 {
		table.groups[""] = g.open(t, nil)
	}
	if err := r.feed(sources, table.add); err != nil {
		return err
	}
	mark := t.work.Mark()
	return table.drain(func(open *openGroup) (bool, error) {
		defer t.work.Rewind(mark)
		group, err := open.close()
		if err = cmp.Or(err, t.tick()); err != nil {
			return false, err
		}
		return r.takeGroup(group)
	})
}

// add takes the current row.
func (g *groupTable) add(value.Value) (more bool, err error) {
	if g.tuple, err = g.t.appendEach(g.tuple[:1], g.keys); err != nil {
		return false, err
	}
	g.key = g.key[:0]
	for _, v := range g.tuple[1:] {
		g.key = keys.AppendValue(g.key, v)
	}
	if g.tuple, err = g.t.appendEach(g.tuple, g.args); err != nil {
		return false, err
	}
	group := g.groups[string(g.key)]
	if g.full && (group == nil || g.gathers) {
		g.tuple[0] = value.Bytes(slices.Clone(g.key))
		return true, g.aside.Add(g.tuple)
	}
	if group == nil {
		group = g.begin(g.tuple)
		g.groups[string(g.key)] = group
	}
	err = g.feed(group, g.tuple)
	g.full = g.full || !g.room.Fits(g.bytes)
	return true, err
}

// begin opens the group of a tuple.
func (g *groupTable) begin(tuple []value.Value) *openGroup {
	group := g.open(g.t, tuple[1:1+len(g.keys)])
	for i, key := range group.keys {
		group.keys[i] = key.Detached()
	}
	g.bytes += group.bytes
	return group
}

func (g *groupTable) feed(group *openGroup, tuple []value.Value) error {
	for i, arg := range tuple[1+len(g.keys):] {
		if g.funcs[i].Gathers {
			bytes := 2*value.Size + g.t.work.Footprint(arg)
			arg, group.bytes, g.bytes = arg.Detached(), group.bytes+bytes, g.bytes+bytes
		}
		if err := group.accumulators[i].Add(arg); err != nil {
			return err
		}
	}
	return nil
}

// drain merges the groups in the table with those of the rows set aside.
func (g *groupTable) drain(visit func(*openGroup) (more bool, err error)) error {
	waiting, more := slices.Sorted(maps.Keys(g.groups)), true
	var current *openGroup
	// emit passes on the current group, and the first count of those waiting.
	emit := func(count int) (err error) {
		for ; more && err == nil && (current != nil || count > 0); current = nil {
			if current == nil {
				current, waiting, count = g.groups[waiting[0]], waiting[1:], count-1
			}
			more, err = visit(current)
			g.bytes, *current = g.bytes-current.bytes, openGroup{}
		}
		return err
	}
	var currentKey []byte
	err := g.aside.Drain(func(tuple []value.Value) (bool, error) {
		if key := tuple[0].Bytes(); current == nil || !bytes.Equal(key, currentKey) {
			before, found := slices.BinarySearch(waiting, string(key))
			if err := emit(before); err != nil || !more {
				return false, err
			}
			if currentKey = key; found {
				current, waiting = g.groups[waiting[0]], waiting[1:]
			} else {
				current = g.begin(tuple)
			}
		}
		return true, cmp.Or(g.feed(current, tuple), g.room.Require(g.bytes), g.t.tick())
	})
	if err != nil {
		return err
	}
	return emit(len(waiting))
}

func (r *selectRun) takeGroup(group groupValues) (more bool, err error) {
	row, err := r.grouping.row(r.t, group)
	switch {
	case err != nil:
		return false, err
	case r.sorter == nil:
		return r.takeProjected(row)
	}
	err = r.sorter.add(r.t, row, nil)
	return err == nil, err
}
