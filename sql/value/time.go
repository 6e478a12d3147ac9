package value

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const nanosPerSecond = 1_000_000_000

// The Unix times of the first and last datetimes, in the years -262143 and 262142.
const (
	minUnix = -8334601228800
	maxUnix = 8210266876799
)

// The ends of the range of datetimes.
var (
	FirstDatetime = Datetime(time.Unix(minUnix, 0))
	LastDatetime  = Datetime(time.Unix(maxUnix, nanosPerSecond-1))
)

// Datetime returns a datetime.
func Datetime(t time.Time) Value {
	return Value{kind: KindDatetime, num: uint64(t.Unix()), aux: uint32(t.Nanosecond())}
}

// UnixDatetime returns the datetime at a Unix time, if there is one.
func UnixDatetime(secs int64, nanos uint32) (Value, bool) {
	if secs < minUnix || secs > maxUnix || nanos >= nanosPerSecond {
		return None, false
	}
	return Value{kind: KindDatetime, num: uint64(secs), aux: nanos}, true
}

// Time returns a datetime, in UTC.
func (v Value) Time() time.Time { return time.Unix(int64(v.num), int64(v.aux)).UTC() }

var datetimeSyntax = regexp.MustCompile(
	`^([+-]?\d{4,6})-(\d\d)-(\d\d)(?:[Tt ](\d\d):(\d\d):(\d\d)(?:\.(\d+))?(?:[Zz]|([+-])(\d\d):(\d\d)))?$`)

// ParseDatetime reads an RFC 3339 datetime or a date. The year may have a sign
// and up to six digits.
func ParseDatetime(s string) (Value, error) {
	// The standard parser is several times faster for the usual form.
	if len(s) >= 20 && len(s) <= 30 && s[len(s)-1] == 'Z' && s[16] == ':' && s[19] != ',' {
		if t, err := time.Parse(time.RFC3339Nano, s); err == nil {
			return Datetime(t), nil
		}
	}
	if parts := datetimeSyntax.FindStringSubmatch(s); parts != nil {
		if v, ok := datetimeOfParts(parts); ok {
			return v, nil
		}
	}
	return None, fmt.Errorf("%s is not a datetime", brief(String(s)))
}

func datetimeOfParts(parts []string) (Value, bool) {
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // An absent part is 0.
		return n
	}
	month, day := time.Month(number(parts[2])), number(parts[3])
	date := time.Date(number(parts[1]), month, day, 0, 0, 0, 0, time.UTC)
	hour, minute, second := number(parts[4]), number(parts[5]), number(parts[6])
	zoneHour, zoneMinute := number(parts[9]), number(parts[10])
	if date.Month() != month || date.Day() != day || hour > 23 || minute > 59 || second > 59 || zoneHour > 23 || zoneMinute > 59 {
		return None, false
	}
	zone := zoneHour*3600 + zoneMinute*60
	if parts[8] == "-" {
		zone = -zone
	}
	nanos := (number((parts[7] + "0000000000")[:10]) + 5) / 10
	secs := date.Unix() + int64(hour*3600+minute*60+second-zone+nanos/nanosPerSecond)
	return UnixDatetime(secs, uint32(nanos%nanosPerSecond))
}

// appendDatetime appends RFC 3339 with 0, 3, 6 or 9 decimals.
func appendDatetime(dst []byte, t time.Time) []byte {
	if t.Year() > 9999 {
		dst = append(dst, '+')
	}
	layout := "2006-01-02T15:04:05.000000000Z"
	switch nanos := t.Nanosecond(); {
	case nanos == 0:
		layout = time.RFC3339
	case nanos%1e6 == 0:
		layout = "2006-01-02T15:04:05.000Z"
	case nanos%1e3 == 0:
		layout = "2006-01-02T15:04:05.000000Z"
	}
	return t.AppendFormat(dst, layout)
}

// Dur is a length of time. It is never negative, and Nanos is below a second.
type Dur struct {
	Secs  uint64
	Nanos uint32
}

// Duration returns a duration.
func Duration(d Dur) Value { return Value{kind: KindDuration, num: d.Secs, aux: d.Nanos} }

// DurationOf returns a duration, which is zero if d is negative.
func DurationOf(d time.Duration) Value {
	d = max(d, 0)
	return Duration(Dur{uint64(d / time.Second), uint32(d % time.Second)})
}

// Dur returns a duration.
func (v Value) Dur() Dur { return Dur{v.num, v.aux} }

// Std returns d, or the longest time.Duration if d is longer.
func (d Dur) Std() time.Duration {
	if d.Secs > math.MaxInt64/nanosPerSecond {
		return math.MaxInt64
	}
	return time.Duration(min(d.Secs*nanosPerSecond+uint64(d.Nanos), math.MaxInt64))
}

// Plus returns d + e, unless that overflows.
func (d Dur) Plus(e Dur) (Dur, bool) {
	nanos := d.Nanos + e.Nanos
	secs, carry := bits.Add64(d.Secs, e.Secs, uint64(nanos/nanosPerSecond))
	return Dur{secs, nanos % nanosPerSecond}, carry == 0
}

// Minus returns d - e, unless that is negative.
func (d Dur) Minus(e Dur) (Dur, bool) {
	nanos := d.Nanos + nanosPerSecond - e.Nanos
	secs, borrow := bits.Sub64(d.Secs, e.Secs, uint64(1-nanos/nanosPerSecond))
	return Dur{secs, nanos % nanosPerSecond}, borrow == 0
}

// Times returns d * n, unless that overflows.
func (d Dur) Times(n uint64) (Dur, bool) {
	high, low := bits.Mul64(uint64(d.Nanos), n)
	whole, nanos := bits.Div64(high, low, nanosPerSecond)
	overflow, secs := bits.Mul64(d.Secs, n)
	secs, carry := bits.Add64(secs, whole, 0)
	return Dur{secs, uint32(nanos)}, overflow == 0 && carry == 0
}

// durationUnits are in the order of printing.
var durationUnits = []struct {
	name   string
	length Dur
}{
	{"y", Dur{Secs: 365 * 86400}}, {"w", Dur{Secs: 7 * 86400}}, {"d", Dur{Secs: 86400}},
	{"h", Dur{Secs: 3600}}, {"m", Dur{Secs: 60}}, {"s", Dur{Secs: 1}},
	{"ms", Dur{Nanos: 1e6}}, {"µs", Dur{Nanos: 1e3}}, {"us", Dur{Nanos: 1e3}}, {"ns", Dur{Nanos: 1}},
}

// String returns d as SurrealQL writes it, such as 1h30m.
func (d Dur) String() string { return string(appendDuration(nil, d)) }

func appendDuration(dst []byte, d Dur) []byte {
	if d == (Dur{}) {
		return append(dst, "0ns"...)
	}
	for _, unit := range durationUnits {
		var count uint64
		if secs := unit.length.Secs; secs != 0 {
			count, d.Secs = d.Secs/secs, d.Secs%secs
		} else {
			count, d.Nanos = uint64(d.Nanos/unit.length.Nanos), d.Nanos%unit.length.Nanos
		}
		if count != 0 {
			dst = append(strconv.AppendUint(dst, count, 10), unit.name...)
		}
	}
	return dst
}

// ParseDuration reads a duration such as 1h30m.
func ParseDuration(s string) (Value, error) {
	var total Dur
	for rest := s; ; {
		var part Dur
		var ok bool
		if part, rest, ok = cutDurationPart(rest); ok {
			total, ok = total.Plus(part)
		}
		if !ok {
			return None, fmt.Errorf("%s is not a duration, or is too long for one", brief(String(s)))
		}
		if rest == "" {
			return Duration(total), nil
		}
	}
}

func cutDurationPart(s string) (part Dur, rest string, ok bool) {
	const digits = "0123456789"
	name := strings.TrimLeft(s, digits)
	count, err := strconv.ParseUint(s[:len(s)-len(name)], 10, 64)
	if i := strings.IndexAny(name, digits); i >= 0 {
		name, rest = name[:i], name[i:]
	}
	for _, unit := range durationUnits {
		if unit.name == name && err == nil {
			part, ok = unit.length.Times(count)
		}
	}
	return part, rest, ok
}
