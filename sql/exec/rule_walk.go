package exec

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/value"
)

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
