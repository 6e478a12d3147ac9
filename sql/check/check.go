// Package check finds damage in a store: bytes that cannot be read, and indexes,
// links, references and views that disagree with the records in either
// direction. It reads one snapshot, writes nothing, and needs no more memory for
// a large store than for a small one.
//
// It does not restate what a record implies. The executor derives that again
// into a scratch transaction, and the package that owns the keys lists the
// entries of the scratch and of the store alike. The two lists are compared by
// digest; see comparison.
package check

import (
	"context"
	"fmt"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/keys"
)

// Finding is a problem, or a note on what could not be checked in full.
type Finding struct {
	Where, What string
	Problem     bool
}

func (f Finding) String() string {
	if f.Problem {
		return "problem: " + f.Where + ": " + f.What
	}
	return "note: " + f.Where + ": " + f.What
}

// Summary counts what a check met.
type Summary struct{ Keys, Tables, Records, Indexes, Views, Problems int }

// Store checks a store, and passes each finding to report. The capabilities are
// those of its server: they say which files its analyzers may read. The error
// is why the check could not be finished.
func Store(ctx context.Context, store kv.Store, options exec.Options, report func(Finding)) (Summary, error) {
	// Deriving a row again must not reach the outside.
	allowed := options.Capabilities
	options.Capabilities = &auth.Capabilities{AllowScripting: allowed.AllowScripting, Functions: allowed.Functions, Folders: allowed.Folders}
	c := &checker{ctx: ctx, report: report, owned: map[keys.Space]bool{0: true}, buckets: make([]uint64, bucketCount)}
	err := exec.Inspect(ctx, store, options, c.database)
	if err == nil {
		err = c.allKeys(store)
	}
	return c.Summary, err
}

type checker struct {
	Summary
	ctx     context.Context
	report  func(Finding)
	owned   map[keys.Space]bool // The spaces that a definition accounts for.
	buckets []uint64            // For the comparison in hand.
}

// subject is one thing that is checked.
type subject struct {
	*checker
	where  string
	listed int
}

// maxListed is how many problems are listed for one subject.
const maxListed = 20

// examine runs one part of the check. Its failure is a problem, not the end.
func (c *checker) examine(where string, work func(*subject) error) {
	s := &subject{checker: c, where: where}
	defer func() {
		// Decoders trust what the engine wrote, so damaged bytes can make them panic.
		if cause := recover(); cause != nil {
			s.problem("it cannot be decoded: %v", cause)
		}
		if s.listed > maxListed {
			s.note("%d more problems are not listed", s.listed-maxListed)
		}
	}()
	if err := work(s); err != nil && c.ctx.Err() == nil {
		s.problem("%v", err)
	}
}

func (s *subject) problem(format string, args ...any) {
	s.Problems++
	if s.listed++; s.listed <= maxListed {
		s.report(Finding{s.where, fmt.Sprintf(format, args...), true})
	}
}

func (s *subject) note(format string, args ...any) {
	s.report(Finding{s.where, fmt.Sprintf(format, args...), false})
}

func (c *checker) ownAccesses(accesses map[string]*catalog.Access) {
	for _, access := range accesses {
		c.owned[access.Space] = true
	}
}

// allKeys reads every entry, which makes the backend verify its checksums, and
// looks for keys that no definition accounts for.
func (c *checker) allKeys(store kv.Store) error {
	snapshot, err := store.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Cancel()
	definitions := catalog.NewCache().Open(snapshot)
	root, err := definitions.Root()
	if err != nil {
		return err
	}
	c.ownAccesses(root.Accesses)
	for _, ns := range root.Namespaces {
		c.ownAccesses(ns.Accesses)
	}
	c.examine("the store", func(s *subject) error {
		var reported keys.Space
		return kv.Each(snapshot, kv.Range{Start: []byte{1}, End: []byte{0xFF}}, func(e kv.Entry) error {
			c.Keys++
			if space, ok := keys.SpaceOf(e.Key); !ok {
				s.problem("the key %x is not one of Varo's", e.Key)
			} else if !c.owned[space] && space != reported {
				s.problem("no definition accounts for the keys of space %d, such as %x", space, e.Key)
				reported = space
			}
			return c.ctx.Err()
		})
	})
	return c.ctx.Err()
}
