package builtin

import (
	"fmt"
	"math"
	"strings"

	"github.com/varodb/varo/sql/value"
)

// Param is one parameter of a function.
type Param struct {
	Name, Type string
	Optional   bool
	Variadic   bool // Takes all remaining arguments, of which there may be none.

	kinds, elements kindSet
}

// kindSet has a bit for each kind of value, which makes a type check one test.
type kindSet uint32

const (
	anyKind     = ^kindSet(0)
	numberKinds = kindSet(1<<value.KindInt | 1<<value.KindFloat | 1<<value.KindDecimal)
)

func (s kindSet) has(v value.Value) bool { return s&(1<<v.Kind()) != 0 }

var kindsByName = map[string]kindSet{
	"any": anyKind, "none": 1 << value.KindNone, "null": 1 << value.KindNull,
	"float": 1 << value.KindFloat, "decimal": 1 << value.KindDecimal,
	"number": numberKinds, "bool": 1 << value.KindBool, "int": 1 << value.KindInt,
	"string": 1 << value.KindString, "duration": 1 << value.KindDuration, "datetime": 1 << value.KindDatetime,
	"uuid": 1 << value.KindUUID, "array": 1 << value.KindArray, "set": 1 << value.KindSet,
	"object": 1 << value.KindObject, "geometry": 1 << value.KindGeometry, "bytes": 1 << value.KindBytes,
	"table": 1 << value.KindTable, "record": 1 << value.KindRecord, "file": 1 << value.KindFile,
	"regex": 1 << value.KindRegex, "range": 1 << value.KindRange, "function": 1 << value.KindClosure,
}

// parseSignature reads "name(a int, b? string|regex, c... array<number>) result".
func parseSignature(signature string) *Func {
	name, rest, _ := strings.Cut(signature, "(")
	params, result, _ := strings.Cut(rest, ") ")
	f := &Func{Name: name, Result: result}
	if params == "" {
		return f
	}
	for text := range strings.SplitSeq(params, ", ") {
		p := parseParam(text)
		f.Params = append(f.Params, p)
		f.maxArgs++
		switch {
		case p.Variadic:
			f.maxArgs = math.MaxInt
		case !p.Optional:
			f.minArgs++
		}
	}
	return f
}

func parseParam(text string) Param {
	var p Param
	p.Name, p.Type, _ = strings.Cut(text, " ")
	p.Name, p.Optional = strings.CutSuffix(p.Name, "?")
	p.Name, p.Variadic = strings.CutSuffix(p.Name, "...")
	outer, element, typed := strings.Cut(strings.TrimSuffix(p.Type, ">"), "<")
	p.kinds = parseKinds(outer)
	if typed {
		p.elements = parseKinds(element)
	}
	return p
}

func parseKinds(union string) (kinds kindSet) {
	for name := range strings.SplitSeq(union, "|") {
		if kindsByName[name] == 0 {
			panic("builtin: a signature names the unknown type " + name)
		}
		kinds |= kindsByName[name]
	}
	return kinds
}

// Signature returns the function's name, parameters and result as documented.
func (f *Func) Signature() string {
	params := make([]string, len(f.Params))
	for i, p := range f.Params {
		switch {
		case p.Variadic:
			params[i] = "..." + p.Name + ": " + p.Type
		case p.Optional:
			params[i] = p.Name + "?: " + p.Type
		default:
			params[i] = p.Name + ": " + p.Type
		}
	}
	return f.Name + "(" + strings.Join(params, ", ") + ") -> " + f.Result
}

// check makes args fit the parameters. The only coercion is of a whole float
// or decimal to an int.
func (f *Func) check(args []value.Value) error {
	if len(args) < f.minArgs || len(args) > f.maxArgs {
		return f.reject("takes %s, not %d", f.arity(), len(args))
	}
	for i, arg := range args {
		p := &f.Params[min(i, len(f.Params)-1)]
		if !p.kinds.has(arg) {
			n, whole := wholeNumber(arg)
			if !whole || !p.kinds.has(value.Int(n)) {
				return f.reject("argument %d (%s) must be of type %s, not %s", i+1, p.Name, p.Type, arg.Kind())
			}
			args[i] = value.Int(n)
		}
		if p.elements == 0 || !arg.IsList() {
			continue
		}
		for _, item := range arg.Items() {
			if !p.elements.has(item) {
				return f.reject("argument %d (%s) must be of type %s, but holds a value of type %s", i+1, p.Name, p.Type, item.Kind())
			}
		}
	}
	return nil
}

func wholeNumber(v value.Value) (int64, bool) {
	if !v.IsNumber() {
		return 0, false
	}
	return v.AsInt()
}

func (f *Func) arity() string {
	noun := "arguments"
	if f.minArgs == 1 && (f.maxArgs == 1 || f.maxArgs == math.MaxInt) {
		noun = "argument"
	}
	switch f.maxArgs {
	case f.minArgs:
		return fmt.Sprintf("%d %s", f.minArgs, noun)
	case math.MaxInt:
		return fmt.Sprintf("at least %d %s", f.minArgs, noun)
	}
	return fmt.Sprintf("%d to %d %s", f.minArgs, f.maxArgs, noun)
}
