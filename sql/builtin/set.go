package builtin

import (
	"slices"

	"github.com/varodb/varo/sql/value"
)

func init() {
	declare("set::add(set set, item any) set", "Adds a value, or each element of an array or set.",
		"({1, 2}, [2, 3]) => {1, 2, 3}", func(_ Env, a []value.Value) (value.Value, error) {
			return extended(a[0], spread(a[1], listKinds)), nil
		})
	declare("set::remove(set set, item any) set", "Removes a value, or each element of an array or set.",
		"({1, 2, 3}, 2) => {1, 3}", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Set(without(a[0].Items(), spread(a[1], listKinds))), nil
		})
	declare("set::contains(set set, item any) bool", "Whether the set holds the value.",
		"({1, 2}, 2) => true", func(_ Env, a []value.Value) (value.Value, error) {
			_, found := slices.BinarySearchFunc(a[0].Items(), a[1], value.Compare)
			return value.Bool(found), nil
		})
	declare("set::all(set set, test? any) bool", "Whether every element is truthy, equals a value or passes a closure.", "({1, 2}, |$n| $n > 1) => false", listAll)
	declare("set::any(set set, test? any) bool", "Whether some element is truthy, equals a value or passes a closure.", "({1, 2}, |$n| $n > 1) => true", listAny)
	declare("set::at(set set, index int) any", "The element at a position in sorted order; a negative one counts from the end.", "({3, 1, 2}, -1) => 3", listAt)
	declare("set::complement(set set, other set) set", "The elements that the other set lacks.", "({1, 2, 3}, {3, 4}) => {1, 2}", listComplement)
	declare("set::difference(set set, other set) set", "The elements that only one of the sets holds.", "({1, 2}, {2, 3}) => {1, 3}", listDifference)
	declare("set::filter(set set, test any) set", "The elements that equal a value or pass a closure.", "({1, 2, 3}, |$n| $n > 1) => {2, 3}", listFilter)
	declare("set::find(set set, test any) any", "The first element that equals a value or passes a closure.", "({1, 2, 3}, |$n| $n > 1) => 2", listFind)
	declare("set::first(set set) any", "The first element in sorted order.", "({2, 1}) => 1", listFirst)
	declare("set::flatten(set set) set", "Replaces nested arrays and sets by their elements, one level deep.", "({[1, 2], [2, 3]}) => {1, 2, 3}", listFlatten)
	declare("set::fold(set set, initial any, step function) any", "Combines the elements with a closure of the total and the element.", "({1, 2}, 10, |$sum, $n| $sum + $n) => 13", listFold)
	declare("set::intersect(set set, other set) set", "The elements that both sets hold.", "({1, 2, 3}, {2, 3, 4}) => {2, 3}", listIntersect)
	declare("set::is_empty(set set) bool", "Whether the set has no elements.", "({1, 2}) => false", listIsEmpty)
	declare("set::join(set set, separator string) string", "The elements as text, with a separator between them.", "({2, 1}, '-') => '1-2'", listJoin)
	declare("set::last(set set) any", "The last element in sorted order.", "({2, 1}) => 2", listLast)
	declare("set::len(set set) int", "The number of elements.", "({1, 1, 2}) => 2", listLen)
	declare("set::map(set set, convert function) set", "The closure's results for the elements.", "({1, 2, 3}, |$n| $n % 2) => {0, 1}", listMap)
	declare("set::max(set set) any", "The greatest element.", "({1, 2}) => 2", listMax)
	declare("set::min(set set) any", "The least element.", "({1, 2}) => 1", listMin)
	declare("set::reduce(set set, step function) any", "Like `set::fold`, starting from the first element.", "({2, 3}, |$a, $b| $a * $b) => 6", listReduce)
	declare("set::slice(set set, start? int|range, end? int) set", "The elements from start up to, but without, end.", "({1, 2, 3, 4}, 1, 3) => {2, 3}", listSlice)
	declare("set::union(set set, other set) set", "The elements of both sets.", "({1, 2}, {2, 3}) => {1, 2, 3}", listUnion)
}
