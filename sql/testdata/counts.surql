DEFINE INDEX by_kind ON n FIELDS kind, rank;
FOR $i IN 0..3000 { CREATE type::record('n', $i) SET kind = $i % 3, rank = -$i, rare = $i > 2990, label = 'a long common prefix ' + <string> ($i % 700) };

-- The rows of a subquery are counted within its window.
SELECT VALUE count() FROM (SELECT 1 FROM n WHERE kind = 1 LIMIT 10) GROUP ALL;
--> [10]
SELECT VALUE count() FROM (SELECT * FROM n WHERE kind IN [0, 2] START 1990 LIMIT 50) GROUP ALL;
--> [10]
SELECT VALUE count() FROM (SELECT id FROM n WHERE rare START 20) GROUP ALL;
--> [0]
SELECT VALUE count() FROM (SELECT id FROM n:10..20 LIMIT 0) GROUP ALL;
--> [0]
SELECT VALUE count() FROM (SELECT id FROM n:10..20 START 3 LIMIT 100) GROUP ALL;
--> [7]
SELECT VALUE count() FROM (SELECT VALUE missing FROM n LIMIT 5) GROUP ALL;
--> [0]
SELECT VALUE count() FROM (SELECT 1 FROM n, [1, 2] LIMIT 3001) GROUP ALL;
--> [3001]

-- A LIMIT takes the lowest ids, whether the table or the index wins the race.
SELECT VALUE id FROM n WHERE kind = 2 START 800 LIMIT 2;
--> [n:2402, n:2405]
SELECT VALUE id FROM n WHERE kind IN [0, 1] AND rare LIMIT 3;
--> [n:2991, n:2992, n:2994]

-- A long sort keeps ties in the order of their ids.
(SELECT id, kind, label FROM n ORDER BY kind DESC, label)[..3].id;
--> [n:1400, n:701, n:2801]
