-- What every release answers from a fixture. The writes at the end use the hidden state.
[fn::double(2), $motto, sequence::nextval('ticket'), tally:posts.n]
--> [4, 'keep', 11, 4]
SELECT VALUE id FROM kind
--> [kind:-7, kind:text, kind:u'0190d9df-ac1b-7e6a-9a3b-1f0c2d4e5a6b', kind:[1.5f, 'x', 2dec], kind:{ a: NULL }]
sample:all.v
--> [NULL, true, -3, 1.5f, 2.25dec, 'é', 1m30s, d'2024-02-29T12:00:00.5Z', b"6869", (1.0, 2.0), user:ada, { a: [] }]
[sample:wide.c, sample:wide.z.y, sample:wide.e]
--> [3, 6, NONE]
(INFO FOR DB).tables.keys()
--> ['kind', 'likes', 'post', 'sample', 'starred', 'tally', 'topics', 'user']
CREATE user:cy SET name = 'Ada'
--> error: by_name
CREATE user:cy SET name = 3
--> error: name
SELECT VALUE id FROM post WITH INDEX by_topic WHERE topic = 'go' AND stars > 2
--> [post:1]
SELECT VALUE id FROM post WITH INDEX by_tag WHERE tags CONTAINS 'b'
--> [post:1, post:2]
SELECT count() FROM post GROUP ALL
--> [{ count: 3 }]
(SELECT id, search::highlight('<', '>', 1) AS marked FROM post WHERE body @1@ 'run' ORDER BY id).marked
--> ['<Running> databases', 'A database <runs>']
SELECT VALUE id FROM post WHERE place <|2, 10|> [8, 8]
--> [post:3, post:2]
[user:bo->likes->post, post:2<-likes<-user, user:ada<~post]
--> [[post:1], [user:ada], [post:1, post:3]]
SELECT VALUE id FROM starred
--> [starred:1, starred:3]
SHOW CHANGES FOR TABLE post SINCE 25 LIMIT 1
--> [{ changes: [{ update: { author: user:bo, body: 'Running away', id: post:9, place: [9, 1], stars: 4, tags: [], topic: 'gone' } }], versionstamp: 25 }]
SHOW CHANGES FOR TABLE post SINCE 34
--> [{ changes: [{ delete: { id: post:9 } }], versionstamp: 34 }]
SELECT topic, posts, stars, best FROM topics
--> [{ topic: 'go', posts: 2, stars: 7, best: 5 }, { topic: 'sql', posts: 1, stars: 4, best: 4 }]
DELETE user:ada;
SELECT topic, posts, stars, best FROM topics
--> [{ topic: 'go', posts: 1, stars: 2, best: 2 }]
--! signin { ns: 'test', db: 'test', user: 'keeper', pass: 'a fixture password' }
SELECT VALUE id FROM post, likes
--> [post:2]
