-- An index narrows the candidates and never changes an answer.
DEFINE INDEX by_route ON trip FIELDS origin, target;
DEFINE INDEX by_fare ON trip FIELDS fare;
INSERT INTO trip [
	{ id: 1, origin: 'oslo', target: 'rome', fare: 80, paid: true },
	{ id: 2, origin: 'oslo', target: 'rome', fare: 310, paid: false },
	{ id: 3, origin: 'oslo', target: 'rome', fare: 45, paid: false },
	{ id: 4, origin: 'riga', fare: 80f, paid: true },
	{ id: 5, origin: 'bern', target: 'oslo', fare: 80.0dec, paid: false },
];

-- Rows found through a compound index are sorted before LIMIT applies.
SELECT VALUE fare FROM trip WHERE origin = 'oslo' AND target = 'rome' ORDER BY fare DESC LIMIT 1;
--> [310]

-- A count applies the part of the condition that the index does not answer.
SELECT count() FROM trip WHERE origin = 'oslo' AND paid GROUP ALL;
--> [{ count: 1 }]

-- LIMIT and START count only the rows that pass, also when an index gives the order.
(SELECT * FROM trip WHERE !paid ORDER BY fare LIMIT 2 START 1).id;
--> [trip:5, trip:2]

-- Numbers are equal by value, whatever their type. Ties come in the order of their ids.
SELECT VALUE id FROM trip WHERE fare = 80;
--> [trip:1, trip:4, trip:5]
(SELECT * FROM trip WHERE fare > 45 AND fare <= 80f ORDER BY fare DESC LIMIT 2).id;
--> [trip:1, trip:4]

-- A lookup on a prefix finds rows that lack the later columns.
DEFINE INDEX one_seat ON seat FIELDS car, number UNIQUE;
INSERT INTO seat [{ id: 1, car: 'a' }, { id: 2, car: 'a', number: 7 }, { id: 3, car: 'b', number: 7 }, { id: 4, car: 'c', number: 7 }];
SELECT VALUE id FROM seat WHERE car = 'a' ORDER BY id;
--> [seat:1, seat:2]

-- UPDATE and DELETE reach every row of an IN list.
UPDATE seat SET taken = true WHERE car IN ['c', 'b'] RETURN VALUE id;
--> [seat:3, seat:4]
DELETE seat WHERE car IN ['a', 'c'];
SELECT VALUE id FROM seat;
--> [seat:3]

-- A row that an update moves ahead in the index is not met again.
DEFINE INDEX by_n ON step FIELDS n;
INSERT INTO step [{ id: 1, n: 1 }, { id: 2, n: 2 }];
UPDATE step SET n += 1 WHERE n IN [1, 2, 3] RETURN VALUE n;
--> [2, 3]

-- A whole array equals only that array.
DEFINE INDEX by_stops ON line FIELDS stops;
INSERT INTO line [{ id: 1, stops: ['x', 'y'] }, { id: 2, stops: ['x'] }];
SELECT VALUE id FROM line WHERE stops = ['x', 'y'];
--> [line:1]
SELECT VALUE id FROM line WHERE stops CONTAINS 'x';
--> [line:1, line:2]

-- A computed field has its value on a row that an index found.
DEFINE FIELD with_tax ON trip COMPUTED fare * 2;
SELECT VALUE with_tax FROM trip WHERE origin = 'oslo' AND with_tax < 100;
--> [90]

-- A conditional count follows a row out of its condition.
DEFINE INDEX unpaid ON trip COUNT WHERE paid = false;
UPDATE trip:2 SET paid = true;
SELECT count() FROM trip WHERE paid = false GROUP ALL;
--> [{ count: 2 }]

-- Order and limit hold inside a function.
DEFINE FUNCTION fn::dearest($take: int) { SELECT VALUE fare FROM trip WHERE origin = 'oslo' ORDER BY fare DESC LIMIT $take };
fn::dearest(2);
--> [310, 80]

-- An index on a linked field follows the linked record.
DEFINE INDEX by_owner ON bag FIELDS owner.name;
CREATE guest:1 SET name = 'ann'; CREATE bag:1 SET owner = guest:1; UPDATE guest:1 SET name = 'bo';
SELECT VALUE id FROM bag WHERE owner.name = 'bo';
--> [bag:1]

-- A failed write leaves no entry.
CREATE seat:8 SET car = 'b', number = 7;
--> error: already contains
CREATE seat:9 SET car = 'z', number = 1 RETURN VALUE id;
--> [seat:9]

-- A plain DEFINE INDEX on a large table answers once it is whole, or leaves nothing.
FOR $n IN 0..2500 { CREATE type::record('big', $n) SET unique = $n, repeated = $n % 2400 };
DEFINE INDEX by_unique ON big FIELDS unique UNIQUE;
(INFO FOR INDEX by_unique ON big).building.{ initial, status };
--> { initial: 2500, status: 'ready' }
SELECT VALUE id FROM big WITH INDEX by_unique WHERE unique IN [3, 2499];
--> [big:3, big:2499]
DEFINE INDEX by_repeated ON big FIELDS repeated UNIQUE;
--> error: already contains
(INFO FOR TABLE big).indexes.keys();
--> ['by_unique']
