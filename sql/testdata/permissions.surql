DEFINE ACCESS member ON DATABASE TYPE RECORD SIGNIN (IF $invite = $expected { type::record('user', $name) });
DEFINE PARAM $expected VALUE 'open sesame' PERMISSIONS NONE;
DEFINE PARAM $everyone VALUE false;
DEFINE TABLE note PERMISSIONS FOR select WHERE author = $auth OR $everyone FOR create, update, delete WHERE author = $auth;
DEFINE FIELD pin ON note PERMISSIONS FOR select NONE;
DEFINE FIELD flags ON note TYPE option<object>;
DEFINE FIELD flags.banned ON note PERMISSIONS FOR create, update NONE;
DEFINE INDEX by_pin ON note FIELDS pin UNIQUE;
DEFINE TABLE vault;
DEFINE FUNCTION fn::private() { 1 } PERMISSIONS NONE;
DEFINE API '/echo' FOR get THEN { { body: $request.body.trim() } };
CREATE note:1 SET author = user:ann, pin = 1111, flags = { banned: true };
CREATE note:2 SET author = user:bo, pin = 2222;
CREATE vault:1 SET gold = 5;
--! signin { ns: 'test', db: 'test', ac: 'member', name: 'ann', invite: 'open sesame' }
SELECT * OMIT flags FROM note;
--> [{ author: user:ann, id: note:1 }]

-- A hidden field cannot be found out through an index, a sort, a patch or an error.
SELECT VALUE id FROM note WHERE pin = 1111;
--> []
SELECT count() FROM note WHERE pin > 0 GROUP ALL;
--> [{ count: 0 }]
UPDATE note:1 SET seen = pin RETURN VALUE seen;
--> [NONE]
UPDATE note:1 PATCH [{ op: 'copy', from: '/pin', path: '/seen' }];
--> error: needs permission to select the whole record
CREATE note:3 SET author = $auth, pin = 2222;
--> error: already contains that value
[note:2.*, vault:1.gold, record::exists(note:2)];
--> [NONE, NONE, false]

-- A caller's variable does not stand in for a defined parameter.
LET $everyone = true;
SELECT VALUE id FROM note;
--> [note:1]
$expected;
--> error: may not use the parameter
fn::private();
--> error: may not use the function

-- A closure keeps its maker's rights inside an API handler.
api::invoke('/echo', { body: { trim: || vault:1.gold } }).body;
--> NONE

-- Writes that are not permitted do nothing.
[(UPDATE note:2 SET author = $auth), (DELETE note:2 RETURN BEFORE), (CREATE note:4 SET author = user:bo), (UPDATE note:1 SET author = user:bo), (CREATE fresh:1)];
--> [[], [], [], [], []]

-- A guarded field survives the removal of the object around it.
UPDATE note:1 SET flags = NONE RETURN VALUE flags;
--> [{ banned: true }]

DEFINE TABLE mine;
--> error: permissions
OPTION IMPORT;
--> error: permissions
USE DB other; SELECT * FROM note;
--> error: may not use the database
--! root
[(SELECT VALUE author FROM note), (INFO FOR DB).tables.keys(), (INFO FOR NS).databases.keys()];
--> [[user:ann, user:bo], ['note', 'vault'], ['test']]
