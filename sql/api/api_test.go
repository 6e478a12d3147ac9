package api_test

import (
	"testing"

	"github.com/varodb/varo/sql/sqltest"
)

func run(t *testing.T, script string) {
	t.Helper()
	sqltest.RunScript(t, sqltest.Open(t, "memory"), script, func(line int, got, want string) {
		t.Errorf("line %d of the script:\n got %s\nwant %s", line, got, want)
	})
}

func TestTheClosestPatternAnswers(t *testing.T) {
	run(t, `
DEFINE API '/a' FOR get THEN { { body: 'bare' } };
DEFINE API '/a/new' FOR get THEN { { body: 'text' } };
DEFINE API '/a/:n<int>' FOR get THEN { { body: $request.params } };
DEFINE API '/a/:name' FOR get THEN { { body: $request.params } };
DEFINE API '/a/*rest' FOR get THEN { { body: $request.params } };
DEFINE API '/b/*rest' FOR get THEN { { body: $request.params } };
['/a', '/a/new/', '/a/7', '/a/x; DELETE t', '/a/new/y', '/b'].map(|$path| api::invoke($path).body);
--> ['bare', 'text', { n: 7 }, { name: 'x; DELETE t' }, { rest: ['new', 'y'] }, { rest: [] }]
[api::invoke('/').status, api::invoke('/c').status, api::invoke('/a', { method: 'post' }).status];
--> [404, 404, 404]
`)
}

func TestAHandlerSeesTheRequestAndShapesTheResponse(t *testing.T) {
	run(t, `
DEFINE API '/echo'
	FOR any THEN { { status: 405 } }
	FOR put, post THEN { { status: 201, headers: { 'X-Seen': $request.headers['x-sent'] }, body: $request.{ method, query, body } } };
LET $r = api::invoke('/echo', { method: 'POST', headers: { 'X-Sent': 'yes' }, query: { q: '1' }, body: [1] });
[$r.status, $r.headers['x-seen'], $r.body, $r.headers['x-surreal-request-id'] = $r.request_id];
--> [201, 'yes', { body: [1], method: 'post', query: { q: '1' } }, true]
api::invoke('/echo').status;
--> 405
`)
}

func TestMiddlewareRunsFromTheWidestToTheNarrowest(t *testing.T) {
	run(t, `
DEFINE FUNCTION fn::mark($request: object, $next: function, $mark: string) {
	$next($request + { context: { trail: ($request.context.trail ?? '') + $mark } })
};
DEFINE FUNCTION fn::stop($request: object, $next: function) { { status: 429 } };
DEFINE CONFIG API MIDDLEWARE fn::mark('a');
DEFINE API '/trail' FOR any MIDDLEWARE fn::mark('b')
	FOR get MIDDLEWARE fn::mark('c'), fn::mark('d') THEN { { body: $request.context.trail } }
	FOR post MIDDLEWARE fn::stop() THEN { CREATE reached; {} };
api::invoke('/trail').body;
--> 'abcd'
[api::invoke('/trail', { method: 'post' }).status, (INFO FOR DATABASE).tables];
--> [429, {}]
`)
}

func TestAFailedRequestChangesNothingAndTellsOnlyWhatWasThrown(t *testing.T) {
	run(t, `
DEFINE TABLE log; DEFINE FIELD n ON log TYPE option<int>;
DEFINE API '/thrown' FOR get THEN { CREATE log; THROW 'for the caller' };
DEFINE API '/broken' FOR get THEN { CREATE log; CREATE log SET n = 'private' };
DEFINE API '/shapeless' FOR get THEN { CREATE log; 'private' };
DEFINE API '/endless' FOR get THEN { api::invoke('/endless') };
['/thrown', '/broken', '/shapeless', '/endless'].map(|$path| api::invoke($path).status);
--> [500, 500, 500, 500]
[api::invoke('/thrown').body, api::invoke('/broken').body, 'private' IN api::invoke('/shapeless').body, SELECT * FROM log];
--> ['An error occurred: for the caller', NONE, false, []]
`)
}

func TestEachPermissionMustAgreeAndTheHandlerNeedsNone(t *testing.T) {
	run(t, `
DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN (type::record('user', $name));
DEFINE PARAM $limit VALUE 1;
CREATE vault:1, vault:2;
DEFINE CONFIG API PERMISSIONS WHERE $auth != user:banned;
DEFINE API '/vault' FOR any PERMISSIONS WHERE $auth != user:bo
	FOR get THEN { { body: [$auth, SELECT VALUE id FROM vault LIMIT $limit] } }
	FOR delete PERMISSIONS NONE THEN { DELETE vault; {} }
	FOR put THEN { DEFINE USER intruder ON DATABASE ROLES OWNER; {} };
--! signin { ns: 'test', db: 'test', ac: 'account', name: 'ada' }
LET $limit = 2;
[api::invoke('/vault').body, SELECT * FROM vault];
--> [[user:ada, [vault:1]], []]
['delete', 'put'].map(|$method| api::invoke('/vault', { method: $method }).status);
--> [403, 500]
--! signin { ns: 'test', db: 'test', ac: 'account', name: 'bo' }
api::invoke('/vault').status;
--> 403
--! signin { ns: 'test', db: 'test', ac: 'account', name: 'banned' }
api::invoke('/vault').status;
--> 403
--! root
[count(SELECT * FROM vault), (INFO FOR DATABASE).users];
--> [2, {}]
`)
}

func TestACallersCodeDoesNotBorrowTheHandlersRights(t *testing.T) {
	run(t, `
DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN (user:ada);
CREATE vault:1 SET secret = 'private';
DEFINE API '/apply' FOR post THEN { { body: [1].map($request.body) } };
--! signin { ns: 'test', db: 'test', ac: 'account' }
'private' IN <string> api::invoke('/apply', { method: 'post', body: |$n| vault:1.secret });
--> false
`)
}
