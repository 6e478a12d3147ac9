-- What a fixture holds only in its log: puts, deletes and a range delete.
CREATE post:3 SET author = user:ada, topic = 'sql', stars = 4, tags = ['c'], body = 'A database runs', place = [9, 9];
DELETE post:9;
RELATE user:ada->likes:two->post:2;
REMOVE TABLE dropped;
