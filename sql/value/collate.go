package value

import (
	"cmp"
	"strings"
	"sync"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// A Collator serves one goroutine at a time.
var (
	collators        = sync.Pool{New: func() any { return collate.New(language.Und, collate.Loose) }}
	numericCollators = sync.Pool{New: func() any { return collate.New(language.Und, collate.Loose, collate.Numeric) }}
)

// CompareText orders strings for ORDER BY. With collate, case and accents only
// break ties; with numeric, runs of digits compare as numbers.
func CompareText(a, b string, collate, numeric bool) int {
	order := 0
	switch {
	case collate && numeric:
		order = cmp.Or(compareCollated(&numericCollators, a, b), cmp.Compare(len(a), len(b)))
	case collate:
		order = compareCollated(&collators, a, b)
	case numeric:
		order = cmp.Or(compareNatural(a, b), cmp.Compare(len(a), len(b)))
	}
	return cmp.Or(order, strings.Compare(a, b))
}

func compareCollated(pool *sync.Pool, a, b string) int {
	collator := pool.Get().(*collate.Collator)
	defer pool.Put(collator)
	return collator.CompareString(a, b)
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
