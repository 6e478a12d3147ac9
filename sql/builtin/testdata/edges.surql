-- Edge cases of the built-in functions. Answers that are not errors agree with
-- SurrealDB 3.0.2, except in the last section.

-- Argument checks.
array::len()
--> error: takes 1 argument, not 0
string::join()
--> error: at least 1 argument
array::at([1, 2], 1.5)
--> error: argument 2 (index) must be of type int, not float
math::sum([1, 'a'])
--> error: holds a value of type string
time::year(NONE)
--> error: must be of type datetime
[array::at([7, 8], 1f), array::at([7, 8], 1dec), ARRAY::LEN([7])]
--> [8, 8, 1]

-- Methods follow the receiver's kind.
['ab'.repeat(2), [1].repeat(2), 'a:1'.is_record(), a:1.is_record('b'), 90m.mins(), 'a'.join('b', 'c')]
--> ['abab', [[1], [1]], true, false, 90, 'bac']
[[3, 4].vector_magnitude(), '1.2.3'.semver_inc_minor(), NONE.type_of(), '7'.to_int(), (1, 2).is_point()]
--> [5f, '1.3.0', 'none', 7, true]
[1].abs()
--> error: has no method
value::chain(1, |$n| $n)
--> error: there is no function

-- Arrays and sets.
[array::difference([1, 1, 2, 2], [2, 3, 3]), array::intersect([1, 1, 2, 2], [2, 1, 1]), array::add([1, 1], [2, 2f])]
--> [[1, 1, 2, 3, 3], [1, 1, 2], [1, 1, 2]]
[array::slice([1, 2, 3, 4], 1>..=2), array::slice([1, 2, 3], -9, 9), array::slice([1, 2, 3], 2, 1), array::fill([1, 2, 3], 0, -2..)]
--> [[3], [1, 2, 3], [], [1, 0, 0]]
[array::max([1, 1f]), array::min([1, 1f]), array::sort([1f, 1, 2], false), array::insert([1], 2, -2)]
--> [1f, 1, [2, 1f, 1], [1]]
[array::flatten([{1, 2}, [3]]), set::flatten({1, [2, [3]]}), array::transpose([[1], 2, [3, 4]])]
--> [[{1, 2}, 3], {1, 2, [3]}, [[1, 2, 3], [NONE, NONE, 4]]]
[array::filter([0, NONE], NONE), array::any(['a'], /a/), [4, 5, 6].reduce(|$a, $b, $i| $i), {4, 5}.map(|$n, $i| $i)]
--> [[NONE], false, 1, {NONE,}]
array::swap([1], 0, 1)
--> error: within the array

-- Generated values have limits.
array::range(-9223372036854775807, 9223372036854775807)
--> error: more than 1048576 elements
array::sequence(9223372036854775807, 2)
--> error: largest integer
array::combine(array::range(0, 1000), array::range(0, 1000))
--> error: more than 1048576 elements
array::windows(array::range(0, 4000), 2000)
--> error: more than 1048576 elements
string::repeat('ab', 9223372036854775807)
--> error: longer than 1048576 bytes
string::replace('a'.repeat(2000), 'a', 'b'.repeat(2000))
--> error: longer than 1048576 bytes
string::replace('a'.repeat(2000), /a/, 'b'.repeat(2000))
--> error: longer than 1048576 bytes
string::distance::osa('a'.repeat(9000), 'b'.repeat(9000))
--> error: product of the texts' lengths
rand::id(65)
--> error: from 0 to 64
SELECT * FROM sleep(1h) TIMEOUT 1ms
--> error: time

-- Text.
[string::split('ab', ''), string::split('', ','), string::slice('héllo', -4..-2), string::replace('abc', /(b)/, '$1')]
--> [['', 'a', 'b', ''], [''], 'él', 'a$1c']
[string::concat(1f, 2dec, ['a'], d'2020-01-01'), string::lowercase('ΟΔΟΣ'), string::capitalize('ßa b-c'), string::slug('你好 a_b')]
--> ["1f2dec['a']2020-01-01T00:00:00Z", 'οδος', 'SSa B-c', 'ni-hao-a_b']
['a.b.', 'a_b.c', '1.2.3.4', 'a-.b', 'bücher.de'].map(|$s| $s.is_domain())
--> [true, false, false, false, true]
['"a b"@c.d', 'a@[::1]', 'a..b@c.d', 'a@b@c.d', 'a'].map(|$s| parse::email::host($s))
--> ['c.d', '::1', NONE, NONE, NONE]
['http://[::1]:8/', 'mailto:a@b', 'x://h/?#'].map(|$u| [parse::url::host($u), parse::url::domain($u), parse::url::port($u), parse::url::query($u)])
--> [['[::1]', NONE, 8, NONE], [NONE, NONE, NONE, NONE], ['h', 'h', NONE, '']]
[string::semver::compare('1.0.0+b', '1.0.0+a'), string::semver::inc::minor('1.2.3-rc+x')]
--> [1, '1.3.0-rc+x']
['ab', 'axb', 'a b', 'aB', 'xab', 'ba'].map(|$s| string::similarity::fuzzy($s, 'ab'))
--> [51, 43, 51, 51, 35, 0]

-- Numbers keep their types.
[math::round(2.5dec), math::ceil(0.001dec), math::floor(-0.001dec), math::fixed(2.125, 2), math::sqrt(2dec), math::sign(-0f)]
--> [2dec, 1dec, -1dec, 2.12f, 1.4142135623730950488016887242dec, -1f]
[math::clamp(3, 2, 4f), math::clamp(9, 2dec, 4), math::lerp(0, 10, 1), math::mode([1f, 1, 2]), math::spread([1dec, 3])]
--> [3f, 4f, 10f, 1f, 2dec]
[math::sum([]), math::mean([]), math::variance([]), math::stddev([7]), math::median([])]
--> [0, NaN, NaN, 0f, NONE]
[math::top([5, 1, 9, 3, 7, 2, 8], 4), math::bottom([5, 1, 9, 3, 7, 2, 8], 4), math::nearestrank([1, 2], 100)]
--> [[5, 7, 9, 8], [5, 3, 2, 1], 2]
[vector::divide([7, 1], [2, 0]), vector::dot([1, 2], [3, 4f]), vector::dot([1dec], [2]), vector::distance::minkowski([1, 2], [3, 9], 3)]
--> [[3, NaN], 11f, 2dec, 7.054004063162272f]
vector::distance::mahalanobis([0, 0], [1, 1], [[1, 2], [2, 1]])
--> error: positive definite
[math::mean([1dec, 2]), math::variance([1dec, 2]), math::stddev([1dec, 3dec, 5dec]), math::clamp(9dec, 2, 4)]
--> [1.5dec, 0.5dec, 2dec, 4dec]

-- Ids made one after another ascend.
[|| rand::ulid(), || rand::uuid()].map(|$make| { LET $ids = array::range(0, 500).map(|$n| $make()); $ids == $ids.sort() })
--> [true, true]

-- Time.
[time::floor(d'1969-12-31T23:59:59.5Z', 1w), time::ceil(d'2020-01-01', 1d), time::round(d'1960-01-01T10:30:00Z', 1h), time::floor(d'2020-01-01', 0s)]
--> [d'1969-12-25T00:00:00Z', d'2020-01-01T00:00:00Z', d'1960-01-01T11:00:00Z', d'2020-01-01T00:00:00Z']
[u'c232ab00-9414-11ec-b3c8-9f6bdeced846', u'1ec9414c-232a-6b00-b3c8-9f6bdeced846'].map(|$id| time::from_uuid($id))
--> [d'2022-02-22T19:22:22Z', d'2022-02-22T19:22:22Z']
time::set_year(d'2020-02-29', 2021)
--> error: cannot be 2021
time::from_secs(9223372036854775807)
--> error: outside the range
[type::record('t', 1.5), type::record('t', u:1), type::record(type::table('v'), '1')]
--> [t:`1.5`, t:1, v:`1`]

-- Geometry.
[geo::distance((-0.04, 51.55), (30.46, -17.86)), geo::bearing((30.46, -17.86), (-0.04, 51.55)), geo::hash::encode((0, 0), 3)]
--> [8267213.744594989f, -19.132629658759868f, '7zz']
geo::centroid({ type: 'Polygon', coordinates: [[[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]], [[0, 0], [2, 0], [2, 4], [0, 4], [0, 0]]] })
--> (3, 2)
geo::centroid({ type: 'GeometryCollection', geometries: [{ type: 'Point', coordinates: [9, 9] }, { type: 'LineString', coordinates: [[0, 0], [2, 0]] }] })
--> (1, 0)

-- Where SurrealDB 3.0.2 answers wrongly.
[math::lerpangle(10, 350, 1), math::sum([0.1, 0.2, 0.3]), vector::similarity::jaccard([1, 2], [2, 2])]
--> [-10f, 0.6f, 0.5f]
math::product([9223372036854775807, 2])
--> error: cannot compute
time::nano(d'3020-01-01')
--> error: fit in an int
