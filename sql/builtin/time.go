package builtin

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/varodb/varo/sql/builtin/strftime"
	"github.com/varodb/varo/sql/value"
)

const (
	nanosPerSecond = int64(time.Second)
	sampleTime     = "(d'2024-03-10T14:25:36.5Z'"
)

var errTimeRange = invalid("the result is outside the range of a datetime")

// Reading a datetime.
func init() {
	declareConstant("time::EPOCH", "The start of Unix time.", value.Datetime(time.Unix(0, 0)))
	declareConstant("time::MINIMUM", "The earliest datetime.", value.FirstDatetime)
	declareConstant("time::MAXIMUM", "The latest datetime.", value.LastDatetime)

	declare("time::now() datetime", "The present moment.",
		"() > d'2025-01-01' => true", func(Env, []value.Value) (value.Value, error) { return value.Datetime(time.Now()), nil }).volatile()
	declare("time::timezone() string", "The server's offset from UTC, such as `'+02:00'`.",
		"().len() => 6", func(Env, []value.Value) (value.Value, error) {
			return value.String(time.Now().Format("-07:00")), nil
		}).volatile()

	for _, part := range []struct {
		name, doc, answer string
		read              func(time.Time) int
	}{
		{"year", "The year", "2024", time.Time.Year},
		{"month", "The month, from 1,", "3", func(t time.Time) int { return int(t.Month()) }},
		{"day", "The day of the month", "10", time.Time.Day},
		{"hour", "The hour", "14", time.Time.Hour},
		{"minute", "The minute", "25", time.Time.Minute},
		{"second", "The second", "36", time.Time.Second},
		{"yday", "The day of the year, from 1,", "70", time.Time.YearDay},
		{"wday", "The day of the week, from 1 for Monday,", "7", strftime.ISOWeekday},
		{"week", "The ISO week", "10", strftime.ISOWeek},
	} {
		declareReading(part.name, "int", part.doc, part.answer, func(t time.Time) (value.Value, error) { return count(part.read(t)), nil })
	}
	declareReading("unix", "int", "The seconds since 1970", "1710080736", sinceEpoch(time.Second))
	declareReading("millis", "int", "The milliseconds since 1970", "1710080736500", sinceEpoch(time.Millisecond))
	declareReading("micros", "int", "The microseconds since 1970", "1710080736500000", sinceEpoch(time.Microsecond))
	declareReading("nano", "int", "The nanoseconds since 1970", "1710080736500000000", sinceEpoch(time.Nanosecond))
	declareReading("is_leap_year", "bool", "Whether there are 366 days in the year", "true", func(t time.Time) (value.Value, error) {
		return value.Bool(time.Date(t.Year(), time.February, 29, 0, 0, 0, 0, time.UTC).Day() == 29), nil
	})

	declare("time::format(time datetime, format string) string", "The datetime as text, by a strftime format.",
		sampleTime+", '%A %-d %b, %H:%M') => 'Sunday 10 Mar, 14:25'", func(_ Env, a []value.Value) (value.Value, error) {
			text, err := strftime.Format(a[0].Time(), a[1].Str())
			return value.String(text), err
		})
	declare("time::max(times array<datetime>) option<datetime>", "The latest datetime.", "([d'2020-01-01', d'2021-01-01']) => d'2021-01-01T00:00:00Z'", listMax)
	declare("time::min(times array<datetime>) option<datetime>", "The earliest datetime.", "([d'2020-01-01', d'2021-01-01']) => d'2020-01-01T00:00:00Z'", listMin)
}

// declareReading declares a function of a datetime, which is now when left out.
func declareReading(name, result, doc, answer string, read func(time.Time) (value.Value, error)) {
	declare("time::"+name+"(time? datetime) "+result, doc+" of a datetime, or of now.", sampleTime+") => "+answer,
		func(_ Env, a []value.Value) (value.Value, error) {
			if len(a) == 0 {
				return read(time.Now().UTC())
			}
			return read(a[0].Time())
		}).defaultsToNow = true
}

func sinceEpoch(unit time.Duration) func(time.Time) (value.Value, error) {
	return func(t time.Time) (value.Value, error) {
		if unit == time.Nanosecond && !time.Unix(0, t.UnixNano()).Equal(t) {
			return value.None, invalid("only the years 1678 to 2261 fit in an int of nanoseconds")
		}
		return value.Int(t.Unix()*int64(time.Second/unit) + int64(t.Nanosecond())/int64(unit)), nil
	}
}

func datetime(t time.Time) (value.Value, error) {
	v, ok := value.UnixDatetime(t.Unix(), uint32(t.Nanosecond()))
	if !ok {
		return value.None, errTimeRange
	}
	return v, nil
}

// Making a datetime.
func init() {
	declare("time::from_secs(seconds int) datetime", "The datetime so many seconds after 1970.", "(60) => d'1970-01-01T00:01:00Z'", afterEpoch(time.Second)).alias("time::from_unix")
	declare("time::from_millis(milliseconds int) datetime", "The datetime so many milliseconds after 1970.", "(1500) => d'1970-01-01T00:00:01.500Z'", afterEpoch(time.Millisecond))
	declare("time::from_micros(microseconds int) datetime", "The datetime so many microseconds after 1970.", "(1) => d'1970-01-01T00:00:00.000001Z'", afterEpoch(time.Microsecond))
	declare("time::from_nanos(nanoseconds int) datetime", "The datetime so many nanoseconds after 1970.", "(-1) => d'1969-12-31T23:59:59.999999999Z'", afterEpoch(time.Nanosecond))
	declare("time::from_ulid(ulid string) datetime", "The time at which a ULID was made.",
		"(rand::ulid(d'2024-03-10')) => d'2024-03-10T00:00:00Z'", func(_ Env, a []value.Value) (value.Value, error) {
			id, err := ulid.ParseStrict(a[0].Str())
			if err != nil {
				return value.None, invalid("the text is not a ULID")
			}
			return datetime(ulid.Time(id.Time()))
		})
	declare("time::from_uuid(uuid uuid) datetime", "The time at which a UUID of version 1, 6 or 7 was made.",
		"(rand::uuid(d'2024-03-10')) => d'2024-03-10T00:00:00Z'", timeFromUUID)

	declare("time::floor(time datetime, step duration) datetime", "Rounds down to a whole number of steps since 1970.",
		sampleTime+", 1h) => d'2024-03-10T14:00:00Z'", roundingTime(func(_, _ time.Duration) bool { return false }))
	declare("time::ceil(time datetime, step duration) datetime", "Rounds up to a whole number of steps since 1970.",
		sampleTime+", 1h) => d'2024-03-10T15:00:00Z'", roundingTime(func(past, _ time.Duration) bool { return past > 0 }))
	declare("time::round(time datetime, step duration) datetime", "Rounds to the nearest whole number of steps since 1970; a half goes up.",
		sampleTime+", 30m) => d'2024-03-10T14:30:00Z'", roundingTime(func(past, step time.Duration) bool { return past >= step-past }))
	declare("time::group(time datetime, unit string) datetime", "The start of the `'year'`, `'month'`, `'day'`, `'hour'`, `'minute'` or `'second'`.",
		sampleTime+", 'month') => d'2024-03-01T00:00:00Z'", func(_ Env, a []value.Value) (value.Value, error) {
			unit := slices.Index(calendarUnits[:6], a[1].Str())
			if unit < 0 {
				return value.None, invalid("unit must be one of %q", calendarUnits[:6])
			}
			start, parts := calendar{0, 1, 1}, calendarOf(a[0].Time())
			copy(start[:unit+1], parts[:])
			return datetime(start.time())
		})

	for unit, answer := range [...]string{
		"0001-03-10T14:25:36.500", "2024-01-10T14:25:36.500", "2024-03-01T14:25:36.500", "2024-03-10T01:25:36.500",
		"2024-03-10T14:01:36.500", "2024-03-10T14:25:01.500", "2024-03-10T14:25:36.000000001",
	} {
		name := calendarUnits[unit]
		declare("time::set_"+name+"(time datetime, "+name+" int) datetime", "The datetime with another "+name+", if there is such a one.",
			sampleTime+", 1) => d'"+answer+"Z'", func(_ Env, a []value.Value) (value.Value, error) {
				parts := calendarOf(a[0].Time())
				parts[unit] = int(a[1].Int())
				if t := parts.time(); calendarOf(t) == parts {
					return datetime(t)
				}
				return value.None, invalid("the %s of %s cannot be %d", name, a[0], a[1].Int())
			}).alias("duration::set_" + name)
	}
}

var calendarUnits = [...]string{"year", "month", "day", "hour", "minute", "second", "nanosecond"}

// calendar holds a datetime's calendarUnits.
type calendar [len(calendarUnits)]int

func calendarOf(t time.Time) calendar {
	return calendar{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond()}
}

func (c calendar) time() time.Time {
	return time.Date(c[0], time.Month(c[1]), c[2], c[3], c[4], c[5], c[6], time.UTC)
}

func afterEpoch(unit time.Duration) body {
	perSecond := int64(time.Second / unit)
	return func(_ Env, a []value.Value) (value.Value, error) {
		return datetime(time.Unix(a[0].Int()/perSecond, a[0].Int()%perSecond*int64(unit)))
	}
}

// timeFromUUID reads the layouts of RFC 9562, section 5.
func timeFromUUID(_ Env, a []value.Value) (value.Value, error) {
	// Versions 1 and 6 count ticks of 100 ns from 15 October 1582.
	const ticksPerSecond, secondsBefore1970 = 10_000_000, 12_219_292_800
	id := a[0].UUID()
	head := binary.BigEndian.Uint64(id[:])
	var ticks int64
	switch id[6] >> 4 {
	case 1:
		ticks = int64(head&0xFFF<<48 | head>>16&0xFFFF<<32 | head>>32)
	case 6:
		ticks = int64(head>>16<<12 | head&0xFFF)
	case 7:
		return datetime(time.UnixMilli(int64(head >> 16)))
	default:
		return value.None, invalid("the UUID must be of version 1, 6 or 7")
	}
	return datetime(time.Unix(ticks/ticksPerSecond-secondsBefore1970, ticks%ticksPerSecond*100))
}

// roundingTime asks goesUp about how far the time lies past a step.
func roundingTime(goesUp func(past, step time.Duration) bool) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		t, step := a[0].Time(), a[1].Dur().Std()
		switch step {
		case 0:
			return a[0], nil
		case math.MaxInt64:
			return value.None, invalid("the step must be shorter than 292 years")
		}
		seconds := t.Unix() % int64(step)
		if seconds < 0 {
			seconds += int64(step)
		}
		high, low := bits.Mul64(uint64(seconds), uint64(nanosPerSecond))
		past := time.Duration((bits.Rem64(high, low, uint64(step)) + uint64(t.Nanosecond())) % uint64(step))
		if goesUp(past, step) {
			return datetime(t.Add(step - past))
		}
		return datetime(t.Add(-past))
	}
}

// Durations. Counts are unsigned 64-bit numbers that wrap, as in SurrealDB.
func init() {
	declareConstant("duration::MAX", "The longest duration.", value.Duration(value.Dur{Secs: math.MaxUint64, Nanos: 999_999_999}))
	const day = 24 * time.Hour
	for _, u := range []struct {
		name, plural, literal string
		length                time.Duration
	}{
		{"nanos", "nanoseconds", "ns", time.Nanosecond}, {"micros", "microseconds", "µs", time.Microsecond},
		{"millis", "milliseconds", "ms", time.Millisecond}, {"secs", "seconds", "s", time.Second},
		{"mins", "minutes", "m", time.Minute}, {"hours", "hours", "h", time.Hour},
		{"days", "days", "d", day}, {"weeks", "weeks", "w", 7 * day}, {"years", "years of 365 days", "y", 365 * day},
	} {
		unit := value.DurationOf(u.length).Dur()
		declare("duration::"+u.name+"(duration duration) int", "The number of whole "+u.plural+".",
			"(3"+u.literal+") => 3", func(_ Env, a []value.Value) (value.Value, error) {
				d := a[0].Dur()
				if unit.Secs > 0 {
					return value.Int(int64(d.Secs / unit.Secs)), nil
				}
				return value.Int(int64(d.Secs)*int64(time.Second/u.length) + int64(d.Nanos/unit.Nanos)), nil
			})
		if u.name == "years" {
			continue
		}
		declare("duration::from_"+u.name+"(count int) duration", "A duration of so many "+u.plural+".",
			"(3) => 3"+u.literal, func(_ Env, a []value.Value) (value.Value, error) {
				d, ok := unit.Times(uint64(a[0].Int()))
				if !ok {
					return value.None, invalid("the result is outside the range of a duration")
				}
				return value.Duration(d), nil
			})
	}
}
