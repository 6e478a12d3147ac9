-- A view can be defined over rows that exist, and need not select id.
INSERT INTO sale [
	{ id: 1, shop: 'north', cents: 200, final: true },
	{ id: 2, shop: 'north', cents: 700, final: true },
	{ id: 3, shop: 'north', cents: 9000, final: false },
	{ id: 4, shop: 'south', cents: 400, final: true },
];
DEFINE TABLE large AS SELECT cents FROM sale WHERE cents > 500;
SELECT * FROM large;
--> [{ cents: 700, id: large:2 }, { cents: 9000, id: large:3 }]

-- A second view leaves the first alone, and a view can stand on another.
DEFINE TABLE totals AS SELECT shop, count(), math::sum(cents) AS sum, math::min(cents) AS min, math::max(cents) AS max FROM sale WHERE final GROUP BY shop;
DEFINE TABLE large_count AS SELECT count() FROM large GROUP ALL;
[(SELECT VALUE count FROM totals), (SELECT VALUE count FROM large_count)];
--> [[2, 1], [2]]

-- The next maximum comes from the rows that the view takes.
DELETE sale:2;
SELECT VALUE [min, max] FROM totals:['north'];
--> [[200, 200]]
SELECT VALUE count FROM large_count;
--> [1]

-- A row moves to another group, and an empty group goes.
UPDATE sale:4 SET shop = 'north';
SELECT shop, count, <int> sum AS sum FROM totals;
--> [{ count: 2, shop: 'north', sum: 600 }]

-- A row may lack an aggregated field.
CREATE sale:5 SET shop = 'north', final = true;
SELECT count, <int> sum AS sum FROM totals;
--> [{ count: 3, sum: 600 }]

-- A sum is exact, whatever has passed through it.
DEFINE TABLE load; DEFINE TABLE weight AS SELECT math::sum(kg) AS kg FROM load GROUP ALL;
CREATE load:1 SET kg = 1e16f; CREATE load:2 SET kg = 1f; DELETE load:1;
SELECT VALUE kg FROM weight;
--> [1f]

-- Overwriting a view rebuilds those over it.
DEFINE TABLE OVERWRITE large AS SELECT cents FROM sale WHERE cents > 100;
SELECT VALUE count FROM large_count;
--> [3]

-- A cancelled write leaves no trace.
BEGIN; CREATE sale:6 SET cents = 600; CANCEL;
SELECT VALUE count FROM large_count;
--> [3]

-- Edges that go with a record leave a view over them.
DEFINE TABLE likes; DEFINE TABLE fans AS SELECT out, count() FROM likes GROUP BY out;
CREATE fan:1, fan:2; RELATE [fan:1, fan:2]->likes->band:1; DELETE fan:1;
SELECT VALUE count FROM fans;
--> [1]

-- A view has indexes and events of its own.
DEFINE INDEX by_cents ON large FIELDS cents;
DEFINE EVENT seen ON large WHEN $event = 'CREATE' THEN (CREATE alert SET cents = $after.cents);
CREATE sale:7 SET cents = 123456;
[(SELECT VALUE id FROM large WHERE cents = 123456), (SELECT VALUE cents FROM alert)];
--> [[large:7], [123456]]

CREATE large:99;
--> error: is a view

-- Two sources cannot claim one row.
DEFINE TABLE cat; DEFINE TABLE dog; DEFINE TABLE pet AS SELECT name FROM cat, dog;
CREATE cat:1 SET name = 'tom'; CREATE dog:1 SET name = 'rex';
--> error: same id in the view
SELECT VALUE name FROM pet;
--> ['tom']
