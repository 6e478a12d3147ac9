package strftime

import (
	"testing"
	"time"
)

var moment = time.Date(2021, time.January, 3, 0, 4, 9, 120_000_000, time.UTC)

func TestFormat(t *testing.T) {
	for format, want := range map[string]string{
		"%c":                      "Sun Jan  3 00:04:09 2021",
		"%+":                      "2021-01-03T00:04:09.120+00:00",
		"%G-W%V-%u %g %U %W %j":   "2020-W53-7 20 01 00 003",
		"%-d|%_m|%0e|%l|%I %P %%": "3| 1|03|12|12 am %",
		"%f %6f %.9f %s %Z %z":    "120000000 120000 .120000000 1609632249 UTC +0000",
	} {
		if got, err := Format(moment, format); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", format, got, err, want)
		}
	}
	for _, format := range []string{"%", "%Q", "%-", "%.4f", "%-A"} {
		if got, err := Format(moment, format); err == nil {
			t.Errorf("%s: got %q, want an error", format, got)
		}
	}
}

func TestWhatIsWrittenMatches(t *testing.T) {
	for _, format := range []string{"%c", "%+", "%s", "%D %r", "%G %V %a %R", "%Y %U %w %T%.3f", "%Y%j%H%M", "%A %v %k:%M %Z"} {
		for day := range 800 {
			text, err := Format(moment.AddDate(0, 0, day).Add(time.Duration(day)*time.Hour), format)
			if err != nil || !Matches(text, format) {
				t.Fatalf("%q does not match %s: %v", text, format, err)
			}
		}
	}
}

func TestMatchesNeedsARealMoment(t *testing.T) {
	for text, format := range map[string]string{
		"2021-02-29 10:00":     "%F %R",
		"2021-01-03 24:00":     "%F %R",
		"2021-01-03 10:00 x":   "%F %R",
		"Mon 2021-01-03 10:00": "%a %F %R",
		"2021-01-03 10:00":     "%F %I:%M",
		"2021-01-03":           "%F",
		"10:00":                "%R",
	} {
		if Matches(text, format) {
			t.Errorf("%q matches %s", text, format)
		}
	}
}
