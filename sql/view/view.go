// Package view keeps the hidden state of an aggregating view, so that after any
// sequence of writes each group's results equal those of fresh accumulators fed
// the group's rows in the order of their ids.
//
// The state lives in the view's own space and changes in the writer's
// transaction. A write costs O(1) for counts, sums, means and variances, O(log n)
// for minimums and maximums, and a read of the group for functions that gather.
// docs/format.md gives the keys.
package view

import (
	"bytes"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Groups is the state of one view.
type Groups struct {
	Space keys.Space
	Funcs []*aggregate.Func
}

// Contribution is what one source row gives to the view.
type Contribution struct {
	Key  []value.Value // The values of GROUP BY.
	Args []value.Value // One for each of Funcs.
}

// Group is what a row of the view is made from.
type Group struct {
	// ID is an array to use as the row's record key. It is the same for equal
	// keys, such as 1 and 1f, and short enough to store.
	ID value.Value
	// Key is that of the group's first source row.
	Key     []value.Value
	Results []value.Value // One for each of Funcs.
	Empty   bool          // The last source row has left.
}

// Move records that the source row with the given id now contributes next, or
// nothing if that is nil. It returns the groups that the row left or joined, and
// none if its contribution is unchanged. It refuses a new argument of a kind that
// its function cannot use, but never a missing one.
func (g Groups) Move(tx kv.Txn, source value.Value, next *Contribution) ([]Group, error) {
	return g.move(tx, sourcePart(source), next)
}

func (g Groups) move(tx kv.Txn, row []byte, next *Contribution) ([]Group, error) {
	before, err := tx.Get(g.key(sectionRows, row))
	if err != nil {
		return nil, err
	}
	after, err := next.encode()
	if err != nil || bytes.Equal(before, after) {
		return nil, err
	}
	previous, err := decodeContribution(before)
	if err != nil {
		return nil, err
	}
	if err := g.check(previous, next); err != nil {
		return nil, err
	}

	open := openGroups{Groups: g, tx: tx}
	if previous != nil {
		err = open.leave(row, previous)
	}
	if err == nil && next != nil {
		err = open.join(row, next, after)
	}
	if err == nil {
		err = open.save()
	}
	if err != nil {
		return nil, err
	}
	changed := make([]Group, len(open.groups))
	for i, group := range open.groups {
		if changed[i], err = group.results(); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

func (g Groups) check(previous, next *Contribution) error {
	if next == nil {
		return nil
	}
	for i, arg := range next.Args {
		if err := g.Funcs[i].Check(arg); err != nil && (previous == nil || !value.Identical(previous.Args[i], arg)) {
			return err
		}
	}
	return nil
}

// openGroups are the groups that a write has read, in that order.
type openGroups struct {
	Groups
	tx     kv.Txn
	groups []*group
	byPart map[string]*group
}

func (o *openGroups) find(key []value.Value) (*group, error) {
	part := groupPart(key)
	if found := o.byPart[string(part)]; found != nil {
		return found, nil
	}
	state, err := o.tx.Get(o.key(sectionGroups, part))
	if err != nil {
		return nil, err
	}
	found, err := o.restore(o.tx, part, state)
	if err != nil {
		return nil, err
	}
	if o.byPart == nil {
		o.byPart = map[string]*group{}
	}
	o.groups, o.byPart[string(part)] = append(o.groups, found), found
	return found, nil
}

func (o *openGroups) join(row []byte, c *Contribution, encoded []byte) error {
	group, err := o.find(c.Key)
	if err != nil {
		return err
	}
	if err := o.tx.Put(o.key(sectionRows, row), encoded); err != nil {
		return err
	}
	return group.add(row, c, encoded)
}

func (o *openGroups) leave(row []byte, c *Contribution) error {
	group, err := o.find(c.Key)
	if err != nil {
		return err
	}
	if err := o.tx.Delete(o.key(sectionRows, row)); err != nil {
		return err
	}
	return group.remove(row, c)
}

func (o *openGroups) save() error {
	for _, group := range o.groups {
		if err := group.save(); err != nil {
			return err
		}
	}
	return nil
}

// maxOpenGroups bounds the memory of a Builder.
const maxOpenGroups = 4096

// Builder fills the empty state of a view from rows that already exist, and
// computes each group's results once. Like SELECT, it skips an argument of the
// wrong kind.
type Builder struct{ open openGroups }

// Build returns a Builder that writes to tx.
func (g Groups) Build(tx kv.Txn) *Builder { return &Builder{openGroups{Groups: g, tx: tx}} }

// Add adds a source row that has not been added before. It does not keep c.
func (b *Builder) Add(source value.Value, c *Contribution) error {
	encoded, err := c.encode()
	if err != nil {
		return err
	}
	if err := b.open.join(sourcePart(source), c, encoded); err != nil || len(b.open.groups) < maxOpenGroups {
		return err
	}
	return b.flush()
}

func (b *Builder) flush() error {
	err := b.open.save()
	b.open.groups, b.open.byPart = nil, nil
	return err
}

// Finish passes every group to visit, which may write to the transaction.
func (b *Builder) Finish(visit func(Group) error) error {
	if err := b.flush(); err != nil {
		return err
	}
	tx, prefix := b.open.tx, b.open.key(sectionGroups)
	return scan(tx, kv.Prefix(prefix), func(entry kv.Entry) (bool, error) {
		group, err := b.open.restore(tx, entry.Key[len(prefix):], entry.Value)
		if err != nil {
			return false, err
		}
		results, err := group.results()
		if err != nil {
			return false, err
		}
		return true, visit(results)
	})
}

func scan(tx kv.Txn, r kv.Range, visit func(kv.Entry) (more bool, err error)) error {
	return tx.Scan(r, func(batch []kv.Entry) (bool, error) {
		for _, entry := range batch {
			if more, err := visit(entry); !more || err != nil {
				return false, err
			}
		}
		return true, nil
	})
}
