package exec

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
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
	reads                              fieldSet // By computed.
	permissions                        permissions
}

func (c *compiler) fieldRule(field *catalog.Field, all []*catalog.Field) *fieldRule {
	def, parts := field.Def, field.Path.Parts
	rule := &fieldRule{
		Field: field, place: c.place(parts), typed: make([]bool, len(parts)+1), permissions: c.permissions(&def.Permissions),
		byDefault: c.value(def.Default), value: c.value(def.Value), assert: c.value(def.Assert), computed: c.value(def.Computed),
	}
	rule.root, _ = firstField(parts)
	rule.reads.add(def.Computed)
	for n := 1; n < len(parts); n++ {
		parent := syntax.Print(&syntax.Path{Parts: parts[:n]})
		rule.typed[n] = slices.ContainsFunc(all, func(other *catalog.Field) bool { return other.Name == parent && other.Def.Type != nil })
	}
	return rule
}

// fieldValues holds one place of a record as it is now, as it was stored, and
// as the statement gave it.
type fieldValues struct {
	now, before, input value.Value
	// gone says that what held the place has been removed, so that only permission
	// to remove it is in question.
	gone bool
}

func (v fieldValues) at(index value.Value) fieldValues {
	return fieldValues{now: element(v.now, index), before: element(v.before, index), input: element(v.input, index)}
}

// fieldVisitor returns the value that a field should have. NONE removes it.
type fieldVisitor func(fieldValues) (value.Value, error)

// atField visits each value that a rule covers, and returns the changed row.
func (t *Tx) atField(rule *fieldRule, row fieldValues, visit fieldVisitor) (value.Value, error) {
	v, _, err := t.descendField(rule, 0, row, visit)
	return v, err
}

func (t *Tx) descendField(rule *fieldRule, depth int, v fieldValues, visit fieldVisitor) (_ value.Value, changed bool, err error) {
	if depth == len(rule.place) {
		next, err := visit(v)
		return next, !value.Identical(next, v.now), err
	}
	step, isObject := &rule.place[depth], v.now.Kind() == value.KindObject
	// Removing a field is a change too, and may need permission.
	guarded := !v.before.IsNone() && rule.guardsWrites() && t.restricted(auth.Edit)
	if guarded {
		if err := t.checkRemovals(rule, depth, v, visit); err != nil {
			return value.None, false, err
		}
	}
	guarded = guarded && v.before.Kind() == value.KindObject
	var names []string
	switch {
	case v.now.IsList():
		return t.descendItems(rule, depth, v, visit)
	case step.isField && (isObject || !rule.typed[depth] || guarded):
		names = []string{step.name}
	case !step.isField && step.index == nil:
		if isObject {
			names = appendNames(names, v.now)
		}
		if guarded {
			names = slices.Compact(slices.Sorted(slices.Values(appendNames(names, v.before))))
		}
	}
	var fields value.Fields
	for _, name := range names {
		inner := fieldValues{v.now.Get(name), v.before.Get(name), v.input.Get(name), v.gone || !isObject && rule.typed[depth]}
		next, differs, err := t.descendField(rule, depth+1, inner, visit)
		if err != nil {
			return value.None, false, err
		}
		if !differs {
			continue
		}
		if !isObject && !v.now.IsNullish() {
			return value.None, false, fmt.Errorf("the field `%s` cannot be set inside a value of type %s", rule.Name, v.now.Kind())
		}
		if !changed && isObject {
			fields = v.now.CloneFields(1)
		}
		if changed = true; next.IsNone() {
			fields.Delete(name)
		} else {
			fields.Set(name, next)
		}
	}
	if !changed {
		return v.now, false, nil
	}
	return value.Object(fields), true, nil
}

// checkRemovals refuses to drop a guarded value along with the list, or the
// element, that held it. Unlike a field of an object, it has no place to go back to.
func (t *Tx) checkRemovals(rule *fieldRule, depth int, v fieldValues, visit fieldVisitor) error {
	if !v.before.IsList() && !v.now.IsList() {
		return nil
	}
	dropped := func(depth int, before value.Value) error {
		_, restored, err := t.descendField(rule, depth, fieldValues{before: before, gone: true}, visit)
		if err == nil && restored {
			err = fmt.Errorf("you may not remove the field `%s`: %w", rule.Name, errForbidden)
		}
		return err
	}
	if !v.before.IsList() {
		return dropped(depth, v.before)
	}
	step, items, kept := &rule.place[depth], v.before.Items(), 0
	if v.now.IsList() {
		kept = v.now.Len()
	}
	if !step.isField {
		depth++
	}
	picks, err := t.picker(step, items)
	for i := kept; i < len(items) && err == nil; i++ {
		var picked bool
		if picked, err = picks(i, items[i]); picked {
			err = dropped(depth, items[i])
		}
	}
	return err
}

func appendNames(names []string, object value.Value) []string {
	for _, field := range object.Fields() {
		names = append(names, field.Name)
	}
	return names
}

func (t *Tx) descendItems(rule *fieldRule, depth int, v fieldValues, visit fieldVisitor) (_ value.Value, changed bool, err error) {
	step, items := &rule.place[depth], v.now.Items()
	picks, err := t.picker(step, items)
	if !step.isField { // A field of an array is that field of each element.
		depth++
	}
	for i := 0; i < len(items) && err == nil; i++ {
		var picked, differs bool
		var next value.Value
		if picked, err = picks(i, items[i]); picked {
			next, differs, err = t.descendField(rule, depth, v.at(value.Int(int64(i))), visit)
		}
		if differs && !changed {
			items, changed = slices.Clone(items), true
		}
		if differs {
			items[i] = next
		}
	}
	if !changed || err != nil {
		return v.now, false, err
	}
	return likeList(v.now, items), true, nil
}

// guardsWrites reports whether not everyone may change the field.
func (rule *fieldRule) guardsWrites() bool { return !rule.permissions.updating.full }

// applyRules gives the row of a change its defaults and values, and checks it.
func (t *Tx) applyRules(ch *change) (err error) {
	tb, input := ch.table, ch.after
	for _, rule := range tb.computed {
		ch.after = ch.after.Without(rule.root)
	}
	var rule *fieldRule
	visit := func(at fieldValues) (value.Value, error) { return t.applyRule(rule, ch, at) }
	for _, rule = range tb.rules {
		if rule.Name == "id" {
			err = t.checkID(rule, ch)
		} else {
			ch.after, err = t.atField(rule, fieldValues{now: ch.after, before: ch.before, input: input}, visit)
		}
		if err != nil {
			return err
		}
	}
	if path, found := tb.shape.unknownField(ch.after); found {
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
