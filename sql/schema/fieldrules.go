package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
)

// fieldRule returns why f may not join t, or replace its namesake there.
type fieldRule func(t *catalog.Table, f *catalog.Field) error

var (
	// soundnessRules hold for every field, since the executor relies on them.
	soundnessRules = []fieldRule{idRule, computedClausesRule, computedNestingRule, computedIndexRule, computedCycleRule, nestedReferenceRule}
	// consistencyRules catch mistakes in a DEFINE FIELD. Later statements can
	// lead a schema away from them, so an import is not held to them.
	consistencyRules = []fieldRule{parentTypeRule, referenceTypeRule, flexibleRule}
)

func checkField(t *catalog.Table, f *catalog.Field, rules []fieldRule) error {
	for _, rule := range rules {
		if err := rule(t, f); err != nil {
			return err
		}
	}
	return nil
}

// writeClause names a clause of def that changes or follows a stored value, or
// returns "".
func writeClause(def *syntax.DefineField) string {
	switch {
	case def.Value != nil:
		return "VALUE"
	case def.Default != nil:
		return "DEFAULT"
	case def.Reference != nil:
		return "REFERENCE"
	}
	return ""
}

func idRule(_ *catalog.Table, f *catalog.Field) error {
	clause := writeClause(f.Def)
	if f.Def.Computed != nil {
		clause = "COMPUTED"
	}
	switch {
	case f.Name != "id":
	case clause != "":
		return fmt.Errorf("the field `id` cannot have a %s clause", clause)
	case f.Def.Type != nil && !isKeyType(f.Def.Type):
		return fmt.Errorf("the field `id` cannot have the type `%s`, which is not that of a record's key", f.Def.Type)
	}
	return nil
}

func computedClausesRule(_ *catalog.Table, f *catalog.Field) error {
	clause := writeClause(f.Def)
	switch {
	case f.Def.Assert != nil:
		clause = "ASSERT"
	case f.Def.ReadOnly:
		clause = "READONLY"
	}
	if f.Def.Computed != nil && clause != "" {
		return fmt.Errorf("the field `%s` cannot have both COMPUTED and %s", f.Name, clause)
	}
	return nil
}

// outermost returns the name of the top-level field that a path lies in.
func outermost(path *syntax.Path) string {
	return catalog.FieldName(path.Parts[:min(1, len(path.Parts))])
}

func isComputed(f *catalog.Field) bool { return f != nil && f.Def.Computed != nil }

// isElements reports whether f is like tags.*, which a list's type brings along.
func isElements(f *catalog.Field) bool {
	return len(f.Path.Parts) > 1 && every(f.Path.Parts[1:], func(part syntax.Part) bool {
		_, all := part.(*syntax.AllPart)
		return all
	})
}

func computedNestingRule(t *catalog.Table, f *catalog.Field) error {
	if len(f.Path.Parts) > 1 {
		switch parent := t.Field(outermost(f.Path)); {
		case isComputed(f):
			return fmt.Errorf("the field `%s` cannot be COMPUTED, since it is not at the top level", f.Name)
		case isComputed(parent) && !isElements(f):
			return fmt.Errorf("the field `%s` cannot be defined inside the COMPUTED field `%s`", f.Name, parent.Name)
		}
	}
	if !isComputed(f) {
		return nil
	}
	for _, other := range t.Fields {
		if len(other.Path.Parts) > 1 && !isElements(other) && outermost(other.Path) == f.Name {
			return fmt.Errorf("the field `%s` cannot be COMPUTED, since `%s` is defined inside it", f.Name, other.Name)
		}
	}
	return nil
}

func computedIndexRule(t *catalog.Table, f *catalog.Field) error {
	if !isComputed(f) {
		return nil
	}
	for _, ix := range t.Indexes {
		if slices.ContainsFunc(ix.Columns, func(column *syntax.Path) bool { return outermost(column) == f.Name }) {
			return errIndexedComputed(ix.Name, f.Name)
		}
	}
	return nil
}

func errIndexedComputed(index, field string) error {
	return fmt.Errorf("the index '%s' cannot cover the COMPUTED field `%s`", index, field)
}

// computedCycleRule looks only for cycles through f, as there were none before.
func computedCycleRule(t *catalog.Table, f *catalog.Field) error {
	seen := map[string]bool{}
	var cycle func(from *catalog.Field, trail []string) []string
	cycle = func(from *catalog.Field, trail []string) []string {
		if !isComputed(from) || seen[from.Name] {
			return nil
		}
		seen[from.Name] = true
		trail = append(trail, from.Name)
		for _, name := range fieldsRead(from.Def.Computed) {
			if name == f.Name {
				return append(trail, name)
			}
			if found := cycle(t.Field(name), trail); found != nil {
				return found
			}
		}
		return nil
	}
	if found := cycle(f, nil); found != nil {
		return fmt.Errorf("COMPUTED fields cannot depend on themselves: %s", strings.Join(found, " -> "))
	}
	return nil
}

// fieldsRead returns the top-level fields of the current row that e names.
// Subqueries and filters have rows of their own.
func fieldsRead(e syntax.Expr) (names []string) {
	syntax.Walk(e, func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.Select, *syntax.Mutation, *syntax.Insert, *syntax.Relate:
			return false
		case *syntax.Path:
			if start, ok := e.Start.(*syntax.Param); e.Start == nil || ok && (start.Name == "this" || start.Name == "self") {
				names = append(names, outermost(e))
			} else {
				names = append(names, fieldsRead(e.Start)...)
			}
			for _, part := range e.Parts {
				if method, ok := part.(*syntax.MethodPart); ok {
					names = append(names, fieldsRead(&syntax.Array{Items: method.Args})...)
				}
			}
			return false
		}
		return true
	})
	return names
}

func nestedReferenceRule(_ *catalog.Table, f *catalog.Field) error {
	if f.Def.Reference != nil && len(f.Path.Parts) > 1 {
		return fmt.Errorf("the field `%s` cannot be a REFERENCE, since it is not at the top level", f.Name)
	}
	return nil
}

func parentTypeRule(t *catalog.Table, f *catalog.Field) error {
	for depth := 1; depth < len(f.Path.Parts) && f.Def.Type != nil; depth++ {
		parent := t.Field(catalog.FieldName(f.Path.Parts[:depth]))
		if parent != nil && parent.Def.Type != nil && !admitsNested(parent.Def.Type, f.Path.Parts[depth:], f.Def.Type) {
			return fmt.Errorf("the field `%s` of type `%s` does not fit inside `%s` of type `%s`", f.Name, f.Def.Type, parent.Name, parent.Def.Type)
		}
	}
	return nil
}

func referenceTypeRule(_ *catalog.Table, f *catalog.Field) error {
	if f.Def.Reference != nil && !holdsOnlyRecords(f.Def.Type) {
		return fmt.Errorf("the field `%s` cannot be a REFERENCE unless its type is a record or a list of records", f.Name)
	}
	return nil
}

func flexibleRule(t *catalog.Table, f *catalog.Field) error {
	if f.Def.Flexible && !t.Def.Schemafull {
		return fault.Thrown("FLEXIBLE can only be used in SCHEMAFULL tables")
	}
	return nil
}
