package value

import "fmt"

// The limits on values.
const (
	// MaxDepth is how deeply a value that is stored or received may nest.
	MaxDepth = 256
	// MaxGenerated is the most elements, or bytes of text, that one operation
	// makes out of a count, as when a range becomes an array.
	MaxGenerated = 1 << 20
)

// ErrTooDeep refuses a value that nests past MaxDepth.
var ErrTooDeep = fmt.Errorf("the value nests more than %d levels deep", MaxDepth)
