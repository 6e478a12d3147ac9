package shell

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/varodb/varo/sql/value"
)

// Format is a way to print results. A *Format is the value of a flag.
type Format string

// The formats. Table prints what is not a list of objects as indented SurrealQL.
const (
	Table     Format = "table"
	SurrealQL Format = "surql"
	JSON      Format = "json"
)

// Formats names all formats.
var Formats = []string{string(Table), string(SurrealQL), string(JSON)}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (f *Format) Type() string { return "format" }

// Set picks a format by its name.
func (f *Format) Set(name string) error {
	if !slices.Contains(Formats, name) {
		return fmt.Errorf("%q is not one of %s", name, strings.Join(Formats, ", "))
	}
	*f = Format(name)
	return nil
}

func (s *Shell) render(v value.Value) string {
	var text []byte
	switch {
	case s.Format == Table && isTabular(v):
		return s.table(v.Items())
	case s.Format == JSON:
		text = value.AppendJSON(nil, v)
		// Indent fails only past its limit of nesting, and then one line will do.
		if indented := new(bytes.Buffer); s.Pretty && json.Indent(indented, text, "", "\t") == nil {
			text = indented.Bytes()
		}
	case s.Pretty:
		text = value.AppendPretty(nil, v)
	default:
		if text = value.AppendText(nil, v); s.Format == Table && s.width != nil && len(text) > s.width() {
			text = value.AppendPretty(nil, v)
		}
	}
	return s.colored(printable(string(text)))
}

// isControl reports whether a terminal would act on r, or reorder text for it.
func isControl(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable escapes control characters, in a form that means the same inside the
// strings of SurrealQL and of JSON. Newlines and tabs stay.
func printable(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, isControl) {
		return text
	}
	var escaped []byte
	for _, r := range text {
		if isControl(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return string(escaped)
}

var spaceEscaper = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// oneLine is printable for text that must not break a line or a column.
func oneLine(text string) string { return spaceEscaper.Replace(printable(text)) }
