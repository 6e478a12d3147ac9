package builtin

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gosimple/unidecode"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/varodb/varo/sql/value"
)

func init() {
	declare("string::len(text string) int", "The number of characters.",
		"('héllo') => 5", func(_ Env, a []value.Value) (value.Value, error) {
			return count(utf8.RuneCountInString(a[0].Str())), nil
		})
	declare("string::contains(text string, part string) bool", "Whether the text holds the part.", "('hello', 'ell') => true", relatesText(strings.Contains))
	declare("string::starts_with(text string, prefix string) bool", "Whether the text starts with the prefix.", "('hello', 'he') => true", relatesText(strings.HasPrefix))
	declare("string::ends_with(text string, suffix string) bool", "Whether the text ends with the suffix.", "('hello', 'he') => false", relatesText(strings.HasSuffix))
	declare("string::matches(text string, pattern string|regex) bool", "Whether a regular expression matches somewhere in the text.",
		"('hello', /l+o$/) => true", func(_ Env, a []value.Value) (_ value.Value, err error) {
			pattern := a[1]
			if pattern.Kind() == value.KindString {
				if pattern, err = value.Regex(pattern.Str()); err != nil {
					return value.None, err
				}
			}
			return value.Bool(pattern.Regex().MatchString(a[0].Str())), nil
		})

	declare("string::lowercase(text string) string", "The text in lower case.", "('ÉA') => 'éa'", mapsText(lowercase))
	declare("string::uppercase(text string) string", "The text in upper case.", "('straße') => 'STRASSE'", mapsText(uppercase))
	declare("string::capitalize(text string) string", "Puts the first character of each word in upper case.", "('ada lovelace') => 'Ada Lovelace'", mapsText(capitalize))
	declare("string::trim(text string) string", "Removes white space from both ends.", "(' a b ') => 'a b'", mapsText(strings.TrimSpace))
	declare("string::slug(text string) string", "Lower-case ASCII words joined by hyphens, for a URL.", "('Héllo, Wörld!') => 'hello-world'", mapsText(slug))
	declare("string::reverse(text string) string", "The characters from last to first.",
		"('abé') => 'éba'", mapsText(func(s string) string {
			runes := []rune(s)
			slices.Reverse(runes)
			return string(runes)
		}))
	declare("string::slice(text string, start? int|range, end? int) string", "The characters from start up to, but without, end; negative positions count from the end.",
		"('héllo', 1, -1) => 'éll'", func(_ Env, a []value.Value) (value.Value, error) {
			s := a[0].Str()
			from, to, err := window(a[1:], utf8.RuneCountInString(s))
			s = s[byteOffset(s, from):]
			return value.String(s[:byteOffset(s, to-from)]), err
		})
	declare("string::split(text string, separator string) array<string>", "The pieces between separators. An empty separator also matches at both ends.",
		"('a,b', ',') => ['a', 'b']", func(_ Env, a []value.Value) (value.Value, error) {
			pieces := strings.Split(a[0].Str(), a[1].Str())
			if a[1].Str() == "" {
				pieces = slices.Concat([]string{""}, pieces, []string{""})
			}
			return mapItems(pieces, value.String), nil
		})
	declare("string::words(text string) array<string>", "The pieces between runs of white space.",
		"(' a  b') => ['a', 'b']", func(_ Env, a []value.Value) (value.Value, error) {
			return mapItems(strings.Fields(a[0].Str()), value.String), nil
		})

	declare("string::concat(values... any) string", "The values as text, one after another.",
		"('a', 1, true) => 'a1true'", func(_ Env, a []value.Value) (value.Value, error) { return join(a, "") })
	declare("string::join(separator any, values... any) string", "The values as text, with a separator between them.",
		"('-', 'a', 1) => 'a-1'", func(_ Env, a []value.Value) (value.Value, error) { return join(a[1:], display(a[0])) })
	declare("string::repeat(text string, times int) string", "The text so many times over.",
		"('ab', 2) => 'abab'", func(_ Env, a []value.Value) (value.Value, error) {
			text, times := a[0].Str(), a[1].Int()
			if times < 0 {
				return value.None, invalid("times must not be negative")
			}
			if exceeds(times, int64(len(text)), MaxGeneratedBytes) {
				return value.None, errTextTooLong
			}
			return value.String(strings.Repeat(text, int(times))), nil
		})
	declare("string::replace(text string, pattern string|regex, replacement string) string", "Replaces every match. The replacement is taken as it is, without `$1`.",
		"('a1b22', /[0-9]+/, '#') => 'a#b#'", replace)
}

func mapsText(convert func(string) string) body {
	return func(_ Env, a []value.Value) (value.Value, error) { return value.String(convert(a[0].Str())), nil }
}

func relatesText(holds func(a, b string) bool) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		return value.Bool(holds(a[0].Str(), a[1].Str())), nil
	}
}

// display is a value as it appears inside joined text: like its literal, but
// without quotes around strings, datetimes and UUIDs.
func display(v value.Value) string {
	switch v.Kind() {
	case value.KindString:
		return v.Str()
	case value.KindDatetime, value.KindUUID:
		return v.RawString()
	}
	return v.String()
}

func join(items []value.Value, separator string) (value.Value, error) {
	var few [8]string
	texts, size := few[:0], -len(separator)
	for _, v := range items {
		text := display(v)
		if size += len(separator) + len(text); size > MaxGeneratedBytes {
			return value.None, errTextTooLong
		}
		texts = append(texts, text)
	}
	return value.String(strings.Join(texts, separator)), nil
}

// replace refuses only text that grows past the limit.
func replace(_ Env, a []value.Value) (value.Value, error) {
	text, replacement := a[0].Str(), a[2].Str()
	room := max(MaxGeneratedBytes-len(text), 0)
	if a[1].Kind() == value.KindString {
		old := a[1].Str()
		if exceeds(int64(strings.Count(text, old)), int64(len(replacement)-len(old)), int64(room)) {
			return value.None, errTextTooLong
		}
		return value.String(strings.ReplaceAll(text, old, replacement)), nil
	}
	replaced := a[1].Regex().ReplaceAllStringFunc(text, func(match string) string {
		if room >= 0 {
			room -= len(replacement) - len(match)
		}
		if room < 0 {
			return ""
		}
		return replacement
	})
	if room < 0 {
		return value.None, errTextTooLong
	}
	return value.String(replaced), nil
}

func byteOffset(s string, characters int) int {
	for offset := range s {
		if characters <= 0 {
			return offset
		}
		characters--
	}
	return len(s)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// lowercase and uppercase use Unicode's full mappings, in which one character
// can become several.
func lowercase(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

func uppercase(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

func capitalize(s string) string {
	var out strings.Builder
	startsWord := true
	for _, r := range s {
		if startsWord {
			out.WriteString(uppercase(string(r)))
		} else {
			out.WriteRune(r)
		}
		startsWord = unicode.IsSpace(r)
	}
	return out.String()
}

func slug(s string) string {
	words := strings.FieldsFunc(strings.ToLower(unidecode.Unidecode(s)), func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return strings.Join(words, "-")
}
