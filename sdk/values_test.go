package sdk_test

import (
	"encoding/json"
	"errors"
	"math"
	"testing"
	"time"
	"uuid"

	"github.com/fxamacker/cbor/v2"
	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sdk"
)

func TestValuesAreTheirSurrealQL(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	id := uuid.MustParse("0190d9df-ac1b-7e0e-a3b1-0123456789ab")
	ring := sdk.Line{{X: 0, Y: 0}, {X: 1, Y: 0}, {X: 1, Y: 1}, {X: 0, Y: 0}}
	for text, v := range map[string]any{
		"NULL": nil, "-7": int64(-7), "1.5f": 1.5, "'a'": "a", `b"C6F6F7"`: []byte{0xC6, 0xF6, 0xF7},
		"19.99dec": sdk.Decimal("19.99"), "u'" + id.String() + "'": id,
		"d'1969-07-20T20:17:40.000000001Z'": time.Date(1969, 7, 20, 20, 17, 40, 1, time.UTC),
		"0ns":                               time.Duration(0), "1h": time.Hour, "1s5ns": time.Second + 5,
		"type::table('t')": sdk.Table("t"), "t:1": sdk.ID("t", 1), "t:[1, 1m]": sdk.ID("t", []any{int64(1), time.Minute}),
		"t:1>..=5":    sdk.ID("t", sdk.Range{Begin: sdk.Bound{Value: int64(1), Excluded: true}, End: sdk.Bound{Value: int64(5)}}),
		"(1..)":       sdk.Range{Begin: sdk.Bound{Value: int64(1)}},
		"<set>[1, 2]": sdk.Set{int64(1), int64(2)}, "/a+/": sdk.Regex("a+"), "(1.5, 2.0)": sdk.Point{X: 1.5, Y: 2},
		"{ type: 'Polygon', coordinates: [[[0, 0], [1, 0], [1, 1], [0, 0]]] }": sdk.Polygon{ring},
		"{ a: [{ b: 1w }] }": map[string]any{"a": []any{map[string]any{"b": 7 * 24 * time.Hour}}},
	} {
		f.expect("RETURN "+text, v)
		texts := must(sdk.Query[[]string](f.ctx, f.db, "[type::of($v), type::of("+text+"), <string>[$v], <string>["+text+"]]", sdk.Vars{"v": v}))
		if texts[0] != texts[1] || texts[2] != texts[3] {
			t.Errorf("%s arrives as %q", text, texts)
		}
	}
}

func TestStructs(t *testing.T) {
	type event struct {
		ID    sdk.RecordID  `json:"id"`
		At    time.Time     `json:"at"`
		For   time.Duration `json:"for"`
		Note  *string       `json:"note,omitempty"`
		Total sdk.Decimal   `json:"total"`
		Tags  []string      `json:"tags"`
		Extra sdk.Raw       `json:"extra"`
	}
	f := newFixture(t, sdk.Options{})
	got := must(sdk.Query[event](f.ctx, f.db, "{ id: NONE, note: NONE, at: NONE, total: 3, tags: <set>['a'], extra: [NONE, NULL, 1m, duration::max] }", nil))
	f.same(must(sdk.Query[bool](f.ctx, f.db, "RETURN $v = [NONE, NULL, 1m, duration::max]", sdk.Vars{"v": got.Extra})), true)
	got.Extra = nil
	f.same(got, event{Total: "3", Tags: []string{"a"}})

	made := must(sdk.Create[event](f.ctx, f.db, sdk.Table("event"), event{At: time.Unix(5, 6), For: time.Minute}))
	f.same([]any{made.ID.Table, made.At, made.For}, []any{"event", time.Unix(5, 6).UTC(), time.Minute})
	f.expect("SELECT VALUE [note, extra, tags] = [NONE, NONE, []] FROM event", []any{true})

	for _, err := range []error{
		errorOf(sdk.Query[time.Duration](f.ctx, f.db, "duration::max", nil)),
		errorOf(sdk.Query[sdk.RecordID](f.ctx, f.db, "'t:1'", nil)),
		errorOf(f.db.Query(f.ctx, "$v", sdk.Vars{"v": -time.Second})),
		errorOf(f.db.Query(f.ctx, "$v", sdk.Vars{"v": uint64(math.MaxUint64)})),
		errorOf(f.db.Query(f.ctx, "$v", sdk.Vars{"v": func() {}})),
	} {
		if err == nil || errors.Is(err, sdk.ErrOutcomeUnknown) {
			t.Errorf("a value that does not fit gave %v", err)
		}
	}
	f.same(len(must(sdk.Query[[]int](f.ctx, f.db, "array::range(0, 200000)", nil))), 200_000)
}

func TestRecordIDText(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	name := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.StringMatching("[a1_e`\\\\\n:]{1,4}"))
	property.Check(t, func(t *rapid.T) {
		id := sdk.ID(name.Draw(t, "table"), rapid.OneOf(name.AsAny(), rapid.Int().AsAny(), rapid.Just[any](uuid.UUID{1})).Draw(t, "key"))
		var back sdk.RecordID
		if err := json.Unmarshal(must(json.Marshal(id)), &back); err != nil || back != id {
			t.Fatalf("%s reads back as %#v, %v", id, back, err)
		}
		if read, err := sdk.Query[sdk.RecordID](f.ctx, f.db, "RETURN "+id.String(), nil); err != nil || read != id {
			t.Fatalf("the server reads %s as %#v, %v", id, read, err)
		}
	})
	complex := sdk.ID("t", []any{"it's", 1.0, time.Unix(1, 0).UTC(), sdk.ID("u", 1), map[string]any{"a b": nil}})
	f.expect("RETURN "+complex.String(), complex)
	for _, text := range []string{"t", "t:", "t:1; DELETE t", "t:[1]", "t:99999999999999999999"} {
		if id, err := sdk.ParseRecordID(text); err == nil {
			t.Errorf("%q parses as %v", text, id)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{0x83, 0xC6, 0xF6, 0xCC, 0x82, 0x20, 0x01, 0xCE, 0x81, 0x1B})
	f.Add([]byte{0x7B, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF})
	f.Fuzz(func(t *testing.T, data []byte) {
		var v any
		if sdk.Raw(data).Decode(&v) == nil && cbor.Wellformed(data) != nil && len(data) < 32 {
			t.Errorf("%x is malformed, and decodes as %v", data, v)
		}
	})
}
