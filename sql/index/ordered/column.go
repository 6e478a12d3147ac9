package ordered

import (
	"slices"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// ListPath returns the path a.b when p is a.b.*, and otherwise nil. An index on
// a.b.* is kept as one on a.b: both find rows by their elements, and this way
// a list of links is indexed by ids, not by the records that .* would fetch.
func ListPath(p *syntax.Path) []syntax.Part {
	last := len(p.Parts) - 1
	if p.Start != nil || last < 1 {
		return nil
	}
	if _, all := p.Parts[last].(*syntax.AllPart); !all {
		return nil
	}
	for _, part := range p.Parts[:last] {
		if _, field := part.(*syntax.FieldPart); !field {
			return nil
		}
	}
	return p.Parts[:last]
}

// columnValues returns what an index keeps for row, and whether that depends on
// the stored record alone.
func columnValues(paths []*syntax.Path, row Row) (values []value.Value, stable bool) {
	values, stable = row.Columns, true
	for i, path := range paths {
		if fields := ListPath(path); fields != nil {
			list, ok := nestedField(row.Record, fields)
			if ok {
				values = slices.Clone(values)
				values[i] = list
			}
			stable = stable && ok
		} else if path.Start != nil || mayLeaveRow(row.Record, path.Parts, false) {
			stable = false
		}
	}
	return values, stable
}

// nestedField reads a path of fields, provided it passes through objects only.
func nestedField(v value.Value, fields []syntax.Part) (value.Value, bool) {
	for _, field := range fields {
		if v.Kind() != value.KindObject {
			return value.None, v.IsNone()
		}
		v = v.Get(field.(*syntax.FieldPart).Name)
	}
	return v, true
}

// mayLeaveRow reports whether applying parts to v may read anything outside v.
// It errs towards yes. mapped says that v is one of several results, so that a
// position may pick among those instead of within v.
func mayLeaveRow(v value.Value, parts []syntax.Part, mapped bool) bool {
	if len(parts) == 0 {
		return false
	}
	rest := parts[1:]
	anyItem := func(parts []syntax.Part) bool {
		return slices.ContainsFunc(v.Items(), func(item value.Value) bool { return mayLeaveRow(item, parts, true) })
	}
	isLink := v.Kind() == value.KindRecord
	switch part := parts[0].(type) {
	case *syntax.FieldPart:
		if v.IsList() {
			return anyItem(parts)
		}
		return isLink || mayLeaveRow(v.Get(part.Name), rest, mapped)
	case *syntax.AllPart:
		if v.IsList() {
			return anyItem(rest) || slices.ContainsFunc(v.Items(), isRecord) || mapped && holdsLink(v)
		}
	case *syntax.FlattenPart:
		if len(rest) == 0 && !isLink {
			return false
		}
	case *syntax.LastPart, *syntax.IndexPart:
		if isLink && v.Record().Key.Kind() == value.KindArray {
			v = v.Record().Key
		}
		if at, ok := position(part, v); ok && !mapped {
			return mayLeaveRow(v.Items()[at], rest, false)
		}
	case *syntax.MethodPart:
		if isLink && part.Name == "id" && len(part.Args) == 0 {
			return mayLeaveRow(v.Record().Key, rest, mapped)
		}
	}
	return holdsLink(v) || slices.ContainsFunc(parts, runsCode)
}

// position returns the element of list that part picks, if that is plain to see.
func position(part syntax.Part, list value.Value) (int, bool) {
	if !list.IsList() {
		return 0, false
	}
	at := int64(len(list.Items()) - 1)
	if index, ok := part.(*syntax.IndexPart); ok {
		literal, ok := index.Index.(*syntax.Literal)
		if !ok || literal.Value.Kind() != value.KindInt {
			return 0, false
		}
		at = literal.Value.Int()
	}
	return int(at), at >= 0 && at < int64(len(list.Items()))
}

// runsCode reports whether part does more than select from its input.
func runsCode(part syntax.Part) bool {
	switch part := part.(type) {
	case *syntax.FieldPart, *syntax.AllPart, *syntax.FlattenPart, *syntax.LastPart, *syntax.OptionalPart:
		return false
	case *syntax.IndexPart:
		_, literal := part.Index.(*syntax.Literal)
		return !literal
	}
	return true
}

func isRecord(v value.Value) bool { return v.Kind() == value.KindRecord }

func holdsLink(v value.Value) bool {
	switch {
	case v.IsList():
		return slices.ContainsFunc(v.Items(), holdsLink)
	case v.Kind() == value.KindObject:
		return slices.ContainsFunc(v.Fields(), func(f value.Field) bool { return holdsLink(f.Value) })
	}
	return isRecord(v)
}

// matchesOthers reports whether v, or an element of it, is equal under = to
// values that have another key.
func matchesOthers(v value.Value) bool {
	isRegex := func(v value.Value) bool { return v.Kind() == value.KindRegex }
	return isRegex(v) || v.IsList() && slices.ContainsFunc(v.Items(), isRegex)
}
