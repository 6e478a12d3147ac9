package exec

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/value"
)

// presentsAsStored reports whether present would leave all of a table's rows alone.
func (t *Tx) presentsAsStored(tb *table, need *analyze.FieldSet) bool {
	if t.restricted(auth.View) && (!tb.permissions.selecting.full || len(tb.hidden) > 0) {
		return false
	}
	return !slices.ContainsFunc(tb.computed, func(rule *fieldRule) bool { return need.Has(rule.root) })
}

// present turns a stored row into the row that the caller may see, or NONE.
// Every row that reaches a caller's expression or result passes through here.
func (t *Tx) present(tb *table, row value.Value, need *analyze.FieldSet) (value.Value, error) {
	if !t.restricted(auth.View) {
		return t.withComputed(tb, row, need)
	}
	whole, err := t.judged(tb, row, &tb.guardsRead)
	if err != nil {
		return value.None, err
	}
	if ok, err := t.permits(&tb.permissions.selecting, whole); !ok {
		return value.None, err
	}
	return t.masked(tb, row, whole, need)
}

// judged returns a row as a permission clause sees it.
func (t *Tx) judged(tb *table, row value.Value, need *analyze.FieldSet) (value.Value, error) {
	if len(tb.computed) == 0 {
		return row, nil
	}
	was := t.trusted
	t.trusted = true
	whole, err := t.withComputed(tb, row, need)
	if t.trusted = was; err != nil {
		return value.None, t.concealed(err)
	}
	return whole, nil
}

// masked takes out of row the fields that the caller may not select, and adds
// computed fields, which see only what is left.
func (t *Tx) masked(tb *table, row, whole value.Value, need *analyze.FieldSet) (value.Value, error) {
	row, err := t.withoutHidden(tb, row, whole)
	if err != nil || len(tb.computed) == 0 {
		return row, err
	}
	return t.compute(tb, row, need, func(rule *fieldRule, v value.Value) (bool, error) {
		return t.permits(&rule.permissions.selecting, whole, binding{"value", v})
	})
}

func (t *Tx) withoutHidden(tb *table, row, whole value.Value) (_ value.Value, err error) {
	for _, rule := range tb.hidden {
		row, err = t.atField(rule, fieldValues{now: row}, func(at fieldValues) (value.Value, error) {
			if at.now.IsNone() {
				return at.now, nil
			}
			if ok, err := t.permits(&rule.permissions.selecting, whole, binding{"value", at.now}); !ok {
				return value.None, err
			}
			return at.now, nil
		})
		if err != nil {
			return value.None, err
		}
	}
	return row, nil
}

// withComputed adds the computed fields that are needed.
func (t *Tx) withComputed(tb *table, row value.Value, need *analyze.FieldSet) (value.Value, error) {
	if len(tb.computed) == 0 {
		return row, nil
	}
	return t.compute(tb, row, need, nil)
}

func (t *Tx) compute(tb *table, row value.Value, need *analyze.FieldSet, visible func(*fieldRule, value.Value) (bool, error)) (value.Value, error) {
	for _, rule := range neededComputed(tb.computed, need) {
		v, err := t.detachedOn(row, rule.computed)
		if err != nil {
			return value.None, err
		}
		if v, err = coerce(v, rule.Def.Type); err != nil {
			return value.None, fmt.Errorf("the computed field `%s` of %s has the wrong type: %w", rule.Name, row.Get("id"), err)
		}
		shown := true
		if visible != nil {
			if shown, err = visible(rule, v); err != nil {
				return value.None, err
			}
		}
		if shown {
			row = row.With(rule.root, v)
		}
	}
	return row, nil
}

// neededComputed returns the fields in need and those that they read, in order.
func neededComputed(computed []*fieldRule, need *analyze.FieldSet) (needed []*fieldRule) {
	if need.All {
		return computed
	}
	for _, rule := range slices.Backward(computed) {
		if need.Has(rule.root) || slices.ContainsFunc(needed, func(later *fieldRule) bool { return later.reads.Has(rule.root) }) {
			needed = append(needed, rule)
		}
	}
	slices.Reverse(needed)
	return needed
}

// inDependencyOrder sorts computed fields so that each follows those it names.
func inDependencyOrder(computed []*fieldRule) (ordered []*fieldRule) {
	placed := map[*fieldRule]bool{}
	var visit func(*fieldRule)
	visit = func(rule *fieldRule) {
		if placed[rule] {
			return
		}
		placed[rule] = true
		for _, other := range computed {
			if slices.Contains(rule.reads.Names, other.root) {
				visit(other)
			}
		}
		ordered = append(ordered, rule)
	}
	for _, rule := range computed {
		visit(rule)
	}
	return ordered
}
