package tabular

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/varodb/varo/sql/value"
)

// DecimalMark is what stands before the fraction of a number. Zero is unknown.
type DecimalMark int

// The decimal marks. The other sign, a space or an apostrophe may group digits.
const (
	DecimalPoint DecimalMark = iota + 1
	DecimalComma
)

// floatDigits is the most digits that it takes to write a float.
const floatDigits = 17

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

var code = regexp.MustCompile(`^(0\d[\d.,]*|\+\d+|\d+( \d+)+)$`)

// isCode reports whether text is digits that a number would not preserve: a
// postcode, a telephone number or a long serial number.
func isCode(text string) bool {
	if digits := strings.TrimPrefix(text, "-"); isDigits(digits) {
		_, err := strconv.ParseInt(text, 10, 64)
		return err != nil || len(digits) > 1 && digits[0] == '0'
	}
	return code.MatchString(text)
}

// numberPattern matches a sign, digits that may be grouped in threes or in the
// Indian way, a fraction and an exponent.
func numberPattern(mark, group string) *regexp.Regexp {
	group = `[` + group + `'’\p{Zs}]`
	return regexp.MustCompile(`^([-+−]?)(\d*|[1-9]\d{0,2}(?:` + group + `\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:` + mark + `(\d+))?([eE][-+]?\d{1,3})?$`)
}

var numberPatterns = map[DecimalMark]*regexp.Regexp{DecimalPoint: numberPattern(`\.`, ","), DecimalComma: numberPattern(",", ".")}

// plainNumber returns text as strconv reads numbers, or "" if it is none.
func plainNumber(text string, mark DecimalMark) string {
	if isDigits(text) {
		return text
	}
	parts := numberPatterns[cmp.Or(mark, DecimalPoint)].FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" || mark == DecimalComma && strings.Contains(parts[2], ",") {
		return ""
	}
	plain := cmp.Or(onlyDigits(parts[2]), "0")
	if parts[1] != "" && parts[1] != "+" {
		plain = "-" + plain
	}
	if parts[3] != "" {
		plain += "." + parts[3]
	}
	return plain + parts[4]
}

func onlyDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// parseNumber returns a plain number as a value of a numeric type, unless that
// would lose digits. Only a float may round.
func parseNumber(plain string, kind value.TypeKind) (value.Value, bool) {
	if n, err := strconv.ParseInt(plain, 10, 64); err == nil && (kind == value.TypeInt || kind == value.TypeNumber) {
		return value.Int(n), true
	}
	mantissa, _, scientific := strings.Cut(strings.ToLower(plain), "e")
	digits := len(strings.Trim(onlyDigits(mantissa), "0"))
	if kind == value.TypeFloat || kind == value.TypeNumber && digits <= floatDigits && strings.ContainsAny(plain, ".eE") {
		f, err := strconv.ParseFloat(plain, 64)
		return value.Float(f), err == nil && (f != 0 || digits == 0)
	}
	exact, _, err := apd.NewFromString(plain)
	if err != nil {
		return value.None, false
	}
	v, err := value.ParseDecimal(plain)
	if err != nil || v.Decimal().Cmp(exact) != 0 {
		return value.None, false
	}
	if kind != value.TypeInt {
		return v.Normalized(), true
	}
	// A spreadsheet writes a long integer as 1.23457E+15, and its last digits are gone.
	n, whole := v.AsInt()
	return value.Int(n), whole && (!scientific || exact.Exponent <= 0 || math.Abs(float64(n)) < 1e11)
}
