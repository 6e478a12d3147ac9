package schema

import (
	"slices"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// alternatives returns the members of a union, or any other type alone.
func alternatives(t *value.Type) []*value.Type {
	if t.Kind != value.TypeUnion {
		return []*value.Type{t}
	}
	var members []*value.Type
	for _, member := range t.Members {
		members = append(members, alternatives(member)...)
	}
	return members
}

func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// elementType returns the type of the elements of t's arrays and sets. It is
// nil where there are none, or they may be anything.
func elementType(t *value.Type) *value.Type {
	var members []*value.Type
	seen := map[string]bool{}
	for _, list := range alternatives(t) {
		if list.Kind != value.TypeArray && list.Kind != value.TypeSet {
			continue
		}
		for _, member := range alternatives(list.Elem) {
			if member.Kind == value.TypeAny {
				return nil
			}
			if text := member.String(); !seen[text] {
				seen[text] = true
				members = append(members, member)
			}
		}
	}
	switch len(members) {
	case 0:
		return nil
	case 1:
		return members[0]
	}
	return &value.Type{Kind: value.TypeUnion, Members: members}
}

// admitsNested reports whether parent leaves room for a field of type nested
// at the given path below it.
func admitsNested(parent *value.Type, path []syntax.Part, nested *value.Type) bool {
	if parent.Kind == value.TypeAny || nested.Kind == value.TypeAny {
		return true
	}
	if len(path) == 0 && sameAlternatives(parent, nested) {
		return true
	}
	if parent.Kind == value.TypeUnion {
		return every(parent.Members, func(member *value.Type) bool {
			return member.Kind == value.TypeNone || admitsNested(member, path, nested)
		})
	}
	if len(path) == 0 {
		return false
	}
	children, ok := childTypes(parent, path[0])
	return ok && every(children, func(child *value.Type) bool { return admitsNested(child, path[1:], nested) })
}

func sameAlternatives(a, b *value.Type) bool {
	texts := func(t *value.Type) (texts []string) {
		for _, member := range alternatives(t) {
			texts = append(texts, member.String())
		}
		slices.Sort(texts)
		return slices.Compact(texts)
	}
	return slices.Equal(texts(a), texts(b))
}

// childTypes returns the types that parent states for what one step reaches.
// ok is false if no value of that type has such a part.
func childTypes(parent *value.Type, step syntax.Part) (children []*value.Type, ok bool) {
	var key value.Value
	switch step := step.(type) {
	case *syntax.FieldPart:
		key = value.String(step.Name)
	case *syntax.IndexPart:
		key = catalog.Constant(step.Index)
	}
	_, all := step.(*syntax.AllPart)
	named, numbered := key.Kind() == value.KindString, key.Kind() == value.KindInt
	switch parent.Kind {
	case value.TypeObject:
		return nil, all || named
	case value.TypeArray, value.TypeSet:
		return []*value.Type{parent.Elem}, all || numbered && (parent.Length == nil || key.Int() < int64(*parent.Length))
	case value.TypeTuple:
		if numbered && key.Int() >= 0 && key.Int() < int64(len(parent.Members)) {
			return []*value.Type{parent.Members[key.Int()]}, true
		}
		return parent.Members, all
	case value.TypeShape:
		for _, field := range parent.Fields {
			if all || named && field.Name == key.Str() {
				children = append(children, field.Type)
			}
		}
		return children, all || children != nil
	}
	return nil, false
}

// hasParts reports whether a value of type t may have fields or elements. A
// field without a type has a nil one.
func hasParts(t *value.Type) bool {
	return t == nil || slices.ContainsFunc(alternatives(t), func(member *value.Type) bool {
		switch member.Kind {
		case value.TypeAny, value.TypeObject, value.TypeShape, value.TypeArray, value.TypeSet, value.TypeTuple:
			return true
		}
		return false
	})
}

// holdsOnlyRecords reports whether t allows nothing but record ids, lists of
// them, and NONE.
func holdsOnlyRecords(t *value.Type) bool {
	isLink := func(t *value.Type) bool {
		return every(alternatives(t), func(member *value.Type) bool {
			return member.Kind == value.TypeRecord || member.Kind == value.TypeNone
		})
	}
	return t != nil && t.Kind != value.TypeNone && every(alternatives(t), func(member *value.Type) bool {
		switch member.Kind {
		case value.TypeArray, value.TypeSet:
			return isLink(member.Elem)
		case value.TypeTuple:
			return every(member.Members, isLink)
		}
		return isLink(member)
	})
}

// isKeyType reports whether t describes the keys of record ids.
func isKeyType(t *value.Type) bool {
	return every(alternatives(t), func(member *value.Type) bool {
		switch member.Kind {
		case value.TypeAny, value.TypeNumber, value.TypeInt, value.TypeString, value.TypeUUID,
			value.TypeArray, value.TypeSet, value.TypeTuple, value.TypeObject, value.TypeShape:
			return true
		case value.TypeLiteral:
			return member.Literal.Kind() == value.KindInt || member.Literal.Kind() == value.KindString
		}
		return false
	})
}
