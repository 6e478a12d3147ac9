package tabular

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"encoding/json/jsontext"

	"github.com/varodb/varo/sql/value"
)

func (f *File) declareTypes() {
	for name, t := range f.options.Types {
		place := f.record.place(heading{name: name}, true)
		place[len(place)-1].declare(t)
	}
}

// eachJSON reads objects that stand one after another or in arrays.
func (f *File) eachJSON(in *textReader, visit func(line int, record value.Value) error) error {
	d := jsontext.NewDecoder(in)
	for {
		token, err := d.ReadToken()
		if err == io.EOF {
			if in.offset == 0 && f.options.Format == JSON {
				return errEmpty
			}
			return nil
		}
		in.advance(d.InputOffset())
		f.reader.line = in.line
		switch depth := d.StackDepth(); {
		case err != nil:
		case token.Kind() == '[' && depth == 1 || token.Kind() == ']':
		case token.Kind() != '{':
			err = fmt.Errorf("a record must be a JSON object, but this one begins with %.40s", token)
		default:
			var record value.Value
			if record, err = f.reader.object(d, f.record); err == nil && depth == 1 && f.options.Format == JSON {
				err = refuseEnvelope(record)
			}
			if err == nil {
				err = visit(in.line, record)
			}
		}
		if mistake, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			in.advance(mistake.ByteOffset)
			if err = fmt.Errorf("this is not valid JSON: %w", mistake.Err); strings.Contains(err.Error(), "UTF-8") {
				err = errNotUTF8
			}
		}
		if err != nil {
			return atLine(in.line, err)
		}
	}
}

// refuseEnvelope keeps { "data": [ rows ] } from becoming one record.
func refuseEnvelope(object value.Value) error {
	for _, field := range object.Fields() {
		if rows := field.Value; rows.Kind() == value.KindArray && rows.Len() > 0 && rows.Items()[0].Kind() == value.KindObject {
			return fmt.Errorf("this object holds a list under %q; import a file of that list alone, or pass --format jsonl to import the object as one record", field.Name)
		}
	}
	return nil
}

// json reads the next value. Its column may be nil.
func (r *cellReader) json(d *jsontext.Decoder, c *column) (value.Value, error) {
	token, err := d.ReadToken()
	if err != nil {
		return value.None, err
	}
	if c == nil {
		c = untyped
	}
	if d.StackDepth() > value.MaxDepth {
		return value.None, value.ErrTooDeep
	}
	var v value.Value
	switch token.Kind() {
	case 'n':
		if c.declared != nil && !c.has(value.TypeNull) || c.key {
			return value.None, nil
		}
		return value.Null, nil
	case '"':
		return r.jsonString(c, token.String())
	case '0':
		return jsonNumber(c, token.String())
	case '{':
		v, err = r.object(d, c)
	case '[':
		v, err = r.array(d, c)
	default:
		return c.fitted(value.Bool(token.Bool()))
	}
	return c.shaped(v), err
}

// untyped is the column of a value about which nothing is defined.
var untyped = &column{}

func (r *cellReader) jsonString(c *column, text string) (value.Value, error) {
	switch {
	case c.link && c.declared == nil && text != "":
	case c.declared == nil:
		return value.String(text), nil
	case c.declared.Accepts(value.String(text)) && !c.key:
		return value.String(text), nil
	}
	return r.read(c, text)
}

func jsonNumber(c *column, text string) (value.Value, error) {
	for _, t := range c.types {
		switch t.Kind {
		case value.TypeInt, value.TypeFloat, value.TypeDecimal, value.TypeNumber:
			if v, ok := parseNumber(text, t.Kind); ok {
				return v, nil
			}
		case value.TypeRecord:
			if len(t.Names) == 1 && keyOf(text).IsNumber() {
				return value.Record(t.Names[0], keyOf(text)), nil
			}
		}
	}
	if c.declared != nil && c.has(value.TypeString) {
		return value.String(text), nil
	}
	v, ok := parseNumber(text, value.TypeNumber)
	if !ok {
		return v, fmt.Errorf("no number can hold all of %.60s; pass --type NAME=string to keep it as text, or --type NAME=float to round it", text)
	}
	return c.fitted(v)
}

func (c *column) fitted(v value.Value) (value.Value, error) {
	if c.declared != nil && !c.key && !c.declared.Accepts(v) {
		return v, c.fail(plainText(v), "does not fit the type %s", c.declared)
	}
	return v, nil
}

// shaped returns an array or an object as the set, bytes or geometry that the
// column asks for. An object that is GeoJSON is a geometry anywhere, as in a query.
func (c *column) shaped(v value.Value) value.Value {
	if geometry, ok := value.GeometryFromObject(v); ok {
		return geometry
	}
	for _, t := range c.types {
		if t.Kind == value.TypeArray || t.Kind == value.TypeTuple || v.Kind() != value.KindArray {
			break
		}
		if t.Kind == value.TypeSet || t.Kind == value.TypeBytes || t.Kind == value.TypeGeometry {
			if converted, err := value.Cast(v, t); err == nil {
				return converted
			}
		}
	}
	return v
}

// object reads what follows an opening brace.
func (r *cellReader) object(d *jsontext.Decoder, c *column) (value.Value, error) {
	var fields []value.Field
	for {
		token, err := d.ReadToken()
		if err != nil {
			return value.None, err
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		member := c.resembling(name)
		if member != nil {
			name = member.name
		}
		v, err := r.json(d, member)
		if err != nil {
			return value.None, err
		}
		if !v.IsNone() {
			fields = append(fields, value.Field{Name: name, Value: v})
		}
	}
	object := value.ObjectOf(fields...)
	if object.Len() < len(fields) {
		return value.None, errors.New("two keys of an object name the same field")
	}
	return object, nil
}

// array reads what follows an opening bracket.
func (r *cellReader) array(d *jsontext.Decoder, c *column) (value.Value, error) {
	var items []value.Value
	for d.PeekKind() != ']' {
		item, err := r.json(d, c.element)
		if err != nil {
			return value.None, err
		}
		items = append(items, item)
	}
	_, err := d.ReadToken()
	return value.Array(items), err
}
