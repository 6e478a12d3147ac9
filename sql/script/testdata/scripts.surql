-- Values go in and come back.
function(NONE, NULL, 1, 1.5, 9223372036854775807, 'é', b"00FF", d'2020-01-01T00:00:00.5Z', { __proto__: [1] }) { return [...arguments] }
--> [NONE, NULL, 1, 1.5f, 9223372036854775807, 'é', b"00FF", d'2020-01-01T00:00:00.500Z', { __proto__: [1] }]
function(a:[1], 1h, u'00000000-0000-0000-0000-000000000001', f"b:/a", 1..2) { return [...arguments] }
--> [a:[1], 1h, u'00000000-0000-0000-0000-000000000001', f"b:/a", 1..2]
function(a:b, 90m, (1, 2)) { const [id, time, point] = arguments; return [id.tb, id.id, `${id}`, id instanceof Record, time.value, point.type] }
--> ['a', 'b', 'a:b', true, '1h30m', 'Point']
function() { return [new Record('a', 1), new Duration('1w'), new Record('a', 1).is(new Record('a', 1)), () => 1, new Uint8Array([1, 2]).subarray(1)] }
--> [a:1, 1w, true, NONE, b"02"]
function() { return new Uuid('x') }
--> error: uuid
SELECT VALUE function() { return this.n * 2 } FROM [{ n: 1 }, { n: 2 }]
--> [2, 4]

-- The database.
LET $user = { name: 'Ada' };
function() {
	const query = new surrealdb.Query('CREATE ONLY $id SET name = $name', { id: new Record('person', 1) });
	query.bind('name', await surrealdb.value('$user.name'));
	await surrealdb.query(query);
	return [await surrealdb.query('SELECT VALUE name FROM person'), surrealdb.functions.string.html.encode('<')];
}
--> [['Ada'], '&lt;']
function() { surrealdb.query('CREATE person:2') }; record::exists(person:2)
--> true
function() { try { await surrealdb.query('THROW "no"') } catch (e) { return e.message.includes('no') } }
--> true
function() { return surrealdb.functions.fn.mine() }
--> error: there is no built-in function fn::mine
function() { globalThis.left = 1 }; function() { return typeof left }
--> 'undefined'

-- Failures and limits.
function() { throw new RangeError('far') }
--> error: RangeError: far
function() { throw Object.create(null) }
--> error: no text
function() { return 1 + }
--> error: not valid
function() { const f = () => f(); f() }
--> error: nest more than
function() { await new Promise(() => {}) }
--> error: nothing will settle
function() { const a = []; a.push(a, a); return a }
--> error: nests more than
function() { return new Array(4e9) }
--> error: more than 4194304 values
function() { return new Date(NaN) }
--> error: not a valid datetime
