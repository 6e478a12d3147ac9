package syntax

import (
	"reflect"
	"strings"

	"pgregory.net/rapid"

	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

// trees draws trees of the shapes that the parser gives.
type trees struct {
	t      *rapid.T
	depth  int
	tables bool // A bare name is a table here.
}

var awkwardNames = append(strings.Fields(`a b c x1 _ 1 1a NaN Infinity select value only from at explain always
	into ignore none rand type in and not function sleep if then end where overwrite tb access set fetch é a.b s d`),
	"", "a b", "a`b", "a\nb")

func pick[T any](g trees, options ...T) T { return rapid.SampledFrom(options).Draw(g.t, "") }

func some[T any](g trees, least int, draw func() T) []T {
	var items []T
	for range rapid.IntRange(least, 2).Draw(g.t, "") {
		items = append(items, draw())
	}
	return items
}

func maybe[T any](g trees, draw func() T) (drawn T) {
	if pick(g, false, false, true) {
		return draw()
	}
	return drawn
}

func (g trees) flag() bool   { return pick(g, false, true) }
func (g trees) name() string { return pick(g, awkwardNames...) }
func (g trees) count() *int  { return new(pick(g, 1, 2, 7)) }
func (g trees) key() *Path   { return pathOf(g.name()) }

func (g trees) field() Expr { g.tables = false; return g.expr() }
func (g trees) table() Expr { g.tables = true; return g.expr() }

func (g trees) fieldPath() *Path {
	return &Path{Parts: append([]Part{&FieldPart{g.name()}}, some(g, 0, g.part)...)}
}

func (g trees) kind() *value.Type {
	t, err := ParseType(pick(g, "int", "option<string>", "array<record<a|b>,2>", "-1|'a'", "{a:[int,any]}", "point"))
	if err != nil {
		g.t.Fatal(err)
	}
	return t
}

func (g trees) scalar() Expr {
	v := valuetest.Scalar().Draw(g.t, "")
	if node := (&Literal{Value: v}); spelled(node) == Expr(node) && v.Kind() != value.KindDecimal {
		return node
	}
	return intNode(-1)
}

func (g trees) leaf() Expr {
	switch pick(g, 0, 1, 2, 3, 4) {
	case 0:
		return g.scalar()
	case 1:
		return &Param{g.name()}
	case 2:
		return &RecordID{g.name(), pick(g, intNode(-1), stringNode(g.name()), Expr(&KeyGenerator{"ulid"}))}
	case 3:
		return pick[Expr](g, &Constant{"math::pi"}, &Break{}, &Mock{Table: g.name(), Count: 3}, &Script{Source: " '}' "})
	}
	if g.tables {
		return &TableName{g.name()}
	}
	return g.key()
}

func (g trees) expr() Expr {
	if g.depth == 0 {
		return g.leaf()
	}
	g.depth--
	return pick(g,
		g.leaf, g.path, g.path, g.statement, g.statement,
		func() Expr {
			return &Binary{Op(rapid.IntRange(0, int(OpIntersects)).Draw(g.t, "")), g.expr(), g.expr()}
		},
		func() Expr { return &Binary{pick(g, OpEqual, OpSubtract, OpPower, OpNullCoalesce), g.expr(), g.expr()} },
		func() Expr { return &Unary{pick[byte](g, '!', '-', '+'), g.expr()} },
		func() Expr { return &Cast{g.kind(), g.expr()} },
		func() Expr { return g.span(g.expr) },
		func() Expr { return &Match{g.expr(), g.expr(), maybe(g, g.count), g.flag()} },
		func() Expr { return &Nearest{Left: g.expr(), Right: g.expr(), K: 2, Effort: pick(g, 0, 9)} },
		func() Expr { return &Array{some(g, 0, g.expr)} },
		func() Expr { return &Set{some(g, 0, g.expr)} },
		func() Expr { return &Object{some(g, 0, func() ObjectEntry { return ObjectEntry{g.name(), g.expr()} })} },
		func() Expr { return &RecordID{g.name(), g.span(func() Expr { return &Array{some(g, 0, g.expr)} })} },
		func() Expr {
			return &Call{Name: pick(g, "count", "not", "sleep", "value::diff", "fn::a b"), Args: some(g, 0, g.expr)}
		},
		func() Expr { return &Closure{Params: []TypedParam{{g.name(), maybe(g, g.kind)}}, Body: g.expr()} },
		func() Expr { return &Closure{Returns: g.kind(), Body: g.block()} },
		func() Expr { return g.block() },
	)()
}

func (g trees) block() *Block { return &Block{some(g, 0, g.expr)} }

func (g trees) span(bound func() Expr) *Range {
	r := &Range{Begin: maybe(g, bound), End: maybe(g, bound)}
	r.BeginExcluded, r.EndIncluded = r.Begin != nil && g.flag(), r.End != nil && g.flag()
	return r
}

func (g trees) path() Expr {
	switch pick(g, 0, 1, 2) {
	case 0:
		return &Path{Start: g.expr(), Parts: []Part{&InvokePart{some(g, 0, g.expr)}}}
	case 1:
		return &Path{Start: g.expr(), Parts: some(g, 1, g.part)}
	}
	return &Path{Parts: append(some(g, 1, g.part), g.part())}
}

func (g trees) part() Part {
	if g.depth == 0 {
		return &FieldPart{g.name()}
	}
	g.depth--
	return pick(g,
		func() Part { return &FieldPart{g.name()} },
		func() Part {
			return pick[Part](g, &AllPart{}, &LastPart{}, &FlattenPart{}, &OptionalPart{}, &RepeatPart{})
		},
		func() Part { return &IndexPart{g.expr()} },
		func() Part { return &WherePart{g.field()} },
		func() Part { return &MethodPart{g.name(), some(g, 0, g.expr)} },
		func() Part { return &DestructurePart{[]Destructured{{Name: g.name(), Value: maybe(g, g.field)}}} },
		func() Part {
			return &RecursePart{Min: maybe(g, g.count), Max: maybe(g, g.count), Instruction: pick(g, RecurseLast, RecursePaths), Body: some(g, 0, g.part)}
		},
		func() Part {
			return &LookupPart{
				Direction: pick(g, Out, In, Both, Referenced),
				Targets: some(g, 0, func() LookupTarget {
					return LookupTarget{g.name(), maybe(g, func() *Range { return g.span(func() Expr { return intNode(1) }) }), pick(g, "", "f")}
				}),
				Query: maybe(g, func() *Select { return &Select{Where: g.field()} }),
				Alias: maybe(g, g.key),
			}
		},
	)()
}

func (g trees) column() Column { return Column{g.field(), maybe(g, g.key)} }

func (g trees) fetch() []Expr { return some(g, 0, func() Expr { return g.key() }) }

func (g trees) output() *Output {
	return maybe(g, func() *Output { return &Output{Projection: Projection{Columns: some(g, 1, g.column)}} })
}

func (g trees) data() *Data {
	if g.flag() {
		return &Data{Content: g.field()}
	}
	g.tables = false
	return &Data{Set: some(g, 1, func() Assignment { return Assignment{g.fieldPath(), pick(g, "=", "+=", "+?="), g.field()} })}
}

func (g trees) statement() Expr {
	fields := g
	fields.tables = false
	return pick(g,
		func() Expr {
			return &Select{
				Projection: Projection{Columns: append(some(g, 0, g.column), Column{})}, Only: g.flag(), From: some(g, 1, g.table),
				Where: maybe(g, g.field), Limit: maybe(g, g.field), Start: maybe(g, g.field), Fetch: g.fetch(),
				Order: maybe(g, func() *Order { return &Order{Terms: []OrderTerm{{Path: g.key(), Descending: g.flag()}}} }),
			}
		},
		func() Expr {
			return &Mutation{Verb: Update, Only: g.flag(), Targets: some(g, 1, g.table), Data: maybe(g, g.data), Where: maybe(g, g.field), Output: g.output()}
		},
		func() Expr { return &Mutation{Verb: Delete, Targets: some(g, 1, g.table), Output: g.output()} },
		func() Expr {
			return &Insert{Into: maybe(g, func() Expr { return &TableName{g.name()} }), Value: g.field(), Output: g.output()}
		},
		func() Expr { return &Insert{Columns: []*Path{g.key()}, Rows: [][]Expr{{g.field()}}} },
		func() Expr {
			return &Relate{From: g.field(), Edge: &TableName{g.name()}, To: g.field(), Data: maybe(g, g.data)}
		},
		func() Expr { return &Let{g.name(), maybe(g, g.kind), g.field()} },
		func() Expr { return &Return{g.field(), g.fetch()} },
		func() Expr { return &Throw{g.field()} },
		func() Expr { return &For{g.name(), g.field(), fields.block()} },
		func() Expr { return &Explain{Analyze: g.flag(), Statement: g.field()} },
		func() Expr {
			return &If{some(g, 1, func() Branch { return Branch{g.expr(), g.expr()} }), maybe(g, g.expr)}
		},
		func() Expr { return &If{[]Branch{{g.expr(), g.block()}}, maybe(g, func() Expr { return g.block() })} },
		func() Expr {
			return &DefineField{
				Name: g.key(), Table: stringNode(g.name()), Default: maybe(g, g.field), Value: maybe(g, g.field),
				Assert: maybe(g, g.field), Permissions: Permissions{Select: g.permission(), Update: g.permission(), Delete: Permission{Full: true}},
			}
		},
		func() Expr {
			return &DefineTable{Name: stringNode(g.name()), Permissions: Permissions{g.permission(), g.permission(), g.permission(), g.permission()}}
		},
		func() Expr {
			return &DefineEvent{Name: stringNode(g.name()), Table: stringNode(g.name()), When: g.field(), Then: some(g, 1, g.field)}
		},
		func() Expr { return &DefineFunction{Name: "f", Body: fields.block(), Permission: g.permission()} },
		func() Expr { return &Remove{Entity: EntityTable, Name: stringNode(g.name())} },
	)()
}

func (g trees) permission() Permission {
	where := maybe(g, g.field)
	return Permission{Full: where == nil && g.flag(), Where: where}
}

// sameTree compares trees, and the values in them by value.Identical.
func sameTree(a, b any) bool { return sameNode(reflect.ValueOf(a), reflect.ValueOf(b)) }

func sameNode(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return a.IsValid() == b.IsValid() && !a.IsValid()
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return sameNode(a.Elem(), b.Elem())
	case reflect.Slice:
		same := a.Len() == b.Len()
		for i := 0; same && i < a.Len(); i++ {
			same = sameNode(a.Index(i), b.Index(i))
		}
		return same
	case reflect.Struct:
		if v, ok := reflect.TypeAssert[value.Value](a); ok {
			return value.Identical(v, b.Interface().(value.Value))
		}
		same := true
		for i := 0; same && i < a.NumField(); i++ {
			same = sameNode(a.Field(i), b.Field(i))
		}
		return same
	}
	return a.Equal(b)
}
