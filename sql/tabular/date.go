package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/varodb/varo/sql/value"
)

// DateOrder is the order of the numbers in a date such as 01/02/2024. Zero is
// unknown. A year of four digits or a month's name is understood in any order.
type DateOrder int

// The orders.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
	YearFirst
)

var (
	// datePattern splits text into three parts of a date and what follows them.
	datePattern = regexp.MustCompile(`^(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
		`(\d{1,4}|[A-Za-z]{3,9})(?:st|nd|rd|th)?([-/.]|\.? )(\d{1,2}|[A-Za-z]{3,9})(?:st|nd|rd|th)?(?:[-/.]|[.,]? )(\d{1,4})(?:(?:T|,? +)(\d.*))?$`)
	isoYear      = regexp.MustCompile(`^[-+]?\d{4}`)
	clockPattern = regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\p{Zs}?(?i:([ap])m)? ?(Z|UTC|GMT|[-+]\d\d(?::?[0-5]\d)?)?$`)

	errNoDate    = errors.New("is not a date")
	errShortYear = errors.New("has a year of two digits; pass the earliest year that it can mean, as in --first-year 1950")
)

// writtenDate is a date whose parts are known, but perhaps not their order.
type writtenDate struct {
	parts     [3]string
	separator string
	clock     string
}

func splitDate(text string) (writtenDate, bool) {
	if len(text) < len("1/1/24") || len(text) > 64 || isDigits(text) {
		return writtenDate{}, false
	}
	m := datePattern.FindStringSubmatch(text)
	if m == nil || m[5] != "" && !clockPattern.MatchString(m[5]) {
		return writtenDate{}, false
	}
	return writtenDate{[3]string{m[1], m[3], m[4]}, m[2], m[5]}, true
}

// day returns the year as it is written, the month and the day.
func (w writtenDate) day(order DateOrder) (year string, month time.Month, day int, ok bool) {
	switch first, second := isDigits(w.parts[0]), isDigits(w.parts[1]); {
	case !first:
		order = MonthFirst
	case len(w.parts[0]) == 4:
		order = YearFirst
	case !second:
		order = DayFirst
	}
	at := [...][3]int{DayFirst: {2, 1, 0}, MonthFirst: {2, 0, 1}, YearFirst: {0, 1, 2}}[cmp.Or(order, DayFirst)]
	year, month, day = w.parts[at[0]], monthOf(w.parts[at[1]]), atoi(w.parts[at[2]])
	exists := month >= time.January && month <= time.December && time.Date(atoi(year), month, day, 0, 0, 0, 0, time.UTC).Day() == day
	return year, month, day, exists && (len(year) == 4 || len(year) == 2) && len(w.parts[at[2]]) <= 2
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits) // A part that is missing is 0.
	return n
}

func monthOf(text string) time.Month {
	for month := time.January; month <= time.December && !isDigits(text); month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(text)) {
			return month
		}
	}
	return time.Month(atoi(text))
}

// dateReadings returns the day that text is in each order, or "". Unless a date
// is expected, 1.2.24 and 10-11-12 are a version and a code.
func dateReadings(text string, expected bool) []string {
	w, ok := splitDate(text)
	if !ok {
		return nil
	}
	readings := make([]string, YearFirst)
	for order := DayFirst; order <= YearFirst; order++ {
		year, month, day, ok := w.day(order)
		if ok && (expected || len(year) == 4 && w.separator != " " || w.separator == "/" || !isDigits(w.parts[0]+w.parts[1])) {
			readings[order-1] = fmt.Sprint(year, "-", int(month), "-", day)
		}
	}
	return readings
}

// parseDate returns an error that continues a sentence about text.
func parseDate(text string, order DateOrder, options *Options) (value.Value, error) {
	// The engine's own reading knows every year, but no zone other than UTC.
	if isoYear.MatchString(text) && (options.Zone == nil || strings.HasSuffix(text, "Z")) {
		if v, err := value.ParseDatetime(text); err == nil {
			return v, nil
		}
	}
	w, ok := splitDate(text)
	if !ok {
		return value.None, errNoDate
	}
	digits, month, day, ok := w.day(order)
	year := atoi(digits)
	switch {
	case !ok:
		return value.None, errNoDate
	case len(digits) == 2 && options.FirstYear == 0:
		return value.None, errShortYear
	case len(digits) == 2:
		year = options.FirstYear + (year-options.FirstYear%100+100)%100
	}
	m := clockPattern.FindStringSubmatch(cmp.Or(w.clock, "0:00"))
	hour, minute, second, half := atoi(m[1]), atoi(m[2]), atoi(m[3]), strings.ToLower(m[5])
	if half != "" && hour > 12 {
		return value.None, errNoDate
	} else if half != "" {
		hour = hour%12 + 12*strings.Index("ap", half)
	}
	t := time.Date(year, month, day, hour, minute, second, atoi((m[4] + "000000000")[:9]), zoneOf(m[6], options.Zone))
	// time.Date carries 25:00 over, and moves an hour that the clocks skip.
	if t.Day() != day || t.Hour() != hour || t.Minute() != minute {
		return value.None, errors.New("names a time that does not exist")
	}
	return value.Datetime(t), nil
}

func zoneOf(text string, standard *time.Location) *time.Location {
	digits := onlyDigits(text)
	switch {
	case text == "":
		return cmp.Or(standard, time.UTC)
	case digits == "":
		return time.UTC
	}
	offset := atoi(digits[:2])*3600 + atoi(digits[2:])*60
	if text[0] == '-' {
		offset = -offset
	}
	return time.FixedZone("", offset)
}
