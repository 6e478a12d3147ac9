package catalog

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
)

var inTest = InDatabase("n", "d")

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

type fixture struct {
	store kv.Store
	cache *Cache
}

// newFixture returns a store whose database n/d has the given definitions.
func newFixture(t testing.TB, definitions string) *fixture {
	f := &fixture{must(open.Store("memory", open.Options{})), NewCache()}
	t.Cleanup(func() { check(f.store.Close()) })
	f.commit(func(v *View) {
		must(v.EnsureDatabase("n", "d"))
		put(v, inTest, definitions)
	})
	return f
}

func (f *fixture) begin() *View { return new(f.cache.Open(must(f.store.Begin()))) }

func (f *fixture) commit(change func(*View)) {
	v := f.begin()
	change(v)
	check(v.tx.Commit())
}

func (f *fixture) database() (d *Database) {
	f.commit(func(v *View) { d = must(v.Database("n", "d")) })
	return d
}

func (f *fixture) keys() (all []string) {
	f.commit(func(v *View) {
		check(v.tx.Scan(kv.Range{Start: []byte{1}, End: []byte{0xFF}}, func(batch []kv.Entry) (bool, error) {
			for _, e := range batch {
				all = append(all, string(e.Key))
			}
			return true, nil
		}))
	})
	return all
}

func put(v *View, at Scope, definitions string) {
	for _, def := range must(syntax.Parse(definitions)) {
		check(v.Put(at, def.(syntax.SchemaStatement)))
	}
}

func TestChangesLeaveEarlierVersionsAlone(t *testing.T) {
	f := newFixture(t, "DEFINE TABLE t; DEFINE FIELD b ON t; DEFINE FIELD c ON t")
	before := f.database()
	before.Memo.Store("compiled")
	f.commit(func(v *View) {
		put(v, inTest, "DEFINE FIELD a ON t; DEFINE FIELD b.x ON t; DEFINE TABLE v AS SELECT * FROM t")
		check(v.Remove(inTest, Ref{KindField, "t", "c"}))
	})
	after := f.database()
	fields := func(d *Database) (names []string) {
		for _, field := range d.Tables["t"].Fields {
			names = append(names, field.Name)
		}
		return names
	}
	if got := fields(before); !slices.Equal(got, []string{"b", "c"}) || len(before.ViewsOf("t")) != 0 {
		t.Errorf("the earlier version changed: fields %v, views %v", got, before.ViewsOf("t"))
	}
	if got := fields(after); !slices.Equal(got, []string{"a", "b", "b.x"}) || len(after.ViewsOf("t")) != 1 {
		t.Errorf("the later version has fields %v, views %v", got, after.ViewsOf("t"))
	}
	if after.Memo.Load() != nil {
		t.Error("the later version inherited the memo")
	}
	if after.Tables["t"].Def != before.Tables["t"].Def {
		t.Error("an unchanged definition was parsed again")
	}
	if table := after.Tables["t"]; after.TableBySpace(table.Space) != table {
		t.Error("TableBySpace does not find the table")
	}
}

func TestUndoneChangesAreNeverSeen(t *testing.T) {
	f := newFixture(t, "")
	cancelled := f.begin()
	space := must(cancelled.EnsureTable("n", "d", "cancelled", syntax.TableAny)).Space
	cancelled.tx.Cancel()
	f.commit(func(v *View) {
		put(v, inTest, "DEFINE TABLE kept")
		savepoint := v.tx.Savepoint()
		for i := range 2 * keptVersions { // Enough to push kept's version out.
			put(v, inTest, fmt.Sprintf("DEFINE TABLE undone%d", i))
		}
		v.tx.RollbackTo(savepoint)
		v.Reset()
		put(v, inTest, "DEFINE TABLE later")
	})
	tables := f.database().Tables
	if len(tables) != 2 || tables["kept"] == nil || tables["later"] == nil {
		t.Fatalf("the tables are %v, want kept and later", tables)
	}
	if tables["kept"].Space == space {
		t.Error("the space of a cancelled table was used again")
	}
}

func TestDefinitionConflictsWithWriterOfOldSchema(t *testing.T) {
	f := newFixture(t, "DEFINE TABLE t")
	writer := f.begin()
	check(writer.tx.Put(keys.AppendRecords(nil, must(writer.Table("n", "d", "t")).Space), []byte("row")))
	f.commit(func(v *View) { put(v, inTest, "DEFINE INDEX i ON t FIELDS a") })
	if err := writer.tx.Commit(); !errors.Is(err, kv.ErrConflict) {
		t.Errorf("the writer's commit gave %v, want a conflict", err)
	}
}

func TestOpenDefinitionsDoNotEvictTheCommittedVersion(t *testing.T) {
	f := newFixture(t, "DEFINE TABLE t")
	committed, migration := f.database(), f.begin()
	defer migration.tx.Cancel()
	for i := range 20 {
		put(migration, inTest, fmt.Sprintf("DEFINE FIELD f%d ON t", i))
	}
	if f.database() != committed {
		t.Error("the committed version was loaded again")
	}
}

func TestRemovalLeavesNoKeys(t *testing.T) {
	f := newFixture(t, "")
	f.commit(func(v *View) { check(v.Remove(Scope{}, Ref{Kind: KindNamespace, Name: "n"})) })
	empty := f.keys()
	f.commit(func(v *View) {
		must(v.EnsureDatabase("n", "d"))
		put(v, InNamespace("n"), "DEFINE USER u ON NS PASSHASH 'x'; DEFINE ACCESS a ON NS TYPE BEARER FOR USER")
		put(v, inTest, `DEFINE TABLE t; DEFINE TABLE v AS SELECT * FROM t; DEFINE INDEX i ON t FIELDS a; DEFINE FIELD a ON t;
			DEFINE SEQUENCE s; DEFINE BUCKET b BACKEND 'memory'; DEFINE ACCESS a ON DB TYPE RECORD`)
		d := must(v.Database("n", "d"))
		for _, space := range []keys.Space{
			d.Space, d.Tables["t"].Space, d.Tables["t"].Indexes[0].Space, d.Tables["v"].Space, d.Tables["v"].ViewSpace,
			d.Buckets["b"].Space, d.Accesses["a"].Space, must(v.Namespace("n")).Accesses["a"].Space,
		} {
			check(v.tx.Put(keys.AppendSpace(nil, space, 'x'), []byte("content")))
		}
	})
	f.commit(func(v *View) {
		check(v.Remove(Scope{}, Ref{Kind: KindNamespace, Name: "n"}))
		if _, err := v.Database("n", "d"); fault.From(err).Detail != "Namespace" {
			t.Errorf("reading the removed database gave %v", err)
		}
	})
	if left := f.keys(); !slices.Equal(left, empty) {
		t.Errorf("the keys are %q, want %q", left, empty)
	}
}

func TestStrictDatabaseDefinesNoTables(t *testing.T) {
	f := newFixture(t, "DEFINE TABLE t")
	f.commit(func(v *View) {
		put(v, InNamespace("n"), "DEFINE DATABASE d STRICT")
		if _, err := v.EnsureTable("n", "d", "t", syntax.TableAny); err != nil {
			t.Errorf("the table did not outlive the new definition of its database: %v", err)
		}
		if _, err := v.EnsureTable("n", "d", "other", syntax.TableAny); fault.From(err).Detail != "Table" {
			t.Errorf("a missing table gave %v", err)
		}
	})
}

func TestUpdateIndexIgnoresReplacedIndex(t *testing.T) {
	f := newFixture(t, "DEFINE TABLE t; DEFINE INDEX i ON t FIELDS a")
	ix := *f.database().Tables["t"].Indexes[0]
	ix.Failure = "duplicate"
	f.commit(func(v *View) { check(v.UpdateIndex("n", "d", "t", ix)) })
	f.cache = NewCache()
	if f.database().Tables["t"].Indexes[0].Usable() {
		t.Error("the failure was not stored")
	}
	f.commit(func(v *View) {
		check(v.Replace(inTest, ix.Def))
		if v.UpdateIndex("n", "d", "t", ix) == nil || !must(v.Table("n", "d", "t")).Indexes[0].Usable() {
			t.Error("the state of the old index reached the new one")
		}
	})
}

func TestCacheIsBounded(t *testing.T) {
	c := NewCache()
	busy := databaseName{"n", "busy"}
	h := c.admit(busy, nil)
	for i := range maxDatabases + 10 {
		c.history(busy)
		c.admit(databaseName{"n", fmt.Sprint(i)}, nil)
	}
	n := 0
	for range c.databases.Range {
		n++
	}
	if n > maxDatabases || c.history(busy) != h {
		t.Errorf("the cache holds %d databases; the busy one is there: %v", n, c.history(busy) == h)
	}
}

func TestHitDoesNotAllocate(t *testing.T) {
	f := newFixture(t, "DEFINE TABLE t")
	tx := must(f.store.Snapshot())
	defer tx.Cancel()
	allocations := testing.AllocsPerRun(100, func() {
		v := f.cache.Open(tx)
		must(v.Database("n", "d"))
	})
	if allocations != 0 {
		t.Errorf("a hit allocates %v times", allocations)
	}
}

func BenchmarkHit(b *testing.B) {
	f := newFixture(b, "DEFINE TABLE t")
	tx := must(f.store.Snapshot())
	defer tx.Cancel()
	b.ReportAllocs()
	for b.Loop() {
		v := f.cache.Open(tx)
		must(v.Database("n", "d"))
	}
}
