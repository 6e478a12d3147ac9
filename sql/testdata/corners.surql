-- An UPSERT whose WHERE fails leaves the holder of its unique values alone.
DEFINE INDEX email ON account FIELDS email UNIQUE;
CREATE account:1 SET email = 'a', version = 2;
UPSERT account SET email = 'a', version = 1 WHERE version = 0;
--> []
account:1.version;
--> 2

-- An index in a place reads the row.
CREATE tally:1 SET kind = 'b', at = 1, counts = {a: 1}, list = [0, 0];
UPDATE ONLY tally:1 SET counts[kind] += 1, list[at] = 5 RETURN counts, list;
--> { counts: { a: 1, b: 1 }, list: [0, 5] }
UPDATE ONLY tally:1 SET counts.* += 1 RETURN VALUE counts;
--> { a: 2, b: 2 }
SELECT counts OMIT counts.* FROM ONLY tally:1;
--> { counts: {} }

-- An event's $input has the outcome of +=.
DEFINE EVENT noted ON tally THEN (UPSERT note:1 SET at = $input.at);
UPDATE tally:1 SET at += 1;
note:1.at;
--> 2

-- The default of a nested field does not replace the value around it.
DEFINE FIELD size.unit ON box DEFAULT 'cm';
CREATE box:1 SET size = 5;
--> error: cannot be set inside a value of type int
CREATE ONLY box:1;
--> { id: box:1, size: { unit: 'cm' } }

-- In a schemafull table, a field without a type does not admit undefined fields.
DEFINE TABLE form SCHEMAFULL;
DEFINE FIELD loose ON form;
CREATE form:1 SET loose = {a: 1};
--> error: has no field 'loose.a'

-- A reference that an earlier ON DELETE took away has no effect.
DEFINE FIELD owner ON a_lease TYPE record REFERENCE ON DELETE THEN { UPDATE pet SET owner = owner:2 };
DEFINE FIELD owner ON pet TYPE record REFERENCE ON DELETE CASCADE;
CREATE owner:1, owner:2; CREATE a_lease:1, pet:1 SET owner = owner:1;
DELETE owner:1;
SELECT * FROM pet;
--> [{ id: pet:1, owner: owner:2 }]
DEFINE FIELD owner ON once TYPE record REFERENCE ON DELETE THEN { REMOVE FIELD owner ON once };
CREATE owner:3; CREATE once:1, once:2 SET owner = owner:3;
DELETE owner:3;
--> []

-- A recursion goes from record to record.
CREATE node:1 SET next = node:2, name = 'one'; CREATE node:2 SET next = 5;
node:1.{..}.next;
--> error: must lead to record ids
node:1.{..}.{ name, next: next.@ };
--> error: must lead to record ids
node:1.{1}.next;
--> node:2

-- Long lists are sorted for IN and its kin, with the same answers.
LET $evens = (0..200).to_array().map(|$n| $n * 2).reverse().concat(['x', /^y/]);
LET $probes = (0..100).to_array().concat([4f, 6dec, 'x', 'yes', 'no', /x/, NONE]);
[(SELECT * FROM $probes WHERE $this IN $evens).len(), $probes.filter(|$p| $p NOT IN $evens).len(),
 $evens CONTAINSALL $evens.concat([2f, 'yes']), $evens CONTAINSALL $probes, $evens.map(|$e| [$e]) ANYINSIDE $probes];
--> [55, 52, true, false, false]

-- ALTER FIELD allows nothing that its PERMISSIONS leave out.
DEFINE FIELD pin ON card;
ALTER FIELD pin ON card PERMISSIONS FOR select WHERE $auth = id;
(INFO FOR TABLE card STRUCTURE).fields[0].permissions;
--> { create: false, select: '$auth = id', update: false }

-- Ids that are equal and yet two records sort as their table has them, with or without a sort.
CREATE spelled:[1] SET n = 2 RETURN NONE; CREATE spelled:[1f] SET n = 1 RETURN NONE; CREATE spelled:[1dec] SET n = 3 RETURN NONE;
[(SELECT * FROM spelled ORDER BY id DESC, n).n, (SELECT * FROM (SELECT * FROM spelled) ORDER BY id DESC, n).n, (SELECT * FROM (SELECT * FROM spelled) ORDER BY id DESC, n LIMIT 2).n];
--> [[3, 1, 2], [3, 1, 2], [3, 1]]
UPDATE spelled SET a = 0 RETURN NONE; DEFINE INDEX a_id ON spelled FIELDS a, id; DEFINE INDEX id_n ON spelled FIELDS id, n;
[(SELECT * FROM spelled WITH INDEX a_id ORDER BY a DESC, id DESC LIMIT 3).n, (SELECT * FROM spelled WITH INDEX id_n ORDER BY id, n LIMIT 3).n, (SELECT * FROM spelled WITH INDEX id_n WHERE id = spelled:[1] ORDER BY id DESC LIMIT 3).n];
--> [[3, 1, 2], [2, 1, 3], [3, 1, 2]]
