package strftime

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Matches reports whether text follows the format, and names a day that exists
// and a time of day on it, to the minute at least.
func Matches(text, format string) bool {
	items, err := appendItems(nil, format)
	if err != nil {
		return false
	}
	s := scanner{text, map[string]int{}}
	for _, it := range items {
		if !s.scan(it) {
			return false
		}
	}
	return s.rest == "" && s.namesMoment()
}

// A scanner gathers the parts of a time, by their numeric specifiers and "p".
type scanner struct {
	rest  string
	parts map[string]int
}

var offset = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:[Zz]|[+-]\d\d(?:[:\s]*[0-5]\d){0,2})`)
})

func (s *scanner) scan(it item) bool {
	switch specifier := it.specifier; specifier {
	case "":
		return s.literal(it.literal)
	case "a", "A":
		return s.name("w", 0, 6, specifier == "A", func(n int) string { return time.Weekday(n).String() })
	case "b", "h", "B":
		return s.name("m", 1, 12, specifier == "B", func(n int) string { return time.Month(n).String() })
	case "p", "P":
		return s.name("p", 0, 1, true, func(n int) string { return [...]string{"am", "pm"}[n] })
	case "Z":
		s.rest = strings.TrimLeftFunc(s.rest, func(r rune) bool { return !unicode.IsSpace(r) })
		return true
	case "z", ":z", "::z", ":::z":
		return s.skip(offset().FindString(s.rest))
	}
	if length, ok := fractions[it.specifier]; ok {
		if it.specifier[0] == '.' && !s.skip(".") {
			return true
		}
		if length == 0 {
			return s.digits(len(s.rest)) != ""
		}
		return len(s.digits(length)) == length
	}
	return s.number(it.specifier)
}

func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found && prefix != ""
}

func (s *scanner) skipSpace() { s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace) }

// literal lets white space in the format stand for any amount of it.
func (s *scanner) literal(text string) bool {
	for _, r := range text {
		if unicode.IsSpace(r) {
			s.skipSpace()
		} else if !s.skip(string(r)) {
			return false
		}
	}
	return true
}

func (s *scanner) digits(most int) (taken string) {
	head := s.rest[:min(most, len(s.rest))]
	n := len(head) - len(strings.TrimLeft(head, "0123456789"))
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *scanner) number(specifier string) bool {
	s.skipSpace()
	width, sign := numbers[specifier].width, 1
	signed := isYear(specifier) || specifier == "s"
	if signed && s.skip("-") {
		width, sign = len(s.rest), -1
	} else if signed && s.skip("+") || specifier == "s" {
		width = len(s.rest)
	}
	n, err := strconv.Atoi(s.digits(width))
	if usual := map[string]string{"e": "d", "k": "H", "l": "I"}[specifier]; usual != "" {
		specifier = usual
	}
	return err == nil && s.set(specifier, sign*n)
}

// name reads the first three letters of a name or, if long, the whole of it.
func (s *scanner) name(part string, first, last int, long bool, nameOf func(int) string) bool {
	for n := first; n <= last; n++ {
		name := nameOf(n)
		if long && s.skipFolded(name) || s.skipFolded(name[:min(3, len(name))]) {
			return s.set(part, n)
		}
	}
	return false
}

func (s *scanner) skipFolded(word string) bool {
	head := s.rest[:min(len(word), len(s.rest))]
	return strings.EqualFold(head, word) && s.skip(head)
}

func (s *scanner) set(part string, n int) bool {
	earlier, seen := s.parts[part]
	s.parts[part] = n
	return !seen || earlier == n
}

func (s *scanner) has(parts ...string) bool {
	for _, part := range parts {
		if _, ok := s.parts[part]; !ok {
			return false
		}
	}
	return true
}

// namesMoment builds the time from some parts and checks it against them all.
func (s *scanner) namesMoment() bool {
	p := s.parts
	if p["S"] == 60 { // A leap second.
		p["S"] = 59
	}
	if s.has("s") {
		return s.agrees(time.Unix(int64(p["s"]), int64(p["f"])).UTC())
	}
	hour := p["H"]
	if s.has("I", "p") {
		hour = p["I"]%12 + 12*p["p"]
	} else if !s.has("H") {
		return false
	}
	at := func(year, month, day int) bool {
		return s.has("M") && s.agrees(time.Date(year, time.Month(month), day, hour, p["M"], p["S"], p["f"], time.UTC))
	}
	year, hasYear := s.year("Y", "y")
	hasWeekday := s.has("w") || s.has("u")
	switch {
	case hasYear && s.has("m", "d"):
		return at(year, p["m"], p["d"])
	case hasYear && s.has("j"):
		return at(year, 1, p["j"])
	case !hasYear || !s.has("U") && !s.has("W"):
		if year, hasYear = s.year("G", "g"); !hasYear || !s.has("V") {
			return false
		}
	}
	week := max(p["U"], p["W"], p["V"])
	for day := week*7 - 14; hasWeekday && day <= week*7+7; day++ {
		if at(year, 1, day) {
			return true
		}
	}
	return false
}

func (s *scanner) year(full, short string) (int, bool) {
	switch {
	case s.has(full):
		return s.parts[full], true
	case s.has("C"):
		return s.parts["C"]*100 + s.parts[short], s.has(short)
	}
	return 1970 + (s.parts[short]+30)%100, s.has(short)
}

func (s *scanner) agrees(t time.Time) bool {
	for part, n := range s.parts {
		if part == "p" && n != t.Hour()/12 || part != "p" && n != numbers[part].of(t) {
			return false
		}
	}
	return true
}
