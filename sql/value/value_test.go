package value_test

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/paulmach/orb"
	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

func must(v value.Value, err error) value.Value {
	if err != nil {
		panic(err)
	}
	return v
}

// of makes a value from a Go literal.
func of(x any) value.Value {
	switch x := x.(type) {
	case nil:
		return value.None
	case bool:
		return value.Bool(x)
	case int:
		return value.Int(int64(x))
	case float64:
		return value.Float(x)
	case string:
		return value.String(x)
	case orb.Geometry:
		return value.Geometry(x)
	}
	return x.(value.Value)
}

func array(xs ...any) value.Value {
	items := make([]value.Value, len(xs))
	for i, x := range xs {
		items[i] = of(x)
	}
	return value.Array(items)
}

func set(xs ...any) value.Value { return value.Set(array(xs...).Items()) }

func object(pairs ...any) value.Value {
	var fields value.Fields
	for pair := range slices.Chunk(pairs, 2) {
		fields.Set(pair[0].(string), of(pair[1]))
	}
	return value.Object(fields)
}

func dec(s string) value.Value      { return must(value.ParseDecimal(s)) }
func duration(s string) value.Value { return must(value.ParseDuration(s)) }
func datetime(s string) value.Value { return must(value.ParseDatetime(s)) }

func span(begin, end any) value.Value {
	return value.Range(value.Bound{Kind: value.Included, Value: of(begin)}, value.Bound{Kind: value.Excluded, Value: of(end)})
}

// expect compares the text of a result with want, which is "error" for any error.
func expect(t *testing.T, what string, got value.Value, err error, want string) {
	t.Helper()
	text := got.String()
	if err != nil {
		text = "error"
	}
	if text != want {
		t.Errorf("%s = %s (%v), want %s", what, text, err, want)
	}
}

func TestOrder(t *testing.T) {
	ascending := array(nil, value.Null, false, true, math.Inf(-1), math.MinInt64, -0.5, 0, dec("0.1"),
		dec("0.1000000000000000055511151231"), 0x1p53, 1<<53+1, math.MaxInt64, 0x1p63, dec("1e28"), math.Inf(1), math.NaN(),
		"", "a", duration("1s"), datetime("1969-12-31"), datetime("2020-01-01"), array(), array(1), set(1), object("a", 2),
		object("a", 2, "c", 1), object("b", 1), orb.Point{1, 9}, orb.Point{5, 5}, orb.LineString{{0, 0}}, value.Bytes(nil),
		value.Table("t"), value.Record("t", value.Int(1)), value.Record("t", value.String("a")), value.Record("t", array()), value.File("a", "b"), must(value.Regex("a")), span(1, 2)).Items()
	for i, a := range ascending {
		for _, b := range ascending[i+1:] {
			if value.Compare(a, b) != -1 || value.Compare(b, a) != 1 || value.Same(a, b) {
				t.Errorf("%s should sort before %s", a, b)
			}
		}
	}
	for _, pair := range [][2]any{{1, 1.0}, {1, dec("1.00")}, {0.1, dec("0.1")}, {0.0, math.Copysign(0, -1)}, {1 << 62, 0x1p62}, {1e23, dec("1e23")}, {array(1), array(1.0)}} {
		if a, b := of(pair[0]), of(pair[1]); !value.Same(a, b) || value.Identical(a, b) {
			t.Errorf("%s and %s should be the same but not identical", a, b)
		}
	}
}

func TestOrderIsTotal(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.OneOf(valuetest.Number(), valuetest.Value()), 2, 30).Draw(t, "items")
		slices.SortFunc(items, value.Compare)
		for i, a := range items {
			for _, b := range items[i:] {
				if order := value.Compare(a, b); order > 0 || value.Compare(b, a) != -order {
					t.Fatalf("%s and %s are out of order", a, b)
				}
			}
		}
	})
}

func TestText(t *testing.T) {
	for want, v := range map[string]value.Value{
		`[1f, 0.0000001f, -0f, Infinity, NaN, 1.50dec]`:                   array(1.0, 1e-7, math.Copysign(0, -1), math.Inf(1), math.NaN(), dec("1.50")),
		`["a'b", 'a"b', "'\"\n\\\0\u{8}é"]`:                               array("a'b", `a"b`, "'\"\n\\\x00\bé"),
		`{ "1a": 1, "NaN": 2, "a b": {  }, select: NULL }`:                object("select", value.Null, "a b", object(), "1a", 1, "NaN", 2),
		`[{,}, {1,}, {1, 2}, b"01FF", f"b:/a\ b"]`:                        array(set(), set(1), set(2, 1, 2.0), value.Bytes([]byte{1, 255}), value.File("b", "a b")),
		"[t:1a, t:`1`, t:`1_0`, `a b`:-1, t:a..b]":                        array(value.Record("t", of("1a")), value.Record("t", of("1")), value.Record("t", of("1_0")), value.Record("a b", value.Int(-1)), value.Record("t", span("a", "b"))),
		"[`select`, user, /a\\/b/, 'a'..'b']":                             array(value.Table("select"), value.Table("user"), must(value.Regex("a/b")), span("a", "b")),
		`[1y5w1ms, 0ns, 1µs]`:                                             array(duration("400d1ms"), duration("0s"), duration("1us")),
		`d'2019-12-31T23:00:00.100Z'`:                                     datetime("2020-01-01T00:00:00.1+01:00"),
		`[d'-0001-01-01T00:00:00Z', d'+10000-01-01T00:00:00.123456790Z']`: array(datetime("-0001-01-01"), datetime("10000-01-01T00:00:00.1234567895Z")),
		`[(1.5, 2), { type: 'LineString', coordinates: [[1, 2]] }]`:       array(orb.Point{1.5, 2}, orb.LineString{{1, 2}}),
	} {
		expect(t, "text", v, nil, want)
	}
	v := object("a", array(1, 1.0, nil, math.NaN(), "\"\n\x01", value.Record("t", value.Int(1)), dec("1.5"), value.Bytes([]byte{7})), "b", object())
	if got, want := string(value.AppendJSON(nil, v)), `{"a":[1,1.0,null,null,"\"\n\u0001","t:1","1.5",[7]],"b":{}}`; got != want {
		t.Errorf("JSON is %s, want %s", got, want)
	}
	if got, want := string(value.AppendPretty(nil, object("a", array(1, 2)))), "{\n\ta: [\n\t\t1,\n\t\t2\n\t]\n}"; got != want {
		t.Errorf("pretty text is %q, want %q", got, want)
	}
}

func TestParsersRefuse(t *testing.T) {
	for _, c := range []struct {
		parse func(string) (value.Value, error)
		texts []string
	}{
		{value.ParseDatetime, []string{"", "2021-02-29", "2020-01-01T00:00:00", "2020-01-01T23:59:60Z", "2020-01-01T1:00:00Z", "999999-01-01"}},
		{value.ParseDuration, []string{"", "1", "h", "1h 30m", "-1s", "1.5s", "600000000000y"}},
		{value.ParseDecimal, []string{"", "NaN", "inf", "1dec", "79228162514264337593543950336", "1e99999"}},
		{value.ParseFile, []string{"", "a", ":/b", "a:b", "a:/b c", `a:/b\`}},
	} {
		for _, text := range c.texts {
			v, err := c.parse(text)
			expect(t, text, v, err, "error")
		}
	}
}

func TestOperators(t *testing.T) {
	operators := map[string]func(a, b value.Value) (value.Value, error){
		"+": value.Add, "-": value.Subtract, "*": value.Multiply, "/": value.Divide, "%": value.Remainder, "**": value.Power,
		"+=": value.Increment, "-=": value.Decrement, "+?=": value.Extend,
	}
	for _, c := range []struct {
		a        any
		operator string
		b        any
		want     string
	}{
		{1, "+", 1.5, "2.5f"}, {0.1, "+", dec("1"), "1.1dec"}, {dec("1.5"), "+", dec("1.5"), "3.0dec"},
		{math.MaxInt64, "+", 1, "error"}, {math.MinInt64, "-", 1, "error"}, {-1, "*", math.MinInt64, "error"}, {math.MinInt64, "*", -1, "error"},
		{dec("79228162514264337593543950335"), "+", 1, "error"}, {dec("79228162514264337593543950335"), "-", 0.5, "79228162514264337593543950334dec"},
		{-7, "/", 2, "-3"}, {1, "/", 0, "NaN"}, {1.0, "/", 0, "Infinity"}, {dec("1"), "/", 0, "NaN"}, {"a", "/", 2, "NaN"},
		{dec("2"), "/", 3, "0.6666666666666666666666666667dec"}, {dec("100"), "/", 3, "33.333333333333333333333333333dec"},
		{dec("250"), "/", 3, "83.33333333333333333333333333dec"}, {dec("600"), "/", 2, "300dec"},
		{-7, "%", 3, "-1"}, {1, "%", 0, "error"}, {dec("5.5"), "%", 2, "1.5dec"},
		{2, "**", 62, "4611686018427387904"}, {2, "**", 63, "error"}, {2, "**", -1, "error"}, {-1, "**", -1, "-1"}, {-2, "**", 63, "-9223372036854775808"},
		{1.07, "**", 10, "1.9671513572895665f"}, {dec("1.1"), "**", 10, "2.5937424601dec"}, {2, "**", dec("2"), "4f"}, {dec("2"), "**", math.MaxInt64, "error"},
		{"a", "+", "b", "'ab'"}, {"a", "+", 1, "error"}, {array(1), "+", array(1), "[1, 1]"}, {array(1), "+", 1, "error"},
		{object("a", 1, "b", 1), "+", object("a", 2), "{ a: 2, b: 1 }"},
		{duration("1s"), "*", 1.5, "1s500ms"}, {duration("1s"), "/", 3, "333ms333µs333ns"}, {duration("1s"), "/", 1.5, "666ms666µs667ns"},
		{duration("1s"), "*", -1, "error"}, {duration("1s"), "-", duration("2s"), "error"}, {duration("1s"), "-", duration("1ns"), "999ms999µs999ns"},
		{datetime("2021-01-01"), "-", datetime("2020-01-01"), "1y1d"}, {datetime("2020-01-01"), "-", datetime("2021-01-01"), "error"},
		{duration("1d"), "+", datetime("2020-01-01"), "d'2020-01-02T00:00:00Z'"}, {datetime("2020-01-01"), "+", duration("1000000y"), "error"},
		{nil, "+=", 1, "1"}, {nil, "+=", "a", "['a']"}, {nil, "-=", 1, "-1"}, {array(1), "+=", array(1, 3), "[1, 1, 3]"},
		{array(1), "+=", set(2), "[1, {2,}]"}, {set(2), "+=", array(1, 2), "{1, 2}"}, {array(1, 2, 1), "-=", 1, "[2]"},
		{array(2, 1, 2), "+?=", array(1, 3), "[2, 1, 3]"}, {value.Null, "+=", 1, "error"}, {1, "+?=", 1, "error"},
	} {
		a, b := of(c.a), of(c.b)
		got, err := operators[c.operator](a, b)
		expect(t, a.String()+" "+c.operator+" "+b.String(), got, err, c.want)
	}
}

func TestCoerceAndCast(t *testing.T) {
	plain := func(kind value.TypeKind, names ...string) *value.Type { return &value.Type{Kind: kind, Names: names} }
	union := func(members ...*value.Type) *value.Type { return &value.Type{Kind: value.TypeUnion, Members: members} }
	integer, float, text, two := plain(value.TypeInt), plain(value.TypeFloat), plain(value.TypeString), 2
	shape := &value.Type{Kind: value.TypeShape, Fields: []value.TypeField{{"a", float}, {"b", union(plain(value.TypeNone), text)}}}
	for _, c := range []struct {
		v            any
		t            *value.Type
		coerce, cast string
	}{
		{1.0, integer, "1", "1"}, {1.5, integer, "error", "error"}, {1e30, integer, "error", "error"}, {"1", integer, "error", "1"},
		{1, float, "1f", "1f"}, {0.1, plain(value.TypeDecimal), "0.1dec", "0.1dec"}, {"1.50", plain(value.TypeDecimal), "error", "1.5dec"},
		{"1e3", plain(value.TypeNumber), "error", "1000f"}, {"0x1p2", float, "error", "error"}, {1, plain(value.TypeBool), "error", "error"},
		{1.0, text, "error", "'1f'"}, {nil, text, "error", "'NONE'"}, {value.Bytes([]byte{255}), text, "error", "error"},
		{1, union(float, integer), "1f", "1f"}, {"1", union(integer, text), "'1'", "1"}, {nil, union(plain(value.TypeNone), text), "NONE", "NONE"},
		{"a", plain(value.TypeTable, "a"), "a", "a"}, {value.Record("t", value.Int(1)), plain(value.TypeRecord, "u"), "error", "error"},
		{array(1, 2), plain(value.TypeGeometry, "point"), "error", "(1, 2)"}, {array(1, 2), plain(value.TypeRange), "error", "1..2"},
		{array(1, 2.5), &value.Type{Kind: value.TypeArray, Elem: float}, "[1f, 2.5f]", "[1f, 2.5f]"},
		{array(1), &value.Type{Kind: value.TypeArray, Elem: integer, Length: &two}, "error", "error"},
		{array(2, 1, 1), &value.Type{Kind: value.TypeSet, Elem: integer, Length: &two}, "error", "{1, 2}"},
		{span(1, 3), &value.Type{Kind: value.TypeArray, Elem: text}, "error", "['1', '2']"},
		{span(0, value.MaxGenerated+1), &value.Type{Kind: value.TypeArray, Elem: integer}, "error", "error"},
		{object("a", 1), shape, "{ a: 1 }", "{ a: 1 }"}, {object("a", 1, "c", 1), shape, "error", "error"}, {object(), shape, "error", "error"},
	} {
		v := of(c.v)
		got, err := value.Coerce(v, c.t)
		expect(t, "coerce "+v.String()+" to "+c.t.String(), got, err, c.coerce)
		got, err = value.Cast(v, c.t)
		expect(t, "cast "+v.String()+" to "+c.t.String(), got, err, c.cast)
	}
	fits, list := array(1, nil), &value.Type{Kind: value.TypeArray, Elem: union(plain(value.TypeNone), integer)}
	if allocations := testing.AllocsPerRun(10, func() { must(value.Coerce(fits, list)) }); allocations != 0 {
		t.Errorf("a value that fits costs %v allocations", allocations)
	}
}

func TestPatch(t *testing.T) {
	op := func(name, path string, more ...any) value.Value {
		return object(append(more, "op", name, "path", path)...)
	}
	for want, operation := range map[string]value.Value{
		"{ a: [1, 2, 3], s: 'test' }":       op("add", "/a", "value", 3),
		"{ a: [3, 1, 2], s: 'test' }":       op("add", "/a/0", "value", 3),
		"{ a: [2], s: 'test' }":             op("remove", "/a/0"),
		"{ a: [1, 2], s: 'text' }":          op("change", "/s", "value", "@@ -1,4 +1,4 @@\n te\n-s\n+x\n t\n"),
		"{ a: [1, 2], x: { y: 'test' } }":   op("move", "x.y", "from", "/s"),
		`{ a: [1, 2], "b/": 2, s: 'test' }`: op("copy", "/b~1", "from", "/a/1"),
		"error":                             op("test", "/s", "value", "other"),
	} {
		got, err := value.Patch(object("a", array(1, 2), "s", "test"), array(operation))
		expect(t, operation.String(), got, err, want)
	}
	expect(t, "diff", value.Diff(of("a"), of("b")), nil, `[{ op: 'change', path: '', value: '@@ -1,1 +1,1 @@\n-a\n+b\n' }]`)
	merged := value.Merge(object("a", object("x", 1, "y", 2), "b", 1, "c", 1), object("a", object("x", nil, "z", 3), "b", object("d", 1)))
	expect(t, "merge", merged, nil, "{ a: { y: 2, z: 3 }, b: { d: 1 }, c: 1 }")
}

func TestPatchUndoesDiff(t *testing.T) {
	values := rapid.OneOf(valuetest.Object(), valuetest.Value(), rapid.Map(valuetest.Text(), value.String))
	property.Check(t, func(t *rapid.T) {
		before, after := values.Draw(t, "before"), values.Draw(t, "after")
		if got, err := value.Patch(before, value.Diff(before, after)); err != nil || !value.Same(got, after) {
			t.Fatalf("%s gives %s (%v)", value.Diff(before, after), got, err)
		}
	})
}

func TestTextChanges(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "é", "è", "😀", "😁", " ", "\n", "%", "+", "the quick fox "}), 0, 80)
	property.Check(t, func(t *rapid.T) {
		common := strings.Join(words.Draw(t, "common"), "")
		text := func() value.Value {
			return value.String(strings.Join(words.Draw(t, "start"), "") + common + strings.Join(words.Draw(t, "end"), ""))
		}
		before, after := text(), text()
		patch := value.Diff(before, after)
		if got, err := value.Patch(before, patch); err != nil || !value.Same(got, after) {
			t.Fatalf("%s gives %s (%v)", patch, got, err)
		}
		if got, err := value.Patch(text(), patch); err == nil && !utf8.ValidString(got.Str()) {
			t.Fatalf("on another text, %s gives %q", patch, got.Str())
		}
	})
}

func TestGeometryRelations(t *testing.T) {
	square := func(from, to float64) orb.Ring {
		return orb.Ring{{from, from}, {to, from}, {to, to}, {from, to}, {from, from}}
	}
	shapes := []orb.Geometry{
		orb.Point{0, 0}, orb.Point{2, 2}, orb.Point{4, 2}, orb.Point{5, 5},
		orb.LineString{{0, 0}, {4, 4}}, orb.LineString{{1, 1}, {2, 2}}, orb.LineString{{0, 0}, {4, 0}}, orb.LineString{{2, 2}, {9, 2}},
		orb.Polygon{square(0, 4)}, orb.Polygon{square(1, 3)}, orb.Polygon{square(0, 4), square(1, 3)},
		orb.MultiPoint{{2, 2}, {1, 1}}, orb.MultiPolygon{{square(0, 4)}, {square(4.5, 6)}},
	}
	// Each row says whether a shape Contains or only intersects each of the others.
	for i, want := range []string{
		"C...i.i.i.i.i", ".C..ii.iii.ii", "..C....ii.i.i", "...C........i",
		"iC..CCiiiiiCi", ".i..iC.iiiiii", "i...i.C.i.i.i", ".iC.ii.Ciiiii",
		"iCi.CCiiCCCCi", ".C..iC.iiCiii", "i.i.iiiiiiCii", ".C..ii.iiiiCi", "iCiCCCiiCCCCC",
	} {
		got := ""
		for _, other := range shapes {
			switch a, b := value.Geometry(shapes[i]), value.Geometry(other); {
			case value.Contains(a, b):
				got += "C"
			case value.Intersects(a, b):
				got += "i"
			default:
				got += "."
			}
		}
		if got != want {
			t.Errorf("%s relates as %s, want %s", value.Geometry(shapes[i]), got, want)
		}
	}
}

func TestCompareText(t *testing.T) {
	for _, c := range []struct {
		collate, numeric bool
		ascending        []string
	}{
		{true, false, []string{"~", "A", "a", "a~", "a10", "a2", "B", "北", "é", "f", "ß", "st"}},
		{false, true, []string{"B", "a2", "a02", "a10", "f", "é"}},
		{true, true, []string{"a2", "a02", "a10", "B", "é", "f"}},
	} {
		if !slices.IsSortedFunc(c.ascending, func(a, b string) int { return value.CompareText(a, b, c.collate, c.numeric) }) {
			t.Errorf("%+v is not in order", c)
		}
	}
}

func TestRandomKey(t *testing.T) {
	a, b := value.RandomKey(), value.RandomKey()
	if !regexp.MustCompile(`^[a-z0-9]{20}$`).MatchString(a.Str()) || value.Same(a, b) {
		t.Errorf("random keys are %s and %s", a, b)
	}
}

func TestDurationSaturates(t *testing.T) {
	if got := duration("300y").Dur().Std(); got != time.Duration(math.MaxInt64) {
		t.Errorf("300 years are %s", got)
	}
}

func TestLoopsCannotNestWithoutEnd(t *testing.T) {
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, value.ErrTooDeep) {
			t.Errorf("nesting ends with %v", err)
		}
	}()
	v := value.None
	for range 100_000 {
		v = array(object("a", value.Record("t", span(v, 1))))
	}
}
