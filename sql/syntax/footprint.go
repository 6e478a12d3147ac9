package syntax

import "strings"

// What a token and a statement take once parsed and compiled, on average.
const (
	bytesPerToken     = 80
	bytesPerStatement = 1 << 10
)

// Footprint estimates, in one quick pass, the memory that text needs to be parsed
// and compiled. A string counts as one token, however long.
func Footprint[T string | []byte](text T) int64 {
	bytes, quotesHold := int64(len(text)), true
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c <= ' ' || strings.IndexByte(",:)]}", c) >= 0:
			continue
		case c == ';':
			bytes += bytesPerStatement
		case isQuote(c) && quotesHold:
			for at++; at < len(text) && text[at] != c; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case isWordByte(c):
			for at+1 < len(text) && (isWordByte(text[at+1]) || isDigit(c) && text[at+1] == '.') {
				at++
			}
		case c == '-' && at+1 < len(text) && isDigit(text[at+1]):
			continue
		default:
			// In a comment, a regex or a quoted name, a quote opens no string.
			quotesHold = quotesHold && c < 0x80 && strings.IndexByte("-/#`", c) < 0
		}
		bytes += bytesPerToken
	}
	return bytes
}
