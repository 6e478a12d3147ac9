DEFINE TABLE room SCHEMAFULL;
DEFINE FIELD name ON room TYPE string;
DEFINE FIELD seats ON room TYPE int DEFAULT 0 ASSERT $value >= 0;
DEFINE FIELD owner ON room TYPE option<string> READONLY;
DEFINE FIELD gear ON room TYPE option<array<object>>;
DEFINE FIELD gear.*.kind ON room TYPE string DEFAULT 'chair';
CREATE ONLY room:1 SET name = 'hall', owner = 'ann', gear = [{}, { kind: 'desk' }];
--> { gear: [{ kind: 'chair' }, { kind: 'desk' }], id: room:1, name: 'hall', owner: 'ann', seats: 0 }

-- A refused write changes nothing, also for the rows before the bad one.
CREATE room:1 SET name = 'twin';
--> error: already exists
INSERT INTO room [{ id: 2, name: 'good' }, { id: 3, name: 3 }];
--> error: wrong type for the field `name` of room:3
UPDATE room SET seats = -1;
--> error: does not meet its ASSERT
UPDATE room SET colour = 'red';
--> error: has no field 'colour'
UPDATE room SET gear[0].legs = 4;
--> error: has no field 'gear.legs'
UPDATE room SET owner = 'bo';
--> error: read-only
UPDATE room:1 SET id = room:2;
--> error: cannot be changed
SELECT id, name, seats FROM room;
--> [{ id: room:1, name: 'hall', seats: 0 }]

-- The operands of SET see the row as it was.
CREATE pair:1 SET a = 1, b = 2;
UPDATE ONLY pair:1 SET a = b, b = a;
--> { a: 2, b: 1, id: pair:1 }

-- A write that an operand makes to the same record is kept.
UPDATE ONLY pair:1 SET a = (UPDATE ONLY pair:1 SET c = 9).c;
--> { a: 9, b: 1, c: 9, id: pair:1 }

-- A subquery in WHERE is evaluated before any row changes.
INSERT INTO level [{ id: 1, n: 1 }, { id: 2, n: 2 }, { id: 3, n: 3 }];
UPDATE level SET n += 1 WHERE n = math::min(SELECT VALUE n FROM level) RETURN VALUE id;
--> [level:1]

CREATE doc:1 SET items = [{ n: 1 }, { n: 2 }, { n: 3 }], gone = NONE;
UPDATE ONLY doc:1 SET items[WHERE n > 1][0].first = true, items[$].last = true;
--> { id: doc:1, items: [{ n: 1 }, { first: true, n: 2 }, { last: true, n: 3 }] }
UPDATE ONLY doc:1 UNSET items[WHERE n > 1];
--> { id: doc:1, items: [{ n: 1 }] }

-- A failure inside a transaction takes all of it back.
BEGIN; CREATE doc:2; THROW 'stop'; COMMIT;
--> error: stop
BEGIN; CREATE doc:3;
--> error: no COMMIT
SELECT VALUE id FROM doc;
--> [doc:1]

-- An event runs in the writer's transaction.
DEFINE EVENT guard ON doc WHEN $event = 'DELETE' THEN { CREATE trace:1; THROW 'kept' };
DELETE doc;
--> error: kept
[doc:1.id, trace:1.id];
--> [doc:1, NONE]

-- INSERT IGNORE takes back what the events of a refused row wrote.
DEFINE INDEX one_code ON ticket FIELDS code UNIQUE;
DEFINE EVENT count ON ticket THEN (UPSERT tally:1 SET n += 1);
INSERT IGNORE INTO ticket [{ code: 1 }, { code: 1 }, { code: 2 }];
tally:1.n;
--> 2

DEFINE TABLE note CHANGEFEED 1h INCLUDE ORIGINAL;
CREATE note:1 SET n = 1; UPDATE note:1 SET n = 2; DELETE note:1;
SHOW CHANGES FOR TABLE note SINCE d'2999-01-01';
--> []

-- IF EXISTS covers what would hold the definition, too.
USE NS gone DB gone; REMOVE NAMESPACE gone;
REMOVE DATABASE IF EXISTS gone; REMOVE USER IF EXISTS nobody ON NAMESPACE; REMOVE TABLE IF EXISTS nothing;
--> NONE

-- A printed id reads back, whatever its table is called.
['1a', '1', 'select', 'none', 'true', 'a-b'].all(|$table| <record> <string> type::record($table, 0) = type::record($table, 0));
--> true

-- Columns that only name fields are copied from the stored row, and act as any others.
CREATE shelf:1 SET b = [1, { c: 2 }], d = 'x', zz = 1;
SELECT zz, a, b, b, c, zzz FROM ONLY shelf:1;
--> { a: NONE, b: [1, { c: 2 }], c: NONE, zz: 1, zzz: NONE }
CREATE ONLY shelf:2 CONTENT (SELECT a, d FROM ONLY shelf:1);
--> { d: 'x', id: shelf:2 }

-- A field's clause that writes its own record would lose that write.
CREATE loop:1;
DEFINE FIELD echo ON loop VALUE IF $value = 'outer' { UPDATE loop:1 SET inner = true; 'done' };
UPDATE loop:1 SET echo = 'outer';
--> error: while that record was being written

-- A field's clause sees the fields before it as their own clauses left them.
DEFINE FIELD a ON chain DEFAULT 1;
DEFINE FIELD b ON chain VALUE NONE;
DEFINE FIELD c ON chain VALUE [a, b, e];
DEFINE FIELD d ON chain DEFAULT { n: 1 };
DEFINE FIELD d.n ON chain VALUE $value + 1;
DEFINE FIELD e ON chain VALUE $value * 2;
DEFINE FIELD f ON chain VALUE type::field('e');
DEFINE FIELD g ON chain DEFAULT 7;
CREATE ONLY chain:1 SET b = 'dropped', e = 5;
--> { a: 1, c: [1, NONE, 5], d: { n: 2 }, e: 10, f: 10, g: 7, id: chain:1 }

-- Each record of a list is changed as the ones before it left it.
INSERT INTO step [{ id: 1, n: 0 }, { id: 2, n: 0 }, { id: 3, n: 0 }, { id: 4, n: 0 }];
DEFINE EVENT next ON step WHEN $event = 'UPDATE' AND $after.id = step:1 THEN { UPDATE step:2 SET n += 10; DELETE step:3 };
UPDATE [step:1, step:2, step:3, step:2, step:9, step:4] SET n += 1 RETURN VALUE n;
--> [1, 11, 12, 1]
DELETE [step:4, step:2, step:4, step:1, step:9] RETURN VALUE $before.n;
--> [1, 12, 1]

-- A field that a condition tests twice is each row's own, also inside a path or a subquery.
INSERT INTO twice [{ id: 1, n: 1, parts: [{ n: 5 }] }, { id: 2, n: 2, parts: [{ n: 2 }] }, { id: 3, parts: [] }];
SELECT VALUE id FROM twice WHERE n >= 1 AND n <= 2 AND parts[WHERE n = 5] AND n = 1;
--> [twice:1]
SELECT VALUE id FROM twice WHERE (n = 2 OR n = NONE) AND (SELECT id FROM twice WHERE id != $parent.id AND id != twice:3).len() = 1;
--> [twice:2]
