package view

import (
	"bytes"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// A group is the state of one row of the view while a write changes it.
type group struct {
	Groups
	tx   kv.Txn
	part []byte

	size     int64
	firstRow []byte // The source part of the first member.
	firstKey []value.Value
	columns  []column
}

// A column is the state of one function. One that gathers keeps none: its
// accumulator is fed the members when the results are wanted.
type column struct {
	accumulator aggregate.Accumulator
	first       value.Value // A ranking's first value, or NONE.
}

// stateHead is how many items of a stored state come before the columns.
const stateHead = 3

// restore reads a stored state, or starts an empty group from nil.
func (g Groups) restore(tx kv.Txn, part, stored []byte) (*group, error) {
	restored := &group{Groups: g, tx: tx, part: part, columns: make([]column, len(g.Funcs))}
	for i, f := range g.Funcs {
		restored.columns[i].accumulator = f.New()
	}
	if stored == nil {
		return restored, nil
	}
	state, err := decode(stored, stateHead+len(g.Funcs))
	if err != nil {
		return nil, err
	}
	restored.size, restored.firstRow, restored.firstKey = state[0].Int(), state[1].Bytes(), state[2].Items()
	for i, kept := range state[stateHead:] {
		c := &restored.columns[i]
		if running, ok := c.accumulator.(aggregate.Reversible); !ok {
			c.first = kept
		} else if err := running.Restore(kept); err != nil {
			return nil, err
		}
	}
	return restored, nil
}

func (g *group) save() error {
	if g.size == 0 {
		return g.tx.Delete(g.key(sectionGroups, g.part))
	}
	state := append(make([]value.Value, 0, stateHead+len(g.columns)), value.Int(g.size), value.Bytes(g.firstRow), value.Array(g.firstKey))
	for _, c := range g.columns {
		if running, ok := c.accumulator.(aggregate.Reversible); ok {
			state = append(state, running.State())
		} else {
			state = append(state, c.first)
		}
	}
	stored, err := encode(state...)
	if err != nil {
		return err
	}
	return g.tx.Put(g.key(sectionGroups, g.part), stored)
}

func (g *group) add(row []byte, c *Contribution, encoded []byte) error {
	if g.size++; g.size == 1 || bytes.Compare(row, g.firstRow) < 0 {
		g.firstRow, g.firstKey = row, make([]value.Value, len(c.Key))
		for i, key := range c.Key {
			g.firstKey[i] = key.Detached() // A Builder would pin a block of records for each group.
		}
	}
	if err := g.tx.Put(g.key(sectionMembers, g.part, row), encoded); err != nil {
		return err
	}
	return g.feed(c.Args, aggregate.Reversible.Add, 1)
}

func (g *group) remove(row []byte, c *Contribution) error {
	if err := g.tx.Delete(g.key(sectionMembers, g.part, row)); err != nil {
		return err
	}
	if g.size--; g.size > 0 && bytes.Equal(row, g.firstRow) {
		prefix := g.key(sectionMembers, g.part)
		entry, err := g.firstFrom(prefix, row)
		if err != nil {
			return err
		}
		first, err := decode(entry.Value, 2)
		if err != nil {
			return err
		}
		g.firstRow, g.firstKey = entry.Key[len(prefix):], first[0].Items()
	}
	return g.feed(c.Args, aggregate.Reversible.Remove, -1)
}

// firstFrom returns the first entry with prefix, given that none comes before
// from. Starting there passes over no keys that earlier writes deleted.
func (g *group) firstFrom(prefix, from []byte) (first kv.Entry, err error) {
	r := kv.Range{Start: slices.Concat(prefix, from), End: kv.AppendPrefixEnd(nil, prefix), Expect: 1}
	err = scan(g.tx, r, func(entry kv.Entry) (bool, error) {
		first = entry
		return false, nil
	})
	return first, err
}

// feed adds or removes a row's arguments; by is 1 or -1 accordingly.
func (g *group) feed(args []value.Value, change func(aggregate.Reversible, value.Value) error, by int64) (err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		switch accumulator := g.columns[i].accumulator.(type) {
		case aggregate.Reversible:
			err = change(accumulator, args[i])
		case aggregate.Ranking:
			err = g.rank(i, accumulator, args[i], by)
		}
	}
	return err
}

// rank changes how many rows give v to a column, and keeps its first value.
func (g *group) rank(column int, ranking aggregate.Ranking, v value.Value, by int64) error {
	rank, ranked := ranking.AppendRank(nil, v)
	if !ranked {
		return nil
	}
	prefix := g.ranksOf(column)
	rows, err := g.tally(slices.Concat(prefix, rank), v, by)
	if err != nil {
		return err
	}
	first := &g.columns[column].first
	firstRank, _ := ranking.AppendRank(nil, *first)
	switch order := bytes.Compare(rank, firstRank); {
	case first.IsNone() || order < 0:
		*first = v
	case order == 0 && rows == 0:
		*first = value.None
		entry, err := g.firstFrom(prefix, rank)
		if err != nil || entry.Value == nil {
			return err
		}
		next, err := decode(entry.Value, 2)
		if err != nil {
			return err
		}
		*first = next[0]
	}
	return nil
}

// ranksOf returns the prefix of a column's ranks.
func (g *group) ranksOf(column int) []byte {
	return keys.AppendValue(g.key(sectionRanks, g.part), value.Int(int64(column)))
}

func (g *group) tally(key []byte, v value.Value, by int64) (rows int64, err error) {
	stored, err := g.tx.Get(key)
	if err != nil {
		return 0, err
	}
	if stored != nil {
		entry, err := decode(stored, 2)
		if err != nil {
			return 0, err
		}
		rows = entry[1].Int()
	}
	if rows += by; rows == 0 {
		return 0, g.tx.Delete(key)
	}
	if stored, err = encode(v, value.Int(rows)); err != nil {
		return 0, err
	}
	return rows, g.tx.Put(key, stored)
}

// results ends the use of g, because it feeds the accumulators that keep no state.
func (g *group) results() (_ Group, err error) {
	var gathering []int
	for i, c := range g.columns {
		switch c.accumulator.(type) {
		case aggregate.Reversible:
		case aggregate.Ranking:
			if err := c.accumulator.Add(c.first); err != nil {
				return Group{}, err
			}
		default:
			gathering = append(gathering, i)
		}
	}
	if len(gathering) > 0 && g.size > 0 {
		err = g.gather(gathering)
	}
	results := make([]value.Value, len(g.columns))
	for i := 0; i < len(results) && err == nil; i++ {
		results[i], err = g.columns[i].accumulator.Result()
	}
	return Group{ID: groupID(g.firstKey), Key: g.firstKey, Results: results, Empty: g.size == 0}, err
}

func (g *group) gather(columns []int) error {
	members := kv.Prefix(g.key(sectionMembers, g.part))
	members.Expect = int(g.size)
	return scan(g.tx, members, func(entry kv.Entry) (bool, error) {
		member, err := decodeContribution(entry.Value)
		for i := 0; i < len(columns) && err == nil; i++ {
			err = g.columns[columns[i]].accumulator.Add(member.Args[columns[i]])
		}
		return true, err
	})
}
