package schema

import (
	"testing"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// everything defines one thing or more of each kind in a database.
const everything = `
	DEFINE USER ann ON DB PASSHASH 'h' ROLES OWNER, EDITOR DURATION FOR SESSION 1d COMMENT 'c';
	DEFINE ACCESS keys ON DB TYPE BEARER FOR RECORD DURATION FOR GRANT NONE;
	DEFINE ACCESS members ON DB TYPE RECORD SIGNUP (CREATE member) WITH REFRESH;
	DEFINE ACCESS remote ON DB TYPE JWT URL 'http://127.0.0.1/keys';
	DEFINE ACCESS signed ON DB TYPE JWT ALGORITHM RS256 KEY 'public' WITH ISSUER KEY 'private' AUTHENTICATE { 1 };
	DEFINE ANALYZER words TOKENIZERS blank, class FILTERS lowercase, ngram(1,3);
	DEFINE API '/item/:id' FOR any MIDDLEWARE api::timeout(1s) THEN { 1 } FOR get, put PERMISSIONS NONE THEN { 2 };
	DEFINE BUCKET files BACKEND 'memory' READONLY;
	DEFINE CONFIG API PERMISSIONS NONE;
	DEFINE CONFIG GRAPHQL TABLES INCLUDE item FUNCTIONS AUTO DEPTH 4;
	DEFINE FUNCTION fn::a::b($n: option<int>) -> int { 1 } PERMISSIONS WHERE $auth;
	DEFINE PARAM $limits VALUE { low: -1, names: ['a'] };
	DEFINE PARAM $pattern VALUE /a+/;
	DEFINE SEQUENCE serial START -5 TIMEOUT 5s;
	DEFINE TABLE item SCHEMAFULL CHANGEFEED 1d PERMISSIONS FOR select WHERE open;
	DEFINE TABLE likes TYPE RELATION IN a | b OUT c ENFORCED;
	DEFINE TABLE totals AS SELECT count() FROM item GROUP ALL;
	DEFINE FIELD owner ON item TYPE record REFERENCE ON DELETE THEN { 1 } PERMISSIONS FOR update NONE;
	DEFINE FIELD tags ON item TYPE array<object> FLEXIBLE DEFAULT [] READONLY VALUE $value ASSERT true;
	DEFINE EVENT log ON item ASYNC WHEN $after THEN (CREATE log), { 1 };
	DEFINE INDEX by_owner ON item FIELDS owner, tags;
	DEFINE INDEX text ON item FIELDS tags FULLTEXT ANALYZER words;
	DEFINE INDEX total ON item COUNT;
`

func TestStructure(t *testing.T) {
	const (
		hidden = `{ issuer: { alg: 'HS512', key: '[REDACTED]' }, verify: { alg: 'HS512', key: '[REDACTED]' } }`
		closed = `permissions: { create: false, delete: false, select: false, update: false }`
		open   = `permissions: { create: true, select: true, update: true }`
		totals = `{ id: 2, name: 'totals', drop: false, schemafull: false, kind: { kind: 'ANY' }, ` + closed + `,
			view: 'AS SELECT count() FROM item GROUP ALL' }`
	)
	e := newEnv(t, everything+"DEFINE CONFIG DEFAULT NAMESPACE n; ALTER SYSTEM QUERY_TIMEOUT 5s")
	for _, c := range []struct{ of, part, want string }{
		{"ROOT", "namespaces", `[{ id: 0, name: 'n' }]`},
		{"ROOT", "defaults", `{ namespace: 'n' }`},
		{"ROOT", "config", `{ QUERY_TIMEOUT: 5s }`},
		{"NS", "databases", `[{ id: 0, name: 'd' }]`},
		{"USER ann", "duration", `{ session: 1d, token: 1h }`},
		{"DB", "users", `[{ name: 'ann', hash: 'h', roles: ['OWNER', 'EDITOR'], duration: { session: 1d, token: 1h }, comment: 'c' }]`},
		{"DB", "accesses", `[
			{ name: 'keys', duration: { grant: NONE, session: NONE, token: 1h }, kind: { kind: 'BEARER', subject: 'RECORD', jwt: ` + hidden + ` } },
			{ name: 'members', duration: { grant: 30d, session: NONE, token: 1h },
				kind: { kind: 'RECORD', refresh: true, signup: 'CREATE member', jwt: ` + hidden + ` } },
			{ name: 'remote', duration: { session: NONE }, kind: { kind: 'JWT', jwt: { verify: { url: 'http://127.0.0.1/keys' } } } },
			{ name: 'signed', authenticate: '{ 1 }', duration: { session: NONE, token: 1h },
				kind: { kind: 'JWT', jwt: { issuer: { alg: 'RS256', key: '[REDACTED]' }, verify: { alg: 'RS256', key: 'public' } } } }]`},
		{"DB", "analyzers", `[{ name: 'words', tokenizers: ['BLANK', 'CLASS'], filters: ['LOWERCASE', 'NGRAM(1,3)'] }]`},
		{"DB", "apis", `[{ path: '/item/:id', fallback: '{ 1 }', config: { middleware: { "api::timeout": ['1s'] }, permissions: true },
			actions: [{ action: '{ 2 }', config: { permissions: false }, methods: ['get', 'put'] }] }]`},
		{"DB", "buckets", `[{ name: 'files', backend: 'memory', readonly: true, permissions: true }]`},
		{"DB", "functions", `[{ name: 'a::b', args: [['n', 'none | int']], block: '{ 1 }', returns: 'int', permissions: '$auth' }]`},
		{"DB", "params", `[{ name: 'limits', value: "{ low: -1, names: ['a'] }", permissions: true }, { name: 'pattern', value: '/a+/', permissions: true }]`},
		{"DB", "sequences", `[{ name: 'serial', batch: '1000', start: '-5', timeout: 5s }]`},
		{"DB", "tables", `[
			{ id: 0, name: 'item', drop: false, schemafull: true, kind: { kind: 'NORMAL' }, changefeed: { expiry: 1d, original: false },
				permissions: { create: false, delete: false, select: 'open', update: false } },
			{ id: 1, name: 'likes', drop: false, schemafull: false, ` + closed + `,
				kind: { kind: 'RELATION', in: ['a', 'b'], out: ['c'], enforced: true } }, ` + totals + `]`},
		{"TABLE item", "tables", `[` + totals + `]`},
		{"TABLE item", "fields", `[
			{ name: 'owner', table: 'item', kind: 'record', readonly: false, reference: { on_delete: 'THEN { 1 }' },
				permissions: { create: true, select: true, update: false } },
			{ name: 'tags', table: 'item', kind: 'array<object>', flexible: true, readonly: true, default: '[]', default_always: false,
				value: '$value', assert: 'true', ` + open + ` },
			{ name: 'tags.*', table: 'item', kind: 'object', readonly: false, ` + open + ` }]`},
		{"TABLE item", "indexes", `[
			{ name: 'by_owner', table: 'item', cols: ['owner', 'tags'], index: '' },
			{ name: 'text', table: 'item', cols: ['tags'], index: 'FULLTEXT ANALYZER words BM25(1.2,0.75)' },
			{ name: 'total', table: 'item', cols: [], index: 'COUNT' }]`},
		{"TABLE missing", "fields", `[]`},
	} {
		got := e.exec("INFO FOR " + c.of + " STRUCTURE").Get(c.part)
		if want := must(syntax.ParseValue(c.want)); !value.Identical(got, want) {
			t.Errorf("the %s of %s are\n%s\nwant\n%s", c.part, c.of, got, want)
		}
	}
	// These hold table names, which have no literal.
	for got, want := range map[string]string{
		e.exec("INFO FOR TABLE item STRUCTURE").Get("events").String(): `[{ async: true, maxdepth: 3, name: 'log', retry: 1, then: ['CREATE log', '{ 1 }'], what: item, when: '$after' }]`,
		e.exec("INFO FOR DB STRUCTURE").Get("configs").String():        `[{ api: { permissions: false } }, { graphql: { depth_limit: 4, functions: 'AUTO', tables: { include: [item] } } }]`,
	} {
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestLiveStructure(t *testing.T) {
	id := must(value.ParseUUID("018f3c5e-0000-7000-8000-000000000000"))
	live := value.Field{Name: id.RawString(), Value: value.String("LIVE SELECT a, b FROM t WHERE a > 1 FETCH b")}
	want := must(syntax.ParseValue("{ cond: 'a > 1', fetch: ['b'], fields: 'a, b', what: 't' }")).With("id", id).With("node", thisNode)
	if got := showLive(live).structure().value(); !value.Identical(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestColdCatalogEqualsWarm(t *testing.T) {
	e := newEnv(t, everything+`DEFINE USER root ON ROOT PASSHASH 'h'; DEFINE ACCESS a ON NS TYPE BEARER FOR USER;
		DEFINE DATABASE OVERWRITE d STRICT CHANGEFEED 1h; DEFINE NAMESPACE OVERWRITE n COMMENT 'c';
		ALTER SYSTEM QUERY_TIMEOUT 1s; DEFINE FIELD a ON likes; REMOVE TABLE likes; DEFINE TABLE likes`)
	describe := func() (text string) {
		for _, of := range []string{"ROOT", "NS", "DB", "TABLE item", "TABLE likes"} {
			text += e.exec("INFO FOR "+of).Without("system").String() + e.exec("INFO FOR "+of+" STRUCTURE").Without("system").String()
		}
		return text + e.database().Users["ann"].SigningKey + e.export(ExportOptions{})
	}
	warm := describe()
	e.cache = catalog.NewCache()
	if cold := describe(); cold != warm || !e.database().Strict {
		t.Errorf("loaded anew, the catalog is\n%s\nwant\n%s", cold, warm)
	}
}
