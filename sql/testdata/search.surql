DEFINE ANALYZER words TOKENIZERS blank, class FILTERS lowercase;
DEFINE INDEX by_title ON book FIELDS title FULLTEXT ANALYZER words BM25 HIGHLIGHTS;
DEFINE INDEX by_blurb ON book FIELDS blurb FULLTEXT ANALYZER words BM25;
INSERT INTO book [
    { id: 1, title: 'a a a b c', blurb: 'x y' }, { id: 2, title: 'b d' }, { id: 3, title: 'e f g h' },
    { id: 4, title: 'é Éé i' }, { id: 5, title: 'j', blurb: 'x' }, { id: 6, title: 'k l m' }, { id: 7, title: 'n o' },
];
SELECT VALUE search::score(1) FROM book WHERE title @1@ 'a b';
--> [2.3070809841156006f]

-- A record without the field counts in the statistics.
CREATE book:8;
SELECT VALUE search::score(0) FROM book WHERE title @@ 'a';
--> [1.76979660987854f]

-- A match is right wherever it stands, and whatever found the row.
SELECT VALUE id FROM book WHERE title @@ 'b' OR blurb @@ 'x';
--> [book:1, book:2, book:5]
SELECT VALUE id FROM book WHERE blurb @@ 'x' AND !(title @@ 'b');
--> [book:5]
SELECT VALUE id FROM book WHERE title @@ 'j' OR id = book:8;
--> [book:5, book:8]
SELECT VALUE id FROM book:2..6 WHERE title @@ 'b';
--> [book:2]
SELECT VALUE id FROM book:1, book:3, (SELECT * FROM book:2) WHERE title @@ 'b';
--> [book:1, book:2]
SELECT VALUE title @@ 'a' FROM book LIMIT 2;
--> [true, false]
SELECT VALUE id FROM book WHERE title @OR@ blurb ?? 'd';
--> [book:2]
SELECT VALUE id FROM book WHERE title @@ '' OR title @@ NONE;
--> []
SELECT count() FROM book WHERE title @@ 'b' GROUP ALL;
--> [{ count: 2 }]
CREATE shelf:1 SET books = [book:3, book:4];
SELECT VALUE search::highlight('<', '>', 1) FROM shelf WHERE books.title @1@ 'éé';
--> [['e f g h', 'é <Éé> i']]
SELECT VALUE [search::highlight('<', '>', 1), search::offsets(1)] FROM book WHERE blurb @1@ 'y';
--> [['x y', NONE]]
SELECT search::score(3) FROM book WHERE title @1@ 'a' AND blurb @2@ 'x';
--> error: needs @3@ in the WHERE clause

-- Writes see their own changes, and a rollback leaves nothing.
UPDATE book SET title = 'b z' WHERE title @@ 'b' RETURN VALUE id;
--> [book:1, book:2]
{ DELETE book WHERE title @@ 'z'; CREATE book:9 SET title = 'z'; THROW <string> (SELECT VALUE id FROM book WHERE title @@ 'z') };
--> error: [book:9]
SELECT VALUE id FROM book WHERE title @@ 'z';
--> [book:1, book:2]

DEFINE FUNCTION fn::untag($html: string) { $html.replace(/<[^>]*>/, '') };
DEFINE ANALYZER html FUNCTION fn::untag TOKENIZERS blank;
DEFINE INDEX by_html ON page FIELDS html FULLTEXT ANALYZER html HIGHLIGHTS;
CREATE page:1 SET html = '<p>one <em>two</em></p>';
SELECT VALUE search::highlight('[', ']', 1) FROM page WHERE html @1@ 'two' AND !(html @@ 'em');
--> ['one [two]']
DEFINE ANALYZER secrets FILTERS mapper('forms.txt');
--> error: mapper file

DEFINE INDEX by_at ON point FIELDS at HNSW DIMENSION 2;
INSERT INTO point [{ id: 1, at: [9, 9] }, { id: 2, at: [1, 2] }, { id: 3, at: [0.1, 3] }, { id: 4 }, { id: 5, at: [1, 2] }];
SELECT VALUE [id, vector::distance::knn()] FROM point WHERE at <|2,10|> [0, 3];
--> [[point:3, 0.10000000353902572f], [point:2, 1.4142135623730951f]]
SELECT VALUE [id, vector::distance::knn()] FROM point WITH NOINDEX WHERE at <|2,10|> [0, 3];
--> [[point:3, 0.10000000353902572f], [point:2, 1.4142135623730951f]]
SELECT id, vector::distance::knn() AS d FROM point WHERE at <|2,EUCLIDEAN|> [0, 3] ORDER BY id;
--> [{ d: 1.4142135623730951f, id: point:2 }, { d: 0.1f, id: point:3 }]
SELECT VALUE id FROM point WHERE at <|9|> [0, 3] START 1 LIMIT 2;
--> [point:2, point:5]
SELECT VALUE at FROM point, [{ at: [0, 3] }, { at: 'far' }] WHERE at <|2,COSINE|> [0, 3];
--> [[0, 3], [0.1f, 3]]
SELECT VALUE id FROM point WHERE at <|0,10|> [0, 3];
--> []
UPDATE point SET far = vector::distance::knn() WHERE at <|1,10|> [9, 7] RETURN id, far;
--> [{ far: 2f, id: point:1 }]
DELETE point WHERE at <|2,10|> [1, 2] RETURN VALUE $before.id;
--> [point:2, point:5]
SELECT * FROM point WHERE at <|1,10|> [0, 3] OR true;
--> error: joined to the rest by AND
SELECT * FROM point WHERE at <|1,10|> [0];
--> error: dimensions
SELECT * FROM book WHERE at <|1,10|> [0];
--> error: has no HNSW index

-- Hidden rows take none of the k places, and hidden fields match nothing.
DEFINE ACCESS member ON DATABASE TYPE RECORD SIGNIN (user:ann);
DEFINE TABLE memo PERMISSIONS FOR select WHERE public;
DEFINE FIELD secret ON memo PERMISSIONS FOR select NONE;
DEFINE FIELD home ON memo PERMISSIONS FOR select WHERE id = memo:3;
DEFINE INDEX by_text ON memo FIELDS text FULLTEXT ANALYZER words;
DEFINE INDEX by_secret ON memo FIELDS secret FULLTEXT ANALYZER words HIGHLIGHTS;
DEFINE INDEX by_at ON memo FIELDS at HNSW DIMENSION 1;
DEFINE INDEX by_home ON memo FIELDS home HNSW DIMENSION 1;
FOR $n IN 1..8 {
    CREATE type::record('memo', $n) SET public = $n > 1, text = IF $n < 4 { 'plan' + ' b'.repeat($n) }, secret = 'key', at = [$n], home = [$n]
};
--! signin { ns: 'test', db: 'test', ac: 'member' }
(SELECT id, search::score(1) AS score FROM memo WHERE text @1@ 'plan' ORDER BY score DESC LIMIT 1).id;
--> [memo:2]
SELECT VALUE id FROM memo WHERE secret @@ 'key';
--> []
SELECT VALUE [search::score(1), search::highlight('<', '>', 1)] FROM memo WHERE secret @1@ 'key' OR id = memo:2;
--> [[0f, NONE]]
SELECT VALUE id FROM memo WHERE at <|2,10|> [0];
--> [memo:2, memo:3]
SELECT VALUE id FROM memo WHERE home <|2,10|> [0];
--> [memo:3]
