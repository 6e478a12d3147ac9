package check_test

import (
	"bytes"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/check"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

// sample fills the search indexes before defining them, so that they have both a body and a backlog.
const sample = `
DEFINE TABLE doc CHANGEFEED 1d;
DEFINE TABLE cites TYPE RELATION;
DEFINE FIELD owner ON doc TYPE option<record<person>> REFERENCE;
CREATE person:1 SET name = 'a'; CREATE person:2 SET name = 'b';
FOR $i IN 0..150 {
	CREATE type::record('doc', $i) SET n = $i, kind = $i % 3, tags = [$i % 2, 'x'], text = 'word ' + <string> $i,
		point = [$i, $i % 7], owner = type::record('person', 1 + $i % 2)
};
DEFINE ANALYZER words TOKENIZERS blank;
DEFINE INDEX plain ON doc FIELDS kind, tags;
DEFINE INDEX single ON doc FIELDS n UNIQUE;
DEFINE INDEX linked ON doc FIELDS owner.name, n UNIQUE;
DEFINE INDEX total ON doc COUNT;
DEFINE INDEX terms ON doc FIELDS text FULLTEXT ANALYZER words BM25;
DEFINE INDEX near ON doc FIELDS point HNSW DIMENSION 2;
DEFINE TABLE small AS SELECT n FROM doc WHERE n < 10;
DEFINE TABLE kinds AS SELECT kind, count() AS rows, math::sum(n) AS sum, math::max(n) AS most FROM doc GROUP BY kind;
DEFINE TABLE overall AS SELECT math::sum(sum) AS sum FROM kinds GROUP ALL;
DEFINE TABLE named AS SELECT owner.name AS name FROM doc;
DEFINE TABLE stamped AS SELECT time::now() AS at FROM doc;
DEFINE TABLE by_name AS SELECT owner.name AS name, count() FROM doc GROUP BY name;
DEFINE SEQUENCE tickets; sequence::nextval('tickets');
RELATE doc:1->cites:1->doc:2; RELATE doc:2->likes:1->doc:3; CREATE likes:2 SET in = doc:1, out = doc:2;
UPDATE doc:3 SET text = 'other words', point = [9, 9]; DELETE doc:149; UPDATE person:1 SET name = 'c';
DEFINE TABLE gone; CREATE gone:1; DEFINE INDEX i ON gone FIELDS n; REMOVE TABLE gone;
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stoppedStore(t *testing.T, script string) kv.Store {
	url := "mem://" + t.TempDir() + "?sync=never"
	engine := sqltest.Open(t, url)
	sqltest.RunScript(t, engine, script, func(int, string, string) {}) // Answers are for other tests.
	must(t, engine.Close())
	store, err := open.Existing(url, open.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func problems(t *testing.T, store kv.Store) (found []string) {
	space := &spill.Space{Pool: budget.NewPool("a check", 64<<20), ShareBytes: 16 << 20, Dir: t.TempDir()}
	options := exec.Options{Capabilities: auth.DefaultCapabilities(), Logger: slog.Default(), Space: space}
	summary, err := check.Store(t.Context(), store, options, func(f check.Finding) {
		if f.Problem {
			found = append(found, f.String())
		}
	})
	must(t, err)
	if summary.Problems < len(found) || summary.Records == 0 {
		t.Fatalf("%+v does not sum up %q", summary, found)
	}
	return found
}

// vandal writes to a store behind the engine's back, and can undo that.
type vandal struct {
	*testing.T
	store kv.Store
	db    *catalog.Database
	undo  []kv.Entry
}

func newVandal(t *testing.T, store kv.Store) *vandal {
	snapshot, err := store.Snapshot()
	must(t, err)
	defer snapshot.Cancel()
	definitions := catalog.NewCache().Open(snapshot)
	db, err := definitions.Database("test", "test")
	must(t, err)
	return &vandal{T: t, store: store, db: db}
}

func (v *vandal) set(key, content []byte) {
	must(v.T, v.store.Update(v.Context(), func(tx kv.Txn) error {
		before, err := tx.Get(key)
		must(v.T, err)
		v.undo = append(v.undo, kv.Entry{Key: key, Value: before})
		return tx.Replace(key, before, content)
	}))
}

func (v *vandal) repair() {
	for _, e := range slices.Backward(v.undo) {
		v.set(e.Key, e.Value)
	}
	v.undo = nil
}

func (v *vandal) entries(r kv.Range) (entries []kv.Entry) {
	snapshot, err := v.store.Snapshot()
	must(v.T, err)
	defer snapshot.Cancel()
	must(v.T, kv.Each(snapshot, r, func(e kv.Entry) error {
		entries = append(entries, e)
		return nil
	}))
	return entries
}

func (v *vandal) section(space keys.Space, section byte) []kv.Entry {
	return v.entries(kv.Prefix(keys.AppendSpace(nil, space, section)))
}

func (v *vandal) index(name string) keys.Space { return v.db.Tables["doc"].Index(name).Space }

func (v *vandal) key(id string) []byte {
	record := sqltest.Literal(v, id).Record()
	return keys.AppendRecord(nil, v.db.Tables[record.Table].Space, record.Key)
}

// record stores a record, given as a literal, under id.
func (v *vandal) record(id, literal string) {
	encoded, err := value.AppendCBOR(nil, sqltest.Literal(v, literal))
	must(v.T, err)
	v.set(v.key(id), encoded)
}

func TestDamageIsNamed(t *testing.T) {
	store := stoppedStore(t, sample)
	v := newVandal(t, store)
	for name, c := range map[string]struct {
		damage func()
		want   []string
	}{
		"undecodable record": {func() { v.set(v.key("person:2"), []byte{0xA1, 0x62}) }, []string{"table person: person:2: the record cannot be decoded"}},
		"misplaced record":   {func() { v.record("person:3", "{id: person:4}") }, []string{"person:3: the record has the id person:4"}},
		"lost record": {func() { v.set(v.key("doc:4"), nil) }, []string{
			"plain on doc: stray entries for doc:4", "single on doc: stray entries for doc:4", "linked on doc: stray entries for doc:4",
			"total on doc: stray entries for doc:4", "terms on doc: stray entries for doc:4", "near on doc: stray entries for doc:4",
			"view small: stray rows for small:4", "view named: stray rows for named:4", "view stamped: stray rows for stamped:4",
			"view kinds: stray contributions for doc:4", "view by_name: stray contributions for doc:4", "stray references for doc:4",
		}},
		"smuggled record": {func() { v.record("doc:900", "{id: doc:900, n: 5, text: 'x', point: [1, 1], owner: person:1}") }, []string{
			"plain on doc: missing entries for doc:900", "single on doc: missing entries for doc:900", "total on doc: missing entries for doc:900",
			"terms on doc: missing entries for doc:900", "near on doc: missing entries for doc:900", "view small: missing rows for small:900",
			"view kinds: missing contributions for doc:900", "missing references for doc:900",
		}},
		"altered record": {func() {
			v.record("doc:4", "{id: doc:4, n: -4, kind: 2, tags: [0, 'x'], text: 'ward 4', point: [4, 5], owner: person:2}")
		}, []string{
			"plain on doc: wrong entries for doc:4", "single on doc: wrong entries for doc:4", "terms on doc: wrong entries for doc:4",
			"near on doc: wrong entries for doc:4", "view small: wrong rows for small:4", "view kinds: wrong contributions for doc:4", "wrong references for doc:4",
		}},
		"unindexable record": {func() { v.record("doc:900", "{id: doc:900, point: [1]}") }, []string{"near on doc: doc:900: index `near`: the vector has 1 dimensions"}},
		"lost edge":          {func() { v.set(v.key("likes:1"), nil) }, []string{"graph: stray links for likes:1"}},
		"unlinked edge":      {func() { v.record("cites:2", "{id: cites:2, in: doc:1, out: doc:5}") }, []string{"graph: missing links for cites:2"}},
		"lost group row":     {func() { v.set(v.key("kinds:[1]"), nil) }, []string{"view kinds: missing row kinds:[1]"}},
		"stray group row":    {func() { v.record("kinds:[7]", "{id: kinds:[7]}") }, []string{"view kinds: stray rows: 1"}},
		"wrong group row":    {func() { v.record("kinds:[1]", "{id: kinds:[1], rows: 1}") }, []string{"view kinds: the row { id: kinds:[1], rows: 1 } should be"}},
		"wrong group state": {func() {
			states := v.section(v.db.Tables["kinds"].ViewSpace, 'g')
			v.set(states[0].Key, states[1].Value)
		}, []string{"view kinds: the group"}},
		"broken ring": {func() {
			nodes := v.section(v.index("near"), 'e')
			v.set(nodes[0].Key, nodes[1].Value)
		}, []string{"near on doc: the ring"}},
		"garbled postings": {func() {
			page := slices.DeleteFunc(v.section(v.index("terms"), 's'), func(e kv.Entry) bool { return e.Key[len(e.Key)-5] != 't' })[0]
			v.set(page.Key, page.Value[:len(page.Value)-3])
		}, []string{"terms on doc: it cannot be decoded"}},
		"garbled feed": {func() {
			change := v.section(v.db.Tables["doc"].Space, 'c')[0]
			v.set(change.Key, change.Value[:len(change.Value)-3])
		}, []string{"change feed of doc: a change at versionstamp"}},
		"orphaned keys": {func() { v.set(keys.AppendSpace(nil, 9999, 'r'), []byte{}) }, []string{"no definition accounts for the keys of space 9999"}},
	} {
		c.damage()
		found := strings.Join(problems(t, store), "\n")
		for _, want := range c.want {
			if !strings.Contains(found, want) {
				t.Errorf("%s: want %q in:\n%s", name, want, found)
			}
		}
		v.repair()
	}
	if found := problems(t, store); found != nil {
		t.Errorf("a sound store has problems: %q", found)
	}
}

// Every section of every derived space is covered, whatever sections there are.
func TestLosingAnyDerivedKeyIsFound(t *testing.T) {
	store := stoppedStore(t, sample)
	v := newVandal(t, store)
	derived := slices.Concat(v.section(v.db.Space, keys.SectionLinks), v.section(v.db.Space, keys.SectionReferences),
		v.section(v.db.Tables["likes"].Space, keys.SectionLinks), v.entries(keys.SpaceRange(v.db.Tables["kinds"].ViewSpace)))
	for _, ix := range v.db.Tables["doc"].Indexes {
		derived = append(derived, v.entries(keys.SpaceRange(ix.Space))...)
	}
	section := func(i int) []byte { return derived[i].Key[:derived[i].Key[0]+1] }
	for i, e := range derived {
		if i > 0 && i+1 < len(derived) && bytes.Equal(section(i-1), section(i+1)) {
			continue // The first and the last key stand for their section.
		}
		v.set(e.Key, nil)
		if problems(t, store) == nil {
			t.Errorf("the loss of %q goes unnoticed", e.Key)
		}
		v.repair()
	}
}

func TestScriptsLeaveSoundStores(t *testing.T) {
	for _, name := range []string{"corners", "graph", "indexes", "permissions", "search", "views", "writes"} {
		script, err := os.ReadFile("../testdata/" + name + ".surql")
		must(t, err)
		if found := problems(t, stoppedStore(t, string(script))); found != nil {
			t.Errorf("%s: %q", name, found)
		}
	}
}

func TestWideDamageIsListedInPart(t *testing.T) {
	store := stoppedStore(t, "DEFINE INDEX plain ON doc FIELDS n; CREATE |doc:200| SET n = 1")
	v := newVandal(t, store)
	for _, e := range v.entries(keys.SpaceRange(v.index("plain"))) {
		v.set(e.Key, nil)
	}
	if found := problems(t, store); len(found) != 20 {
		t.Errorf("got %d problems, want 20", len(found))
	}
}

func TestCheckDoesNoPendingWork(t *testing.T) {
	store := stoppedStore(t, sample)
	v := newVandal(t, store)
	must(t, store.Update(t.Context(), func(tx kv.Txn) error {
		definitions, building := catalog.NewCache().Open(tx), *v.db.Tables["doc"].Index("plain")
		building.Building = true
		return definitions.UpdateIndex("test", "test", "doc", building)
	}))
	v.set(v.section(v.index("plain"), 'w')[0].Key, nil) // The build has yet to come to it.
	before, err := store.Snapshot()
	must(t, err)
	defer before.Cancel()
	if found := problems(t, store); found != nil {
		t.Errorf("an unfinished index has problems: %q", found)
	}
	after, err := store.Snapshot()
	must(t, err)
	defer after.Cancel()
	if after.Seq() != before.Seq() {
		t.Errorf("the check made %d commits", after.Seq()-before.Seq())
	}
}
