package tabular

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// column is a place in a record, and how text is read for it.
type column struct {
	name string
	// declared is the type that the table, the header or an option gives, or nil.
	declared *value.Type
	// types are the alternatives that a cell can be: those of declared, or else
	// what the survey finds.
	types []*value.Type

	defined  bool // The table has such a field.
	required bool
	filled   bool
	key      bool // It is the record's id.
	link     bool // It is id, in or out, whose text can be a record id without a type.
	literal  bool // Its cells are SurrealQL literals.
	// annotated says that the header gives the type. Only exports do so as a rule,
	// and they write a decimal point.
	annotated bool

	members []*column
	element *column

	survey
	decimal DecimalMark
	order   DateOrder
}

// recordColumn returns the column whose members are the table's fields.
func recordColumn(table Table) *column {
	record := &column{}
	for _, field := range table.Fields {
		c := record
		for i := 0; c != nil && i < len(field.Path.Parts); i++ {
			switch part := field.Path.Parts[i].(type) {
			case *syntax.FieldPart:
				c = c.define(part.Name)
			case *syntax.AllPart:
				if c.element == nil {
					c.element = &column{name: c.name + ".*"}
				}
				c = c.element
			default:
				c = nil
			}
		}
		if c != nil {
			c.declare(field.Type)
			c.filled, c.required = field.Filled, !field.Filled && c.declared != nil && !c.declared.AllowsNone()
		}
	}
	for _, name := range []string{"id", "in", "out"} {
		c := record.add(name)
		c.link, c.key = true, name == "id"
		c.defined = c.defined || c.key || table.Kind == syntax.TableRelation
	}
	return record
}

func (c *column) member(name string) *column {
	if i := slices.IndexFunc(c.members, func(m *column) bool { return m.name == name }); i >= 0 {
		return c.members[i]
	}
	return nil
}

func (c *column) add(name string) *column {
	m := c.member(name)
	if m == nil {
		m = &column{name: name}
		c.members = append(c.members, m)
	}
	return m
}

func (c *column) define(name string) *column {
	m := c.add(name)
	m.defined = true
	return m
}

// declare gives the column a type. The type any says nothing.
func (c *column) declare(t *value.Type) {
	if t == nil || t.Kind == value.TypeAny {
		return
	}
	c.declared, c.types = t, []*value.Type{t}
	if t.Kind == value.TypeUnion {
		c.types = t.Members
	}
	for _, alternative := range c.types {
		if alternative.Elem != nil && c.element == nil {
			c.element = &column{name: c.name + ".*"}
			c.element.declare(alternative.Elem)
		}
		for _, field := range alternative.Fields {
			c.define(field.Name).declare(field.Type)
		}
	}
}

func (c *column) has(kinds ...value.TypeKind) bool {
	return slices.ContainsFunc(c.types, func(t *value.Type) bool { return slices.Contains(kinds, t.Kind) })
}

// walk visits the columns below c.
func (c *column) walk(visit func(*column)) {
	for _, inner := range append(slices.Clip(c.members), c.element) {
		if inner != nil {
			visit(inner)
			inner.walk(visit)
		}
	}
}

// resembling returns the member that has name, or else the one defined member
// that has it in another case or spacing, or nil.
func (c *column) resembling(name string) *column {
	if m := c.member(name); m != nil || len(c.members) == 0 {
		return m
	}
	var found *column
	folded := foldName(name)
	for _, m := range c.members {
		if m.defined && !m.key && foldName(m.name) == folded {
			if found != nil {
				return nil
			}
			found = m
		}
	}
	return found
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

var (
	wordBreak = regexp.MustCompile(`[\s\p{Zs}-]+`)
	hump      = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
)

// fieldName turns a heading such as "First Name" into first_name. One that
// already looks like a field's name, such as firstName, stays.
func fieldName(heading string) string {
	if !wordBreak.MatchString(heading) && strings.IndexFunc(heading, unicode.IsUpper) != 0 {
		return heading
	}
	return strings.ToLower(wordBreak.ReplaceAllString(hump.ReplaceAllString(heading, "${1}_$2"), "_"))
}

// literalAnnotation in a heading says that the cells are SurrealQL literals.
const literalAnnotation = "literal"

// heading is a cell of the header: a name, and perhaps <a type>.
type heading struct {
	name    string
	exact   bool // The name is in backticks.
	typ     *value.Type
	literal bool
}

var annotated = regexp.MustCompile("(?s)^(`(?:[^`\\\\]|\\\\.)*`|[^`<]+?)(?: <(.+)>)?$")

func parseHeading(text string) heading {
	parts := annotated.FindStringSubmatch(text)
	if parts == nil {
		return heading{name: text}
	}
	h := heading{name: parts[1], literal: parts[2] == literalAnnotation}
	if parts[2] != "" && !h.literal {
		var err error
		if h.typ, err = syntax.ParseType(parts[2]); err != nil { // Such as weight <kg>.
			return heading{name: text}
		}
	}
	if path, err := syntax.ParsePath(h.name); err == nil && h.name[0] == '`' {
		h.name, h.exact = path.Parts[0].(*syntax.FieldPart).Name, true
	}
	return h
}

// place returns the columns that lead from the record to that of a heading.
// Dots lead into the fields that the table defines.
func (c *column) place(h heading, keepNames bool) []*column {
	if h.exact {
		return []*column{c.add(h.name)}
	}
	if m := c.resembling(h.name); m != nil {
		return []*column{m}
	}
	if first, rest, dotted := strings.Cut(h.name, "."); dotted {
		if m := c.resembling(first); m != nil && m.defined && !m.link {
			return append([]*column{m}, m.place(heading{name: rest}, keepNames)...)
		}
	}
	if keepNames {
		return []*column{c.add(h.name)}
	}
	return []*column{c.add(fieldName(h.name))}
}

func (c *column) annotate(h heading) {
	c.literal, c.annotated = h.literal, h.typ != nil
	c.declare(h.typ)
}

func (c *column) fail(text string, format string, args ...any) error {
	if runes := []rune(text); len(runes) > 60 {
		text = string(runes[:60]) + "…"
	}
	return fmt.Errorf("%q in the column %q %s", text, c.name, fmt.Sprintf(format, args...))
}
