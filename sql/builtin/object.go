package builtin

import "github.com/varodb/varo/sql/value"

func init() {
	declare("object::keys(object object) array<string>", "The names of the fields, in order.",
		"({ b: 1, a: 2 }) => ['a', 'b']", eachField(func(f value.Field) value.Value { return value.String(f.Name) }))
	declare("object::values(object object) array", "The values of the fields, in order of name.",
		"({ b: 1, a: 2 }) => [2, 1]", eachField(func(f value.Field) value.Value { return f.Value }))
	declare("object::entries(object object) array<array>", "The fields as pairs of name and value.",
		"({ a: 1 }) => [['a', 1]]", eachField(func(f value.Field) value.Value {
			return value.Array([]value.Value{value.String(f.Name), f.Value})
		}))
	declare("object::from_entries(entries array<array>) object", "An object made of pairs of name and value.",
		"([['a', 1]]) => { a: 1 }", func(_ Env, a []value.Value) (value.Value, error) {
			fields := make([]value.Field, len(a[0].Items()))
			for i, entry := range a[0].Items() {
				pair := entry.Items()
				if len(pair) != 2 {
					return value.None, invalid("each entry must be a pair of name and value")
				}
				fields[i] = value.Field{Name: display(pair[0]), Value: pair[1]}
			}
			return value.ObjectOf(fields...), nil
		})
	declare("object::len(object object) int", "The number of fields.",
		"({ a: 1, b: 2 }) => 2", func(_ Env, a []value.Value) (value.Value, error) { return count(a[0].Len()), nil })
	declare("object::is_empty(object object) bool", "Whether the object has no fields.",
		"({}) => true", func(_ Env, a []value.Value) (value.Value, error) { return value.Bool(a[0].Len() == 0), nil })
	declare("object::extend(object object, other object) object", "The fields of both objects; the other's replace those of the same name.",
		"({ a: 1, b: 1 }, { b: 2 }) => { a: 1, b: 2 }", func(_ Env, a []value.Value) (value.Value, error) {
			return overlay(a[0], a[1]), nil
		})
	declare("object::remove(object object, names string|array<string>) object", "The object without the named fields.",
		"({ a: 1, b: 2 }, 'a') => { b: 2 }", func(_ Env, a []value.Value) (value.Value, error) {
			removed := tallyOf(spread(a[1], arrayKind))
			var kept value.Fields
			for _, f := range a[0].Fields() {
				if !removed.has(value.String(f.Name)) {
					kept = append(kept, f)
				}
			}
			return value.Object(kept), nil
		})
	declare("object::matches(object object, pattern object) bool", "Whether the object has every field of the pattern, with an equal value.",
		"({ a: 1, b: 2 }, { a: 1 }) => true", func(_ Env, a []value.Value) (value.Value, error) {
			for _, f := range a[1].Fields() {
				if !value.Equal(a[0].Get(f.Name), f.Value) {
					return value.Bool(false), nil
				}
			}
			return value.Bool(true), nil
		})
}

func eachField(convert func(value.Field) value.Value) body {
	return func(_ Env, a []value.Value) (value.Value, error) { return mapItems(a[0].Fields(), convert), nil }
}

// overlay returns base with the fields of top, without merging nested objects.
func overlay(base, top value.Value) value.Value {
	return value.ObjectOf(append(base.CloneFields(top.Len()), top.Fields()...)...)
}
