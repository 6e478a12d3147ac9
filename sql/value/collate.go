package value

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gosimple/unidecode"
)

// CompareText orders strings for ORDER BY. With collate, letters compare by their
// lower-case ASCII transliteration and follow all other characters, and the
// original breaks ties. With numeric, runs of digits compare as numbers.
func CompareText(a, b string, collate, numeric bool) int {
	x, y := a, b
	if collate {
		x, y = collationKey(a), collationKey(b)
	}
	if numeric {
		return cmp.Or(compareNatural(x, y), cmp.Compare(len(x), len(y)), strings.Compare(a, b))
	}
	return cmp.Or(strings.Compare(x, y), strings.Compare(a, b))
}

// collationKey puts a zero byte before all but letters and digits, to sort them first.
func collationKey(s string) string {
	key := make([]byte, 0, 2*len(s))
	for _, r := range s {
		if r < utf8.RuneSelf || !isAlphanumeric(r) {
			key = appendCollated(key, r)
			continue
		}
		for _, c := range strings.TrimSpace(unidecode.Unidecode(string(r))) {
			key = appendCollated(key, c)
		}
	}
	return aliasString(key)
}

func appendCollated(key []byte, r rune) []byte {
	if !isAlphanumeric(r) {
		return utf8.AppendRune(append(key, 0), r)
	}
	return append(key, byte(unicode.ToLower(r)))
}

func isAlphanumeric(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Other_Alphabetic, r)
}

func compareNatural(a, b string) int {
	for a != "" && b != "" {
		if !isDigit(a[0]) || !isDigit(b[0]) {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a, b = a[1:], b[1:]
			continue
		}
		var x, y string
		x, a = cutNumber(a)
		y, b = cutNumber(b)
		if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

// cutNumber splits off the leading digits, less their leading zeros.
func cutNumber(s string) (digits, rest string) {
	end := 0
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	return strings.TrimLeft(s[:end], "0"), s[end:]
}
