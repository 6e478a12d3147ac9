package check

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

const (
	bucketCount = 1 << 16
	// maxSuspects is how many of the buckets that differ are searched for examples.
	maxSuspects = maxListed
)

// entryVisitor takes an entry, and the record that it is about as a table name
// and an encoded key. It keeps neither slice.
type entryVisitor = func(table string, key, content []byte)

// entryLister lists the entries that a transaction holds.
type entryLister func(kv.Txn, entryVisitor) error

// source is a table, and how to derive from its records.
type source struct {
	table  *catalog.Table
	replay exec.Replay
}

// comparison compares stored entries with those that records imply, which come
// in another order. It adds the hashes of the one to, and takes those of the
// other from, a bucket that their record picks. Only if a bucket is left over
// does a second pass tell its records apart.
type comparison struct {
	*subject
	db       *database
	sources  []source
	scratch  *scratch
	entries  entryLister
	seed     maphash.Seed
	unsteady int
}

// compare checks the entries that lie in own. noun is what to call them.
func (db *database) compare(s *subject, noun string, sources []source, own kv.Range, entries entryLister) error {
	c := &comparison{subject: s, db: db, sources: sources, scratch: newScratch(db.txn, own), entries: entries, seed: maphash.MakeSeed()}
	clear(c.buckets)
	err := c.pass(s.problem, func(r record, hash uint64, sign int) { c.buckets[r.hash%bucketCount] += hash * uint64(sign) })
	if err != nil {
		return err
	}
	if c.unsteady > 0 {
		s.note("the %s of %d records cannot be derived again; they depend on the clock, on other records or on a build under way", noun, c.unsteady)
	}
	differing := 0
	for i, sum := range c.buckets {
		if sum != 0 {
			if differing++; differing > maxSuspects {
				c.buckets[i] = 0
			}
		}
	}
	if differing == 0 {
		return nil
	}
	if differing > maxSuspects {
		defer s.note("at least %d records are affected", differing)
	}
	return c.explain(noun)
}

// record names a record.
type record struct {
	table string
	key   []byte
	hash  uint64
}

func (r record) String() string {
	key, rest, err := keys.DecodeRecordKey(r.key)
	if err != nil || len(rest) > 0 {
		return fmt.Sprintf("%s:(the key %x)", r.table, r.key)
	}
	return value.Record(r.table, key).String()
}

// pass gives tally the hash of each implied entry with the sign 1, and of each
// stored one with -1. It leaves out those of records that are not steady.
func (c *comparison) pass(failed func(string, ...any), tally func(r record, hash uint64, sign int)) error {
	signed := func(sign int) entryVisitor {
		return func(table string, key, content []byte) {
			r := record{table, key, maphash.Comparable(c.seed, [2]uint64{maphash.String(c.seed, table), maphash.Bytes(c.seed, key)})}
			tally(r, maphash.Comparable(c.seed, [2]uint64{r.hash, maphash.Bytes(c.seed, content)}), sign)
		}
	}
	implied, stored := signed(1), signed(-1)
	c.unsteady = 0
	for _, from := range c.sources {
		err := c.db.eachRecord(from.table, func(row value.Value) error {
			c.scratch.reset()
			switch steady, err := from.replay(c.scratch, row); {
			case !steady:
				c.unsteady++
			case err != nil:
				failed("%s: %v", row.Get("id"), err)
			default:
				return c.entries(c.scratch, implied)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	var failure error
	err := c.entries(c.db.txn, func(table string, key, content []byte) {
		steady, err := c.steady(table, key)
		if failure = cmp.Or(failure, err); steady {
			stored(table, key, content)
		}
	})
	return cmp.Or(err, failure)
}

// steady reports whether the record that an entry is about is steady or absent.
// The row of a view is about the record with its key in any source.
func (c *comparison) steady(table string, key []byte) (bool, error) {
	if c.unsteady == 0 {
		return true, nil
	}
	sources, steady := c.sources, true
	if at := slices.IndexFunc(sources, func(from source) bool { return from.table.Name == table }); at >= 0 {
		sources = sources[at : at+1]
	}
	for _, from := range sources {
		e := kv.Entry{Key: append(keys.AppendRecords(nil, from.table.Space), key...)}
		var err error
		if e.Value, err = c.db.txn.Get(e.Key); err != nil {
			return false, err
		}
		if e.Value != nil && c.db.readable(from.table, e) {
			c.scratch.reset()
			replayed, _ := from.replay(c.scratch, value.Encoded(e.Value))
			if replayed && len(c.scratch.written) > 0 {
				return true, nil
			}
			steady = steady && replayed
		}
	}
	return steady, nil
}

// explain names the records that make buckets differ.
func (c *comparison) explain(noun string) error {
	type balance struct {
		record
		sum             uint64
		implied, stored int
	}
	balances := map[uint64]*balance{}
	err := c.pass(func(string, ...any) {}, func(r record, hash uint64, sign int) {
		if c.buckets[r.hash%bucketCount] == 0 {
			return
		}
		b := balances[r.hash]
		if b == nil {
			b = &balance{record: record{r.table, bytes.Clone(r.key), r.hash}}
			balances[r.hash] = b
		}
		if b.sum += hash * uint64(sign); sign > 0 {
			b.implied++
		} else {
			b.stored++
		}
	})
	maps.DeleteFunc(balances, func(_ uint64, b *balance) bool { return b.sum == 0 })
	for _, b := range slices.SortedFunc(maps.Values(balances), func(a, b *balance) int {
		return cmp.Or(cmp.Compare(a.table, b.table), bytes.Compare(a.key, b.key))
	}) {
		switch {
		case b.stored < b.implied:
			c.problem("missing %s for %s", noun, b.record)
		case b.stored > b.implied:
			c.problem("stray %s for %s", noun, b.record)
		default:
			c.problem("wrong %s for %s", noun, b.record)
		}
	}
	return err
}
