package builtin

import (
	"context"

	"github.com/varodb/varo/sql/value"
)

// The limits on what a function builds out of small arguments.
const (
	MaxGeneratedBytes = value.MaxGenerated // Of text from string::repeat, replace, concat and join.
	MaxGeneratedItems = value.MaxGenerated // Of an array from array::range, repeat, combine and the like.
	MaxResponseBytes  = 64 << 20           // Of a response to http::get and the like.
)

var (
	errTextTooLong  = invalid("the result would be longer than %d bytes", MaxGeneratedBytes)
	errArrayTooLong = invalid("the result would have more than %d elements", MaxGeneratedItems)
)

// exceeds reports whether count things of one size pass a limit, without overflow.
func exceeds(count, size, limit int64) bool { return size > 0 && count > limit/size }

// interrupted is called at each step of a long loop, and now and then looks
// whether the statement was cancelled.
func interrupted(env Env, step int) error {
	if step&255 != 255 {
		return nil
	}
	return context.Cause(env.Context())
}
