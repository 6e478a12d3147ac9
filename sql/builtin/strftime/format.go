// Package strftime writes and checks times in UTC by the formats of SurrealQL,
// which are those of C's strftime with the additions of Rust's chrono: %.f and
// %3f for fractions, %:z for offsets, %+ for RFC 3339, and the flags -, _ and 0
// for no padding, spaces and zeros.
package strftime

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// An item is literal text, or a specifier without its percent sign.
type item struct {
	literal   string
	specifier string
	padding   byte // '-', '_', '0', or 0 for the specifier's own.
}

type number struct {
	width   int
	padding byte
	of      func(time.Time) int
}

var numbers = map[string]number{
	"Y": {4, '0', time.Time.Year},
	"C": {2, '0', func(t time.Time) int { return (t.Year() - lastDigits(t.Year())) / 100 }},
	"y": {2, '0', func(t time.Time) int { return lastDigits(t.Year()) }},
	"G": {4, '0', isoYear},
	"g": {2, '0', func(t time.Time) int { return lastDigits(isoYear(t)) }},
	"q": {1, '0', func(t time.Time) int { return (int(t.Month()) + 2) / 3 }},
	"m": {2, '0', func(t time.Time) int { return int(t.Month()) }},
	"d": {2, '0', time.Time.Day},
	"e": {2, '_', time.Time.Day},
	"j": {3, '0', time.Time.YearDay},
	"w": {1, '0', func(t time.Time) int { return int(t.Weekday()) }},
	"u": {1, '0', ISOWeekday},
	"U": {2, '0', func(t time.Time) int { return (t.YearDay() + 6 - int(t.Weekday())) / 7 }},
	"W": {2, '0', func(t time.Time) int { return (t.YearDay() + 7 - ISOWeekday(t)) / 7 }},
	"V": {2, '0', ISOWeek},
	"H": {2, '0', time.Time.Hour},
	"k": {2, '_', time.Time.Hour},
	"I": {2, '0', clockHour},
	"l": {2, '_', clockHour},
	"M": {2, '0', time.Time.Minute},
	"S": {2, '0', time.Time.Second},
	"f": {9, '0', time.Time.Nanosecond},
	"s": {1, '0', func(t time.Time) int { return int(t.Unix()) }},
}

// layouts gives the specifiers that package time can write.
var layouts = map[string]string{
	"a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "p": "PM", "P": "pm",
	"Z": "MST", "z": "-0700", ":z": "-07:00", "::z": "-07:00:00", ":::z": "-07",
}

// fractions gives the digits of a second that a specifier has; 0 is as needed.
var fractions = map[string]int{".f": 0, ".3f": 3, ".6f": 6, ".9f": 9, "3f": 3, "6f": 6, "9f": 9}

var shorthands = map[string]string{
	"D": "%m/%d/%y", "x": "%m/%d/%y", "F": "%Y-%m-%d", "v": "%e-%b-%Y", "R": "%H:%M", "T": "%H:%M:%S", "X": "%H:%M:%S",
	"r": "%I:%M:%S %p", "c": "%a %b %e %H:%M:%S %Y", "+": "%Y-%m-%dT%H:%M:%S%.f%:z", "t": "\t", "n": "\n",
}

// ISOWeekday counts from 1 for Monday to 7 for Sunday.
func ISOWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

// ISOWeek returns the week of the year by ISO 8601.
func ISOWeek(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

func isoYear(t time.Time) int {
	year, _ := t.ISOWeek()
	return year
}

func lastDigits(year int) int   { return (year%100 + 100) % 100 }
func clockHour(t time.Time) int { return (t.Hour()+11)%12 + 1 }

func appendItems(items []item, format string) (_ []item, err error) {
	for format != "" {
		literal, rest, found := strings.Cut(format, "%")
		if literal != "" {
			items = append(items, item{literal: literal})
		}
		if !found {
			break
		}
		var it item
		if rest != "" && strings.IndexByte("-_0", rest[0]) >= 0 {
			it.padding, rest = rest[0], rest[1:]
		}
		end := min(len(rest)-len(strings.TrimLeft(rest, ".:369"))+1, len(rest))
		it.specifier, format = rest[:end], rest[end:]
		_, isFraction := fractions[it.specifier]
		switch {
		case numbers[it.specifier].of != nil, it.padding == 0 && (isFraction || layouts[it.specifier] != ""):
			items = append(items, it)
		case it.padding == 0 && it.specifier == "%":
			items = append(items, item{literal: "%"})
		case it.padding == 0 && shorthands[it.specifier] != "":
			items, err = appendItems(items, shorthands[it.specifier])
		default:
			return nil, fmt.Errorf("the time format has the unknown specifier %q", "%"+it.specifier)
		}
	}
	return items, err
}

// Format writes t by a format.
func Format(t time.Time, format string) (string, error) {
	items, err := appendItems(make([]item, 0, 16), format)
	out := make([]byte, 0, 64)
	for _, it := range items {
		switch n, isNumber := numbers[it.specifier]; {
		case it.specifier == "":
			out = append(out, it.literal...)
		case isNumber:
			out = appendNumber(out, it, n, n.of(t))
		case layouts[it.specifier] != "":
			out = t.AppendFormat(out, layouts[it.specifier])
		default:
			out = appendFraction(out, it.specifier, t.Nanosecond())
		}
	}
	return string(out), err
}

func isYear(specifier string) bool { return specifier == "Y" || specifier == "G" }

func appendNumber(dst []byte, it item, n number, x int) []byte {
	var sign string
	if x < 0 {
		sign, x = "-", -x
	} else if x > 9999 && isYear(it.specifier) {
		sign = "+"
	}
	digits := strconv.Itoa(x)
	missing := max(n.width-len(digits), 0)
	switch cmp.Or(it.padding, n.padding) {
	case '0':
		sign += strings.Repeat("0", missing)
	case '_':
		sign = strings.Repeat(" ", missing) + sign
	}
	return append(append(dst, sign...), digits...)
}

func appendFraction(dst []byte, specifier string, nanos int) []byte {
	digits := fmt.Sprintf("%09d", nanos)
	if length := fractions[specifier]; length > 0 {
		digits = digits[:length]
	} else {
		for strings.HasSuffix(digits, "000") {
			digits = digits[:len(digits)-3]
		}
	}
	if specifier[0] == '.' && digits != "" {
		dst = append(dst, '.')
	}
	return append(dst, digits...)
}
