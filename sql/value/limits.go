package value

import "fmt"

// The limits on values.
const (
	// MaxDepth is how deeply a value that is stored or received may nest.
	MaxDepth = 256
	// MaxGenerated is the most elements, or bytes of text, that one operation
	// makes out of a count, as when a range becomes an array.
	MaxGenerated = 1 << 20
	// maxRegexBytes is the total length of the regexes in a value that is stored or
	// received. Compiled, a pattern can take thousands of times its length.
	maxRegexBytes = 16 << 10
)

// ErrTooDeep refuses a value that nests past MaxDepth.
var ErrTooDeep = fmt.Errorf("the value nests more than %d levels deep", MaxDepth)

var errRegexBytes = fmt.Errorf("the regexes in the value are longer than %d bytes in all", maxRegexBytes)

// maxBuiltDepth bounds what a loop can build in memory, because a walk over a
// value of any depth would overflow the stack and end the process. Past it, a
// constructor panics with ErrTooDeep, which fails one query.
const maxBuiltDepth = 16 * MaxDepth

// depth is how deeply v nests, counting an encoded object as flat.
func (v Value) depth() uint32 {
	if v.kind < KindArray {
		return 0
	}
	return v.aux >> 1
}

// above returns v marked as one level deeper than its deepest part.
func (v Value) above(deepest uint32) Value {
	if deepest >= maxBuiltDepth {
		panic(ErrTooDeep)
	}
	v.aux = (deepest + 1) << 1
	return v
}
