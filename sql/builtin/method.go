package builtin

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/varodb/varo/sql/value"
)

// Method returns the function behind receiver.name(...), or nil. The receiver
// becomes its first argument.
func Method(receiver value.Value, name string) *Func { return methods()[receiver.Kind()][name] }

// MethodName returns the function's name as a method, or "" if it is none.
func (f *Func) MethodName() string {
	for _, byName := range methods() {
		for name, method := range byName {
			if method == f {
				return name
			}
		}
	}
	return ""
}

// A methodFamily makes the functions under a prefix methods of some kinds:
// with the prefix "string::", string::html::encode is .html_encode().
type methodFamily struct {
	receivers kindSet
	prefix    string
	keeps     string // The start of each method's name.
	only      string // When set, the only names, apart by spaces.
	except    string
}

// A later family overrides an earlier one: on a string, .is_uuid() asks about
// the text.
var methodFamilies = []methodFamily{
	{receivers: anyKind, prefix: "value::"},
	{receivers: anyKind, prefix: "array::", only: "repeat"},
	{receivers: anyKind, prefix: "type::is_", keeps: "is_"},
	{receivers: anyKind, prefix: "type::", keeps: "type_", only: "of"},
	{receivers: anyKind, prefix: "type::", keeps: "to_", only: "array bool bytes datetime decimal duration float geometry int number point range record set string string_lossy uuid"},
	{receivers: numberKinds, prefix: "math::", only: "abs acos acot asin atan ceil cos cot deg2rad floor ln log log10 log2 rad2deg round sign sin tan"},
	{receivers: 1 << value.KindString, prefix: "string::"},
	{receivers: 1 << value.KindDuration, prefix: "duration::", only: "days hours micros millis mins nanos secs weeks years"},
	{receivers: 1 << value.KindDatetime, prefix: "time::", except: "max min"},
	{receivers: 1 << value.KindArray, prefix: "array::"},
	{receivers: 1 << value.KindArray, prefix: "vector::", keeps: "vector_"},
	{receivers: 1 << value.KindSet, prefix: "set::"},
	{receivers: 1 << value.KindObject, prefix: "object::"},
	{receivers: 1 << value.KindGeometry, prefix: "geo::"},
	{receivers: 1 << value.KindBytes, prefix: "bytes::"},
	{receivers: 1 << value.KindRecord, prefix: "record::"},
	{receivers: 1 << value.KindFile, prefix: "file::"},
}

// methods holds, for each kind, its methods by name.
var methods = sync.OnceValue(func() []map[string]*Func {
	byKind := make([]map[string]*Func, value.KindClosure+1)
	for kind := range byKind {
		byKind[kind] = map[string]*Func{}
	}
	for _, family := range methodFamilies {
		members := family.members()
		for kind := range byKind {
			if family.receivers&(1<<kind) != 0 {
				maps.Copy(byKind[kind], members)
			}
		}
	}
	return byKind
})

// members leaves out functions whose first parameter cannot take the receiver.
func (m methodFamily) members() map[string]*Func {
	only, except := strings.Fields(m.only), strings.Fields(m.except)
	members := map[string]*Func{}
	for name, f := range functions {
		name, ok := strings.CutPrefix(name, m.prefix)
		if !ok || len(f.Params) == 0 || f.Params[0].kinds&m.receivers == 0 {
			continue
		}
		if (len(only) == 0 || slices.Contains(only, name)) && !slices.Contains(except, name) {
			members[m.keeps+strings.ReplaceAll(name, "::", "_")] = f
		}
	}
	return members
}
