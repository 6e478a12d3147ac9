package tabular

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"encoding/json/jsontext"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// cellReader turns text into values. While it surveys, it only takes notes.
type cellReader struct {
	options   *Options
	surveying bool
	line      int
}

func isNull(text string) bool { return strings.EqualFold(text, "null") }

// read returns the value that text has in a column, or NONE.
func (r *cellReader) read(c *column, text string) (value.Value, error) {
	switch {
	case slices.Contains(r.options.Nulls, text):
		return c.nothing(), nil
	case text == "" && (c.literal || c.declared == nil):
		return value.None, nil
	case text == "" && !c.filled && !c.key && !c.declared.AllowsNone() && c.declared.Accepts(value.String("")):
		return value.String(""), nil
	case text == "" && c.filled:
		return value.None, nil
	case text == "":
		return c.nothing(), nil
	case c.literal:
		v, err := syntax.ParseValue(text)
		if err != nil {
			return value.None, c.fail(text, "is not a SurrealQL literal")
		}
		return v, nil
	case r.surveying:
		return value.None, r.observe(c, text)
	case isNull(text) && c.has(value.TypeNull):
		return value.Null, nil
	}
	return r.convert(c, text)
}

// nothing is the value of a cell that has none.
func (c *column) nothing() value.Value {
	if c.has(value.TypeNull) && !c.has(value.TypeNone) {
		return value.Null
	}
	return value.None
}

func (r *cellReader) observe(c *column, text string) error {
	if isNull(text) {
		return nil
	}
	c.observe(r.line, text)
	if isNested(text) && (c.element != nil || len(c.members) > 0) && jsontext.Value(text).IsValid() {
		_, err := r.nested(c, text)
		return err
	}
	return nil
}

var errOtherType = errors.New("the text is not of this type")

// convert reads text as the first of the column's types that fits. Where text is
// allowed too, another type fits only if it would be written just so: 007 is text.
func (r *cellReader) convert(c *column, text string) (value.Value, error) {
	allowsText := c.has(value.TypeString)
	var cause error
	for _, t := range c.types {
		v, err := r.as(t, c, text)
		if err == nil && (!allowsText || plainText(v) == text) {
			return v, nil
		}
		if cause == nil && err != errOtherType {
			cause = err
		}
	}
	switch {
	case allowsText:
		return value.String(text), nil
	case isNull(text) && c.has(value.TypeNone):
		return value.None, nil
	case cause != nil:
		return value.None, cause
	case c.declared == nil:
		return value.None, c.fail(text, "does not fit the type %s; pass %s", c.types[0], c.keepAsText())
	}
	return value.None, c.fail(text, "does not fit the type %s; correct it, or pass --null %q to leave such cells out", c.declared, text)
}

var booleans = map[string]bool{
	"true": true, "yes": true, "t": true, "y": true, "1": true, "false": false, "no": false, "f": false, "n": false, "0": false,
}

func (r *cellReader) as(t *value.Type, c *column, text string) (v value.Value, err error) {
	ok := false
	switch trimmed := strings.TrimSpace(text); t.Kind {
	case value.TypeString, value.TypeNone, value.TypeNull, value.TypeBytes:
	case value.TypeLiteral:
		v, ok = t.Literal, plainText(t.Literal) == text
	case value.TypeBool:
		var b bool
		b, ok = booleans[strings.ToLower(trimmed)]
		v = value.Bool(b)
	case value.TypeInt, value.TypeFloat, value.TypeDecimal, value.TypeNumber:
		v, ok = parseNumber(plainNumber(trimmed, c.decimal), t.Kind)
	case value.TypeDatetime:
		if v, err = parseDate(trimmed, c.order, r.options); err != nil && err != errNoDate {
			return v, c.fail(text, "%v", err)
		}
		ok = err == nil
	case value.TypeRecord:
		if v, ok = parseRecordID(text); !ok && len(t.Names) == 1 {
			v, ok = value.Record(t.Names[0], keyOf(text)), true
		}
		ok = ok && (c.key || t.Accepts(v))
	case value.TypeArray, value.TypeSet, value.TypeTuple, value.TypeObject, value.TypeShape, value.TypeGeometry:
		if ok = isNested(text) && jsontext.Value(text).IsValid(); ok {
			return r.nested(c, text)
		}
	default:
		v, err = value.Cast(value.String(trimmed), t)
		ok = err == nil
	}
	if !ok {
		return value.None, errOtherType
	}
	return v, nil
}

func (r *cellReader) nested(c *column, text string) (value.Value, error) {
	return r.json(jsontext.NewDecoder(strings.NewReader(text)), c)
}

var recordStart = regexp.MustCompile("^([A-Za-z_]\\w*:|[`⟨])")

func parseRecordID(text string) (value.Value, bool) {
	if !recordStart.MatchString(text) {
		return value.None, false
	}
	id, err := syntax.ParseValue(text)
	// Printing it again tells urn:a from urn:a#part, which parses with a comment.
	ok := err == nil && id.Kind() == value.KindRecord && id.Record().Key.Kind() != value.KindRange
	return id, ok && (id.String() == text || strings.HasSuffix(text, "⟩"))
}

// keyOf returns the key of a record that text names.
func keyOf(text string) value.Value {
	if n, ok := parseNumber(text, value.TypeInt); ok && n.String() == text {
		return n
	}
	return value.String(text)
}

// plainText is a value as a cell shows it.
func plainText(v value.Value) string {
	switch v.Kind() {
	case value.KindNone:
		return ""
	case value.KindFloat, value.KindArray, value.KindSet, value.KindObject, value.KindGeometry:
		return string(value.AppendJSON(nil, v))
	case value.KindDecimal:
		return strings.TrimSuffix(v.String(), "dec")
	}
	return v.RawString()
}

var (
	formula        = regexp.MustCompile(`^'*(?:[\t\r\n]|[\s\p{Zs}]*[-=+@＝＋－＠])`)
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?(e[-+]?\d+)?$`)
)

// defuse puts an apostrophe before text that a spreadsheet would run, and before
// text that already looks so treated.
func defuse(text string) string {
	if formula.MatchString(text) && !negativeNumber.MatchString(text) {
		return "'" + text
	}
	return text
}

// restore undoes defuse.
func restore(text string) string {
	if strings.HasPrefix(text, "'") && formula.MatchString(text) {
		return text[1:]
	}
	return text
}
