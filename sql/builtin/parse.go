package builtin

import (
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
	"uuid"

	"github.com/Masterminds/semver/v3"
	"github.com/nlnwa/whatwg-url/url"
	"github.com/oklog/ulid/v2"

	"github.com/varodb/varo/sql/builtin/strftime"
	"github.com/varodb/varo/sql/value"
)

// Questions about the form of a text.
func init() {
	for _, q := range []struct {
		name, form, example string
		holds               func(string) bool
	}{
		{"alpha", "one or more letters", "('Éa') => true", madeOf(isAlphabetic)},
		{"alphanum", "one or more letters and digits", "('a 1') => false", madeOf(func(r rune) bool { return isAlphabetic(r) || unicode.IsNumber(r) })},
		{"ascii", "one or more ASCII characters", "('é') => false", func(s string) bool { return s != "" && isASCII(s) }},
		{"numeric", "one or more digits of any script", "('1.5') => false", madeOf(unicode.IsNumber)},
		{"hexadecimal", "one or more hexadecimal digits", "('c0FFee') => true", madeOf(func(r rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, r) })},
		{"domain", "a domain name", "('example.com') => true", isDomain},
		{"email", "an email address", "('ada@example.com') => true", func(s string) bool { _, _, ok := splitEmail(s); return ok }},
		{"ip", "an IP address", "('::1') => true", isIP(netip.Addr.IsValid)},
		{"ipv4", "an IPv4 address", "('192.0.2.1') => true", isIP(netip.Addr.Is4)},
		{"ipv6", "an IPv6 address", "('192.0.2.1') => false", isIP(netip.Addr.Is6)},
		{"latitude", "a number from -90 to 90", "('90.5') => false", matching(`^[-+]?([1-8]?\d(\.\d+)?|90(\.0+)?)$`)},
		{"longitude", "a number from -180 to 180", "('90.5') => true", matching(`^[-+]?((1[0-7]|[1-9])?\d(\.\d+)?|180(\.0+)?)$`)},
		{"semver", "a semantic version", "('1.2.3-rc.1') => true", parses(semver.StrictNewVersion)},
		{"ulid", "a ULID", "('01ARZ3NDEKTSV4RRFFQ69G5FAV') => true", parses(ulid.ParseStrict)},
		{"url", "an absolute URL", "('example.com') => false", parses(url.Parse)},
		{"uuid", "a UUID", "('00000000-0000-0000-0000-000000000001') => true", func(s string) bool { _, err := uuid.Parse(s); return err == nil }},
	} {
		declare("string::is_"+q.name+"(text string) bool", "Whether the text is "+q.form+".", q.example,
			func(_ Env, a []value.Value) (value.Value, error) { return value.Bool(q.holds(a[0].Str())), nil })
	}
	declare("string::is_datetime(text string, format? string) bool", "Whether the text is a datetime, or a date and time of day in a strftime format.",
		"('31/04/2024 10:00', '%d/%m/%Y %R') => false", func(_ Env, a []value.Value) (value.Value, error) {
			if len(a) > 1 {
				return value.Bool(strftime.Matches(a[0].Str(), a[1].Str())), nil
			}
			_, err := value.ParseDatetime(a[0].Str())
			return value.Bool(err == nil), nil
		})
	declare("string::is_record(text string, table? string|table) bool", "Whether the text is a record id, of the table if one is given.",
		"('person:ada', 'person') => true", func(_ Env, a []value.Value) (value.Value, error) {
			id, err := value.Cast(a[0], &recordType)
			return value.Bool(err == nil && isRecordOf(id, a[1:])), nil
		})
}

func isAlphabetic(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Nl, unicode.Other_Alphabetic)
}

func madeOf(allowed func(rune) bool) func(string) bool {
	return func(s string) bool { return s != "" && strings.TrimLeftFunc(s, allowed) == "" }
}

func parses[T any](parse func(string) (T, error)) func(string) bool {
	return func(s string) bool {
		_, err := parse(s)
		return err == nil
	}
}

func matching(pattern string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return func(s string) bool { return compiled().MatchString(s) }
}

func isIP(version func(netip.Addr) bool) func(string) bool {
	return func(s string) bool {
		address, err := netip.ParseAddr(s)
		return err == nil && address.Zone() == "" && version(address)
	}
}

// Any character beyond ASCII may appear in a label or a mailbox.
var (
	isLabel   = matching(`^[[:alnum:][:^ascii:]]([-[:alnum:][:^ascii:]]*[[:alnum:][:^ascii:]])?$`)
	isMailbox = matching(`^(` + mailboxAtom + `(\.` + mailboxAtom + `)*|"([ !#-\[\]-~[:^ascii:]]|\\[ -~])*")$`)
)

const mailboxAtom = "[-[:alnum:][:^ascii:]!#$%&'*+/=?^_`{|}~]+"

func isDomain(s string) bool {
	const maxName, maxLabel = 253, 63
	s = strings.TrimSuffix(s, ".")
	if utf8.RuneCountInString(s) > maxName {
		return false
	}
	var label string
	for label = range strings.SplitSeq(s, ".") {
		if !isLabel(label) || utf8.RuneCountInString(label) > maxLabel {
			return false
		}
	}
	return strings.Trim(label, "0123456789") != "" // Or it would be an address.
}

func splitEmail(s string) (user, host string, ok bool) {
	const maxAddress, maxMailbox = 254, 64
	at := strings.LastIndexByte(s, '@')
	if at < 0 || utf8.RuneCountInString(s) > maxAddress {
		return "", "", false
	}
	user, host = s[:at], s[at+1:]
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
		ok = isIP(netip.Addr.IsValid)(host)
	} else {
		ok = isDomain(host)
	}
	return user, host, ok && utf8.RuneCountInString(user) <= maxMailbox && isMailbox(user)
}

// The parts of email addresses and URLs.
func init() {
	declare("parse::email::user(address string) option<string>", "The part of an email address before the `@`.",
		"('ada@example.com') => 'ada'", func(_ Env, a []value.Value) (value.Value, error) {
			user, _, ok := splitEmail(a[0].Str())
			return textIf(ok, user), nil
		})
	declare("parse::email::host(address string) option<string>", "The part of an email address after the `@`.",
		"('ada@example.com') => 'example.com'", func(_ Env, a []value.Value) (value.Value, error) {
			_, host, ok := splitEmail(a[0].Str())
			return textIf(ok, host), nil
		})
	for _, part := range []struct {
		name, result, doc, answer string
		of                        func(*url.Url) value.Value
	}{
		{"scheme", "string", "scheme", "'https'", func(u *url.Url) value.Value { return value.String(u.Scheme()) }},
		{"host", "string", "host name or address", "'example.com'", func(u *url.Url) value.Value { return textIf(u.Hostname() != "", u.Hostname()) }},
		{"domain", "string", "host, unless that is an address", "'example.com'", func(u *url.Url) value.Value {
			return textIf(u.Hostname() != "" && !u.IsIPv4() && !u.IsIPv6(), u.Hostname())
		}},
		{"port", "int", "port, or the usual one of its scheme", "443", func(u *url.Url) value.Value {
			if u.Port() == "0" {
				return value.Int(0)
			}
			return choose(u.DecodedPort() != 0, count(u.DecodedPort()), value.None)
		}},
		{"path", "string", "path", "'/a'", func(u *url.Url) value.Value { return value.String(u.Pathname()) }},
		{"query", "string", "query", "'b=1'", func(u *url.Url) value.Value { return textIf(strings.Contains(u.Href(true), "?"), u.Query()) }},
		{"fragment", "string", "fragment", "'c'", func(u *url.Url) value.Value { return textIf(strings.Contains(u.Href(false), "#"), u.Fragment()) }},
	} {
		declare("parse::url::"+part.name+"(url string) option<"+part.result+">", "The URL's "+part.doc+".",
			"('https://example.com/a?b=1#c') => "+part.answer, func(_ Env, a []value.Value) (value.Value, error) {
				if u, err := url.Parse(a[0].Str()); err == nil {
					return part.of(u), nil
				}
				return value.None, nil
			})
	}
}

func textIf(present bool, text string) value.Value {
	return choose(present, value.String(text), value.None)
}

// Semantic versions.
func init() {
	declare("string::semver::compare(version string, other string) int", "-1, 0 or 1 as the version is before, equal to or after the other. Build metadata breaks a tie.",
		"('1.9.0', '1.10.0') => -1", ofVersion(func(v *semver.Version, a []value.Value) (value.Value, error) {
			other, err := parseVersion(a[1])
			if err != nil {
				return value.None, err
			}
			if order := v.Compare(other); order != 0 {
				return count(order), nil
			}
			return count(max(-1, min(value.CompareText(v.Metadata(), other.Metadata(), false, true), 1))), nil
		}))
	for i, part := range []struct{ name, number, raised, set string }{
		{"major", "1", "2.0.0", "9.2.3"}, {"minor", "2", "1.3.0", "1.9.3"}, {"patch", "3", "1.2.4", "1.2.9"},
	} {
		declare("string::semver::"+part.name+"(version string) int", "The "+part.name+" number of a version.",
			"('1.2.3') => "+part.number, ofVersion(func(v *semver.Version, _ []value.Value) (value.Value, error) {
				return value.Int(int64(versionNumbers(v)[i])), nil
			}))
		declare("string::semver::inc::"+part.name+"(version string) string", "Raises the "+part.name+" number, and sets any after it to 0.",
			"('1.2.3') => '"+part.raised+"'", ofVersion(func(v *semver.Version, _ []value.Value) (value.Value, error) {
				numbers := versionNumbers(v)
				numbers[i]++
				clear(numbers[i+1:])
				return renumbered(v, numbers), nil
			}))
		declare("string::semver::set::"+part.name+"(version string, number int) string", "Replaces the "+part.name+" number.",
			"('1.2.3', 9) => '"+part.set+"'", ofVersion(func(v *semver.Version, a []value.Value) (value.Value, error) {
				if a[1].Int() < 0 {
					return value.None, invalid("number must not be negative")
				}
				numbers := versionNumbers(v)
				numbers[i] = uint64(a[1].Int())
				return renumbered(v, numbers), nil
			}))
	}
}

func parseVersion(text value.Value) (*semver.Version, error) {
	v, err := semver.StrictNewVersion(text.Str())
	if err != nil {
		return nil, invalid("the text is not a semantic version")
	}
	return v, nil
}

func ofVersion(f func(v *semver.Version, a []value.Value) (value.Value, error)) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		v, err := parseVersion(a[0])
		if err != nil {
			return value.None, err
		}
		return f(v, a)
	}
}

func versionNumbers(v *semver.Version) []uint64 { return []uint64{v.Major(), v.Minor(), v.Patch()} }

func renumbered(v *semver.Version, numbers []uint64) value.Value {
	return value.String(semver.New(numbers[0], numbers[1], numbers[2], v.Prerelease(), v.Metadata()).String())
}
