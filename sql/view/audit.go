package view

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Entries visits the contribution of each source row, which it gives as a table
// name and an encoded key.
func (g Groups) Entries(tx kv.Txn, visit func(table string, key, content []byte)) error {
	prefix := g.key(sectionRows)
	return kv.Each(tx, kv.Prefix(prefix), func(e kv.Entry) error {
		table, key := keys.DecodeName(e.Key[len(prefix):])
		visit(table, key, e.Value)
		return nil
	})
}

// Verify checks that the state is what the contributions add up to, and passes
// each group to visit.
func (g Groups) Verify(tx kv.Txn, visit func(Group) error) error {
	a, prefix := audit{seed: maphash.MakeSeed()}, g.key(sectionGroups)
	err := kv.Each(tx, kv.Prefix(prefix), func(e kv.Entry) error {
		kept, err := g.restore(tx, e.Key[len(prefix):], e.Value)
		if err != nil {
			return err
		}
		results, err := a.group(kept)
		if err != nil {
			return fmt.Errorf("the group %s: %w", value.Array(kept.firstKey), err)
		}
		return visit(results)
	})
	if err != nil {
		return err
	}
	for _, section := range []byte{sectionRows, sectionMembers} {
		if n, err := kv.Count(tx, kv.Prefix(g.key(section))); err != nil {
			return err
		} else if int64(n) != a.rows {
			return fmt.Errorf("its groups have %d rows, but its section '%c' has %d", a.rows, section, n)
		}
	}
	err = kv.Each(tx, kv.Prefix(g.key(sectionRanks)), func(e kv.Entry) error {
		tally, err := decode(e.Value, 2)
		if err == nil {
			a.ranks -= uint64(tally[1].Int()) * maphash.Bytes(a.seed, e.Key)
		}
		return err
	})
	if err == nil && a.ranks != 0 {
		err = errors.New("the values kept for minimums and maximums are not those of its rows")
	}
	return err
}

// audit adds up what the groups' members imply.
type audit struct {
	rows  int64
	seed  maphash.Seed
	ranks uint64 // The sum of the hashes of the ranks' keys, once for each row.
}

// group compares a kept state with fresh accumulators fed the group's members.
func (a *audit) group(kept *group) (Group, error) {
	fresh, err := kept.restore(kept.tx, kept.part, nil)
	if err != nil {
		return Group{}, err
	}
	prefix := kept.key(sectionMembers, kept.part)
	if err := kv.Each(kept.tx, kv.Prefix(prefix), func(e kv.Entry) error { return a.member(fresh, e.Key[len(prefix):], e.Value) }); err != nil {
		return Group{}, err
	}
	a.rows += fresh.size
	if fresh.size != kept.size || !bytes.Equal(fresh.firstRow, kept.firstRow) || !slices.EqualFunc(fresh.firstKey, kept.firstKey, value.Identical) {
		return Group{}, errors.New("it does not have the rows that its state says")
	}
	results, err := kept.results()
	if err != nil {
		return Group{}, err
	}
	for i, got := range results.Results {
		if want, err := fresh.columns[i].accumulator.Result(); err != nil {
			return Group{}, err
		} else if !value.Same(got, want) {
			return Group{}, fmt.Errorf("its state gives %s where its rows give %s", got, want)
		}
	}
	return results, nil
}

func (a *audit) member(fresh *group, row, encoded []byte) error {
	c, err := decodeContribution(encoded)
	if err != nil {
		return err
	}
	if noted, err := fresh.tx.Get(fresh.key(sectionRows, row)); err != nil {
		return err
	} else if !bytes.Equal(noted, encoded) || !bytes.Equal(groupPart(c.Key), fresh.part) {
		return errors.New("it has a row that does not belong to it")
	}
	if fresh.size++; fresh.size == 1 {
		fresh.firstRow, fresh.firstKey = row, c.Key
	}
	for i, column := range fresh.columns {
		if ranking, ok := column.accumulator.(aggregate.Ranking); ok {
			if key, ranked := ranking.AppendRank(fresh.ranksOf(i), c.Args[i]); ranked {
				a.ranks += maphash.Bytes(a.seed, key)
			}
		}
		if err := column.accumulator.Add(c.Args[i]); err != nil {
			return err
		}
	}
	return nil
}
