package value

import (
	"slices"
	"strings"
)

// reservedWords would read as something other than a name. They are sorted.
var reservedWords = strings.Fields(`after all alter before begin break by cancel commit continue create
	define delete diff false for function if info insert kill let live none null option rand rebuild
	relate remove return select sequence show sleep table throw true update upsert use value where`)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }

func isWord(s string) bool {
	for i := range len(s) {
		if !isWordByte(s[i]) {
			return false
		}
	}
	return s != ""
}

// isName reports whether s reads as one word and not as a number.
func isName(s string) bool { return isWord(s) && !isDigit(s[0]) && !isFloatWord(s) }

func isFloatWord(s string) bool { return s == "NaN" || s == "Infinity" }

// AppendIdent appends an identifier, in backticks if it is not a plain word or
// is a reserved one.
func AppendIdent(dst []byte, name string) []byte {
	if _, reserved := slices.BinarySearch(reservedWords, strings.ToLower(name)); reserved {
		return appendEscaped(dst, name, '`')
	}
	return AppendName(dst, name)
}

// AppendName appends an identifier for a place where no word is reserved, as
// after a dot or a dollar sign.
func AppendName(dst []byte, name string) []byte {
	if isName(name) {
		return append(dst, name...)
	}
	return appendEscaped(dst, name, '`')
}

// AppendFieldName appends the name of a field in an object literal.
func AppendFieldName(dst []byte, name string) []byte {
	if isName(name) {
		return append(dst, name...)
	}
	return appendEscaped(dst, name, '"')
}

// appendKeyText appends either half of a record id, which may start with a digit
// as long as it does not read as a number.
func appendKeyText(dst []byte, s string) []byte {
	if isWord(s) && strings.Trim(s, "0123456789_") != "" && !isFloatWord(s) {
		return append(dst, s...)
	}
	return appendEscaped(dst, s, '`')
}

// AppendQuoted appends a string literal.
func AppendQuoted(dst []byte, s string) []byte {
	if strings.Contains(s, "'") {
		return appendEscaped(dst, s, '"')
	}
	return appendEscaped(dst, s, '\'')
}

var escapes = [256]string{0: `\0`, '\b': `\u{8}`, '\t': `\t`, '\n': `\n`, '\f': `\f`, '\r': `\r`, '\\': `\\`}

func appendEscaped(dst []byte, s string, quote byte) []byte {
	dst = append(dst, quote)
	for i := range len(s) {
		switch c := s[i]; {
		case c == quote:
			dst = append(dst, '\\', c)
		case escapes[c] != "":
			dst = append(dst, escapes[c]...)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, quote)
}
