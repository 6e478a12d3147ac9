DEFINE FUNCTION fn::forever() { fn::forever() };
fn::forever();
--> error: more than 120 deep

DEFINE EVENT again ON echo THEN (CREATE echo);
CREATE echo;
--> error: more than 120 deep

DEFINE FIELD mirror ON glass COMPUTED other.mirror;
CREATE glass:1 SET other = glass:1;
--> error: more than 120 deep

FOR $n IN 0..300 { CREATE type::record('chain', $n) SET next = type::record('chain', $n + 1) };
chain:0.{..}.next;
--> error: more than 256 times
chain:0.{256}.next;
--> chain:256

CREATE knot:1 SET next = [knot:1, knot:1];
knot:1.{..+path}.next;
--> error: reached more than

|many:100000000|;
--> error: at most

CREATE type::record('long', string::repeat('k', 3000));
--> error: more than 2048 bytes

SELECT VALUE { FOR $n IN 0..9000000000000 { } } FROM 1 TIMEOUT 1ms;
--> error: timeout

SELECT * FROM chain VERSION d'2020-01-01';
--> error: not supported
ml::model<1.0.0>(1);
--> error: not supported
http::get('http://127.0.0.1:1/');
--> error: not allowed
string::nonsense('x');
--> error: no function string::nonsense
DEFINE FUNCTION fn::typo() { string::nonsense('x') };
--> error: no function string::nonsense
