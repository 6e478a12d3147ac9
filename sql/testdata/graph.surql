CREATE city:a, city:b, city:c, city:d;
RELATE city:a->road:1->city:b SET km = 30;
RELATE city:a->road:2->city:c SET km = 10;
RELATE city:b->road:3->city:d SET km = 20;
RELATE city:c->road:4->city:b SET km = 5;
city:a->road->city->road->city;
--> [city:d, city:b]
city:b<->road;
--> [road:1, road:4, road:3]
[city:a, city:b]->road->city;
--> [[city:b, city:c], [city:d]]
city:a->road[WHERE km < 20]->city;
--> [city:c]
city:a->road:2..->?;
--> [city:c]

-- ORDER BY sorts what a traversal yields.
SELECT VALUE km FROM city:a->road ORDER BY km;
--> [10, 30]
SELECT VALUE (SELECT VALUE km FROM $parent->road ORDER BY km DESC LIMIT 1) FROM city:a;
--> [[30]]
SELECT VALUE ->(road WHERE in = $parent.id).km FROM ONLY city:b;
--> [20]

city:a.{..+shortest=city:d}->road->city;
--> [city:b, city:d]
city:a.{..+collect}->road->city;
--> [city:b, city:c, city:d]
city:a.{2..+path}->road->city;
--> [[city:b, city:d], [city:c, city:b, city:d]]
city:c.{..}.{ id, next: ->road->city.@ };
--> { id: city:c, next: [{ id: city:b, next: [{ id: city:d, next: [] }] }] }

-- The ends of an edge never change.
UPDATE ONLY road:1 CONTENT { in: city:d, km: 31 };
--> { id: road:1, in: city:a, km: 31, out: city:b }
RELATE city:d->road:1->city:a;
--> error: already joins other records

-- A record that merely has in and out is no edge.
CREATE road:9 SET in = city:d, out = city:a;
[city:d->road, record::is_edge(road:9), record::is_edge(road:1)];
--> [[], false, true]

-- An edge that goes with its end frees its place in a unique index.
DEFINE INDEX one_home ON lives FIELDS in UNIQUE;
RELATE person:1->lives->city:d;
DELETE city:d;
RELATE person:1->lives->city:a;
[person:1->lives->city, city:b->road];
--> [[city:a], []]

-- Removing a table of edges takes its links along.
REMOVE TABLE lives;
person:1->?;
--> []

-- A cascade of any length ends.
DEFINE FIELD prior ON link TYPE option<record<link>> REFERENCE ON DELETE CASCADE;
FOR $n IN 0..1000 { CREATE type::record('link', $n) SET prior = type::record('link', $n - 1) };
DELETE link:1;
SELECT VALUE id FROM link;
--> [link:0]

-- REFERENCE on a filled table finds the references already there.
CREATE pin:1 SET at = city:a;
DEFINE FIELD at ON pin TYPE record<city> REFERENCE ON DELETE REJECT;
city:a<~pin;
--> [pin:1]
DELETE city:a;
--> error: ON DELETE REJECT
city:a->road;
--> [road:1, road:2]
REMOVE FIELD at ON pin;
city:a<~pin;
--> []

-- A long delete finds the edges that are made while it runs.
DEFINE EVENT late ON plain WHEN $event = 'DELETE' AND $before.id = plain:12 THEN (RELATE plain:15->late_edge->city:a);
CREATE |plain:1..=20| RETURN NONE;
DELETE plain;
SELECT * FROM late_edge;
--> []
