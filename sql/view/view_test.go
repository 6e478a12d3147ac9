package view_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
	"github.com/varodb/varo/sql/view"
)

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t *testing.T) func(rapid.TB) kv.Txn {
	store, err := open.Store("memory", open.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	return func(t rapid.TB) kv.Txn {
		tx, err := store.Begin()
		check(t, err)
		return tx
	}
}

func groupsOf(space keys.Space, names ...string) view.Groups {
	g := view.Groups{Space: space}
	for _, name := range names {
		g.Funcs = append(g.Funcs, aggregate.Lookup(name))
	}
	return g
}

func source(n int) value.Value { return value.Record("t", value.Int(int64(n))) }

// rows maps the id of each row of a view to its text.
type rows map[string]string

func (r rows) apply(g view.Group) {
	if delete(r, g.ID.String()); !g.Empty {
		r[g.ID.String()] = value.Array(slices.Concat(g.Key, g.Results)).String()
	}
}

// selected groups the source rows afresh, in the order of their ids.
func selected(t *rapid.T, g view.Groups, sources map[int]*view.Contribution) (texts []string) {
	var members []*view.Contribution
	for _, n := range slices.Sorted(maps.Keys(sources)) {
		members = append(members, sources[n])
	}
	for len(members) > 0 {
		row := slices.Clone(members[0].Key)
		inGroup := func(c *view.Contribution) bool { return value.Same(c.Key[0], row[0]) }
		for i, f := range g.Funcs {
			accumulator := f.New()
			for _, member := range members {
				if inGroup(member) {
					check(t, accumulator.Add(member.Args[i]))
				}
			}
			result, err := accumulator.Result()
			check(t, err)
			row = append(row, result)
		}
		texts, members = append(texts, value.Array(row).String()), slices.DeleteFunc(members, inGroup)
	}
	slices.Sort(texts)
	return texts
}

func TestViewEqualsItsSelect(t *testing.T) {
	names := []string{"count", "math::sum", "math::mean", "math::variance", "math::min", "math::max", "math::median", "array::group"}
	moved, built, begin := groupsOf(1, names...), groupsOf(2, names...), begin(t)
	long := strings.Repeat("x", 3000)
	groupKeys := rapid.OneOf(valuetest.Value(), rapid.SampledFrom([]value.Value{
		value.Int(1), value.Float(1), value.None, value.String(long + "a"), value.String(long + "b"),
	}))
	args := rapid.OneOf(valuetest.Number(), valuetest.Int(), rapid.Just(value.None))
	property.Check(t, func(t *rapid.T) {
		tx, sources, kept := begin(t), map[int]*view.Contribution{}, rows{}
		defer tx.Cancel()
		pool := rapid.SampledFrom(append(rapid.SliceOfN(groupKeys, 1, 2).Draw(t, "keys"), value.Int(1), value.Float(1)))
		move := func(n int, next *view.Contribution) {
			if delete(sources, n); next != nil {
				sources[n] = next
			}
			changed, err := moved.Move(tx, source(n), next)
			check(t, err)
			for _, group := range changed {
				if kept.apply(group); len(keys.AppendRecord(nil, 1, group.ID)) > kv.MaxKeyBytes {
					t.Fatalf("the id %s is too long", group.ID)
				}
			}
			if got, want := slices.Sorted(maps.Values(kept)), selected(t, moved, sources); !slices.Equal(got, want) {
				t.Fatalf("the view has %q, want %q", got, want)
			}
		}
		for range rapid.IntRange(10, 40).Draw(t, "moves") {
			var next *view.Contribution
			if rapid.IntRange(0, 3).Draw(t, "stays") < 3 {
				next = &view.Contribution{Key: []value.Value{pool.Draw(t, "key")}, Args: slices.Repeat([]value.Value{args.Draw(t, "arg")}, len(names))}
			}
			move(rapid.IntRange(0, 9).Draw(t, "source"), next)
		}

		builder, fresh := built.Build(tx), rows{}
		remaining := rapid.Permutation(slices.Sorted(maps.Keys(sources))).Draw(t, "order")
		for _, n := range remaining {
			check(t, builder.Add(source(n), sources[n]))
		}
		check(t, builder.Finish(func(g view.Group) error { fresh.apply(g); return nil }))
		if !maps.Equal(fresh, kept) {
			t.Fatalf("building gives %q, want %q", fresh, kept)
		}

		for _, n := range remaining {
			move(n, nil)
		}
		check(t, tx.Scan(keys.SpaceRange(moved.Space), func(left []kv.Entry) (bool, error) {
			t.Fatalf("an empty view keeps %q", left)
			return false, nil
		}))
	})
}

func TestBuildingManyGroups(t *testing.T) {
	const groups = 5000
	tx := begin(t)(t)
	defer tx.Cancel()
	builder, pairs := groupsOf(1, "count").Build(tx), 0
	for n := range 2 * groups {
		check(t, builder.Add(source(n), &view.Contribution{Key: []value.Value{value.Int(int64(n % groups))}, Args: []value.Value{value.Bool(true)}}))
	}
	check(t, builder.Finish(func(g view.Group) error {
		if g.Results[0].Int() == 2 {
			pairs++
		}
		return nil
	}))
	if pairs != groups {
		t.Errorf("%d groups have both their rows, want %d", pairs, groups)
	}
}

func TestOnlyAWrongKindIsRefused(t *testing.T) {
	tx, g := begin(t)(t), groupsOf(1, "math::sum")
	defer tx.Cancel()
	for _, arg := range []value.Value{value.None, value.Null, value.Int(1), value.String("a")} {
		if _, err := g.Move(tx, source(1), &view.Contribution{Args: []value.Value{arg}}); (err != nil) != (arg.Kind() == value.KindString) {
			t.Errorf("summing %s gives %v", arg, err)
		}
	}
}
