package exec

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// fieldRule is a compiled DEFINE FIELD.
type fieldRule struct {
	*catalog.Field
	root  string // The top-level field that it is or lies in.
	place place
	// typed[n] says that the first n steps of place have a type of their own.
	// If that type let a value without fields pass, the rule has nothing to check.
	typed []bool

	byDefault, value, assert, computed evalFunc
	reads                              analyze.FieldSet // By computed.
	permissions                        permissions
	// standsAlone says that it is a top-level field whose clauses read no other.
	standsAlone bool
}

func (c *compiler) fieldRule(field *catalog.Field, all []*catalog.Field) *fieldRule {
	def, parts := field.Def, field.Path.Parts
	rule := &fieldRule{
		Field: field, place: c.place(parts), typed: make([]bool, len(parts)+1), permissions: c.permissions(&def.Permissions),
		byDefault: c.value(def.Default), value: c.value(def.Value), assert: c.value(def.Assert), computed: c.value(def.Computed),
	}
	rule.root, _ = analyze.FirstField(parts)
	rule.reads.Add(def.Computed)
	rule.standsAlone = len(parts) == 1 && rule.place[0].isField && rule.permissions.creating.full && !rule.guardsWrites() &&
		!slices.ContainsFunc([]syntax.Expr{def.Default, def.Value, def.Assert}, func(e syntax.Expr) bool { return e != nil && !analyze.Fixed(e) })
	for n := 1; n < len(parts); n++ {
		parent := syntax.Print(&syntax.Path{Parts: parts[:n]})
		rule.typed[n] = slices.ContainsFunc(all, func(other *catalog.Field) bool { return other.Name == parent && other.Def.Type != nil })
	}
	return rule
}

// guardsWrites reports whether not everyone may change the field.
func (rule *fieldRule) guardsWrites() bool { return !rule.permissions.updating.full }

// applyRules gives the row of a change its defaults and values, and checks it.
func (t *Tx) applyRules(ch *change) (err error) {
	tb, input := ch.table, ch.after
	for _, rule := range tb.computed {
		ch.after = ch.after.Without(rule.root)
	}
	// Fields that stand alone are set together, or each would copy the row.
	var pending []value.Field
	var rule *fieldRule
	visit := func(at fieldValues) (value.Value, error) { return t.applyRule(rule, ch, at) }
	for _, rule = range tb.rules {
		if !rule.standsAlone {
			ch.after, pending = ch.after.WithAll(pending), pending[:0]
		}
		switch {
		case rule.Name == "id":
			err = t.checkID(rule, ch)
		case rule.standsAlone:
			at := fieldValues{now: ch.after.Get(rule.root), before: ch.before.Get(rule.root), input: input.Get(rule.root)}
			var next value.Value
			if next, err = visit(at); !value.Identical(next, at.now) {
				pending = append(pending, value.Field{Name: rule.root, Value: next})
			}
		default:
			ch.after, err = t.atField(rule, fieldValues{now: ch.after, before: ch.before, input: input}, visit)
		}
		if err != nil {
			return err
		}
	}
	ch.after = ch.after.WithAll(pending)
	if path, found := tb.shape.UnknownField(ch.after); found {
		return fmt.Errorf("the table '%s' is schemafull and has no field '%s'", tb.Name, path)
	}
	return nil
}

func (t *Tx) checkID(rule *fieldRule, ch *change) error {
	if !ch.before.IsNone() {
		return nil
	}
	if kind := rule.Def.Type; kind != nil && !kind.Accepts(ch.id) {
		if _, err := value.Coerce(ch.id.Record().Key, kind); err != nil {
			return rule.wrongType(ch, err)
		}
	}
	return t.checkAssertion(rule, ch, fieldValues{now: ch.id, input: ch.id})
}

func (rule *fieldRule) wrongType(ch *change, cause error) error {
	if ch.hides(rule.root) {
		return fmt.Errorf("wrong type for the field `%s` of %s: it must stay of type `%s`", rule.Name, ch.id, rule.Def.Type)
	}
	return fmt.Errorf("wrong type for the field `%s` of %s: %s", rule.Name, ch.id, cause.Error())
}

func (t *Tx) applyRule(rule *fieldRule, ch *change, at fieldValues) (_ value.Value, err error) {
	def, isNew := rule.Def, ch.before.IsNone()
	if t.restricted(auth.Edit) && !value.Identical(at.now, at.before) {
		guard := &rule.permissions.updating
		if isNew {
			guard = &rule.permissions.creating
		}
		if ok, err := t.permits(guard, ch.after, at.bindings()...); err != nil {
			return value.None, err
		} else if !ok {
			at.now, at.input = at.before, value.None
		}
	}
	if at.gone {
		return at.now, nil
	}
	if def.ReadOnly && !isNew {
		if value.Same(at.now, at.before) || at.now.IsNone() && ch.keepsReadOnly {
			return at.before, nil
		}
		return value.None, fmt.Errorf("the field `%s` of %s is read-only", rule.Name, ch.id)
	}
	if at.now.IsNone() && rule.byDefault != nil && (isNew || def.DefaultAlways) {
		if at.now, err = t.evalRule(rule.byDefault, ch, at); err != nil {
			return value.None, err
		}
	}
	if rule.value != nil {
		if !at.now.IsNone() {
			if at.now, err = coerce(at.now, def.Type); err != nil {
				return value.None, rule.wrongType(ch, err)
			}
		}
		if at.now, err = t.evalRule(rule.value, ch, at); err != nil {
			return value.None, err
		}
	}
	if at.now, err = coerce(at.now, def.Type); err != nil {
		return value.None, rule.wrongType(ch, err)
	}
	return at.now, t.checkAssertion(rule, ch, at)
}

func (t *Tx) checkAssertion(rule *fieldRule, ch *change, at fieldValues) error {
	if rule.assert == nil || at.now.IsNone() && rule.Def.Type != nil && rule.Def.Type.Kind != value.TypeAny {
		return nil
	}
	verdict, err := t.evalRule(rule.assert, ch, at)
	if err != nil || verdict.Truthy() {
		return err
	}
	found := at.now.String()
	if ch.hides(rule.root) || !rule.permissions.selecting.full && t.restricted(auth.View) {
		found = "the value"
	}
	return fmt.Errorf("%s for the field `%s` of %s does not meet its ASSERT: %s", found, rule.Name, ch.id, syntax.Print(rule.Def.Assert))
}

func (v fieldValues) bindings() []binding {
	return []binding{{"value", v.now}, {"after", v.now}, {"before", v.before}, {"input", v.input}}
}

func (t *Tx) evalRule(eval evalFunc, ch *change, at fieldValues) (value.Value, error) {
	outer := len(t.vars)
	t.vars = append(t.vars, at.bindings()...)
	v, err := t.detachedOn(ch.after, eval)
	if t.unbind(outer); err != nil && ch.hidesAny() {
		err = t.concealed(err)
	}
	return withoutNone(v), err
}
