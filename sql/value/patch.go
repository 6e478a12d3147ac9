package value

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

var (
	escapePointer   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")
	textDiffer      = diffmatchpatch.New()
)

// Diff returns the JSON Patch that turns before into after. A changed string is
// a "change" operation that holds a diff-match-patch text.
func Diff(before, after Value) Value { return Array(appendDiff(nil, "", before, after)) }

func operation(op, path string, v ...Value) Value {
	fields := Fields{{"op", String(op)}, {"path", String(path)}}
	for _, v := range v {
		fields = append(fields, Field{"value", v})
	}
	return Object(fields)
}

func appendDiff(ops []Value, path string, before, after Value) []Value {
	switch {
	case before.kind == KindObject && after.kind == KindObject:
		old, fields := before.Fields(), after.Fields()
		for _, f := range old {
			if _, kept := fields.Lookup(f.Name); !kept {
				ops = append(ops, operation("remove", path+"/"+escapePointer.Replace(f.Name)))
			}
		}
		for _, f := range fields {
			at := path + "/" + escapePointer.Replace(f.Name)
			if was, found := old.Lookup(f.Name); found {
				ops = appendDiff(ops, at, was, f.Value)
			} else {
				ops = append(ops, operation("add", at, f.Value))
			}
		}
		return ops
	case before.kind == KindArray && after.kind == KindArray:
		old, items := before.Items(), after.Items()
		for i, item := range items {
			if at := path + "/" + strconv.Itoa(i); i < len(old) {
				ops = appendDiff(ops, at, old[i], item)
			} else {
				ops = append(ops, operation("add", at, item))
			}
		}
		// From the end, so that no removal shifts the next one's index.
		for i := len(old) - 1; i >= len(items); i-- {
			ops = append(ops, operation("remove", path+"/"+strconv.Itoa(i)))
		}
		return ops
	case Same(before, after):
		return ops
	case before.kind == KindString && after.kind == KindString:
		return append(ops, operation("change", path, diffText(before.Str(), after.Str())))
	}
	return append(ops, operation("replace", path, after))
}

// bareStart matches a hunk's range that leaves out its count of 1. Only a header
// starts with @@, since the other lines start with a sign or a space.
var bareStart = regexp.MustCompile(`(?m)^(@@ -\d+|@@ \S+ \+\d+) `)

// diffText spells out every count, as SurrealDB does.
func diffText(before, after string) Value {
	text := textDiffer.PatchToText(textDiffer.PatchMake(before, after))
	for range 2 { // A header has two ranges.
		text = bareStart.ReplaceAllString(text, "$1,1 ")
	}
	return String(text)
}

// Patch applies a JSON Patch, with the "change" operation that Diff makes.
func Patch(v, ops Value) (Value, error) {
	if ops.kind != KindArray {
		return None, fmt.Errorf("a patch is an array of operations, not %s", brief(ops))
	}
	for _, op := range ops.Items() {
		var err error
		if v, err = applyOperation(v, op); err != nil {
			return None, fmt.Errorf("cannot apply the patch operation %s: %w", brief(op), err)
		}
	}
	return v, nil
}

func pointerOf(op Value, member string) ([]string, error) {
	text := op.Get(member)
	if text.kind != KindString {
		return nil, fmt.Errorf("it needs a string in %q", member)
	}
	var path []string
	if pointer, ok := strings.CutPrefix(text.Str(), "/"); ok {
		path = strings.Split(pointer, "/")
	} else { // Not a JSON Pointer: the whole value, or a path such as a.b.
		path = strings.FieldsFunc(pointer, func(r rune) bool { return r == '/' || r == '.' })
	}
	if len(path) > MaxDepth {
		return nil, ErrTooDeep
	}
	for i, step := range path {
		path[i] = unescapePointer.Replace(step)
	}
	return path, nil
}

func applyOperation(v, op Value) (Value, error) {
	path, err := pointerOf(op, "path")
	if err != nil {
		return None, err
	}
	name := op.Get("op").RawString()
	operand, given := op.Lookup("value")
	switch name {
	case "remove":
		return edit(v, path, editRemove, None)
	case "copy", "move":
		from, err := pointerOf(op, "from")
		if err != nil {
			return None, err
		}
		if operand = pick(v, from); name == "move" {
			if v, err = edit(v, from, editRemove, None); err != nil {
				return None, err
			}
		}
		return edit(v, path, editReplace, operand)
	}
	switch {
	case !slices.Contains([]string{"add", "replace", "change", "test"}, name):
		return None, errors.New(`"op" is not add, remove, replace, change, copy, move or test`)
	case !given:
		return None, errors.New(`it needs a "value"`)
	case name == "add":
		return edit(v, path, editAdd, operand)
	case name == "test":
		if found := pick(v, path); !Same(found, operand) {
			return None, fmt.Errorf("the value there is %s", brief(found))
		}
		return v, nil
	case name == "change":
		if operand, err = changeText(pick(v, path), operand); err != nil {
			return None, err
		}
	}
	return edit(v, path, editReplace, operand)
}

func changeText(text, change Value) (Value, error) {
	if text.kind != KindString || change.kind != KindString {
		return None, errors.New("only a string can change, and only by a string")
	}
	patches, err := textDiffer.PatchFromText(change.Str())
	if err != nil {
		return None, err
	}
	changed, applied := textDiffer.PatchApply(patches, text.Str())
	if slices.Contains(applied, false) {
		return None, errors.New("the text to change is not there")
	}
	return String(strings.ToValidUTF8(changed, "\uFFFD")), nil
}

func pick(v Value, path []string) Value {
	for _, step := range path {
		if i, err := strconv.Atoi(step); v.IsList() && err == nil && i >= 0 && i < v.Len() {
			v = v.Items()[i]
		} else {
			v = v.Get(step)
		}
	}
	return v
}

type editKind uint8

const (
	editAdd editKind = iota
	editReplace
	editRemove
)

// edit returns v with the place at path edited. It makes missing objects on the way.
func edit(v Value, path []string, kind editKind, operand Value) (Value, error) {
	switch {
	case len(path) == 0 && kind == editAdd && v.IsList():
		return Increment(v, operand)
	case len(path) == 0:
		return operand, nil
	case v.IsList():
		items, err := editItems(slices.Clone(v.Items()), path, kind, operand)
		return listOf(v.kind, items), err
	}
	child, found := v.Lookup(path[0])
	switch {
	case kind == editRemove && (!found || len(path) == 1):
		return v.Without(path[0]), nil
	case v.kind != KindObject && !v.IsNullish():
		return None, fmt.Errorf("%s has no field %q", brief(v), path[0])
	}
	child, err := edit(child, path[1:], kind, operand)
	return v.With(path[0], child), err
}

func editItems(items []Value, path []string, kind editKind, operand Value) ([]Value, error) {
	i, err := strconv.Atoi(path[0])
	if path[0] == "-" {
		i, err = len(items), nil
	}
	last := len(path) == 1
	switch {
	case err == nil && kind == editAdd && last && i >= 0:
		return slices.Insert(items, min(i, len(items)), operand), nil
	case err != nil || i < 0 || i >= len(items):
		if kind == editRemove {
			return items, nil
		}
		return nil, fmt.Errorf("an array of %d has no position %q", len(items), path[0])
	case kind == editRemove && last:
		return slices.Delete(items, i, i+1), nil
	}
	items[i], err = edit(items[i], path[1:], kind, operand)
	return items, err
}
