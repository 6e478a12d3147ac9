package sql_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

// generator writes random SurrealQL over a table t with the fields a, b, c and o.x.
// Its pools are small, so that values collide.
type generator struct{ *rapid.T }

func (g generator) pick(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(g.T, "choice")
}
func (g generator) upTo(n int) int           { return rapid.IntRange(0, n).Draw(g.T, "n") }
func (g generator) maybe(text string) string { return g.pick("", text) }

func (g generator) list(least, most int, item func() string) string {
	items := make([]string, least+g.upTo(most-least))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ", ")
}

func (g generator) number() string {
	return g.pick("0", "1", "2", "3", "-1", "1f", "2f", "1.5f", "1dec", "2.00dec", "1.5dec", "1e16f", "9007199254740993")
}

func (g generator) scalar() string {
	if g.upTo(1) == 0 {
		return g.number()
	}
	return g.pick("NONE", "NULL", "true", "false", "''", "'a'", "'ab'", "'b'", "t:1", "t:2", "1h", "d'2020-01-01'")
}

func (g generator) value() string {
	switch g.upTo(9) {
	case 0, 1:
		return "[" + g.list(0, 3, g.scalar) + "]"
	case 2:
		return "<set>[" + g.list(0, 3, g.scalar) + "]"
	case 3:
		return "{ x: " + g.scalar() + " }"
	}
	return g.scalar()
}

func (g generator) field() string { return g.pick("a", "a", "b", "b", "c", "o.x") }
func (g generator) id() string {
	return "t:" + g.pick("1", "2", "3", "4", "5", "6", "7", "8", "x", "y", "[1]", "[1f]")
}

func (g generator) comparison() string {
	switch g.upTo(9) {
	case 0:
		return g.field() + g.pick(" IN [", " NOT IN [", " CONTAINSANY [", " CONTAINSALL [", " ANYINSIDE [") + g.list(0, 3, g.value) + "]"
	case 1:
		return g.field() + " CONTAINS " + g.scalar()
	case 2:
		return g.value() + g.pick(" IN ", " = ", " < ", " >= ") + g.field()
	case 3:
		return "id" + g.pick(" = ", " > ", " <= ") + g.id()
	case 4:
		return g.field() + g.pick(" = /a/", " IN 1..3", "")
	}
	return g.field() + g.pick(" = ", " = ", " == ", " != ", " < ", " <= ", " > ", " >= ") + g.value()
}

func (g generator) condition() string {
	switch g.upTo(7) {
	case 0, 1:
		return g.comparison() + " AND " + g.condition()
	case 2:
		return "(" + g.comparison() + " OR " + g.condition() + ")"
	case 3:
		return "!(" + g.comparison() + ")"
	}
	return g.comparison()
}

func (g generator) where() string { return g.maybe(" WHERE " + g.condition()) }

func (g generator) document(values func() string) string {
	return fmt.Sprintf("{ a: %s, b: %s, c: %s, o: %s }", values(), values(), values(), g.pick("NONE", "t:1", "{ x: "+values()+" }"))
}

func (g generator) write(values func() string) string {
	switch g.upTo(7) {
	case 0:
		return "DELETE " + g.id()
	case 1:
		return "DELETE t WHERE " + g.condition() + " RETURN BEFORE"
	case 2:
		return "UPDATE t SET " + g.pick("a", "b", "c") + " = " + g.pick(values(), "b") + g.where()
	case 3:
		return "BEGIN; UPSERT " + g.id() + " CONTENT " + g.document(values) + "; CANCEL"
	}
	return "UPSERT " + g.id() + " CONTENT " + g.document(values)
}

func (g generator) index(name int) string {
	head := fmt.Sprintf("DEFINE INDEX i%d ON t ", name)
	if g.upTo(7) == 0 {
		return head + "COUNT" + g.where()
	}
	return head + "FIELDS " + g.pick("a", "b", "o.x", "a.*", "a, b", "b, a", "a, b, c", "c, o.x", "a, id")
}

// query returns a SELECT, and whether the order of its rows is defined.
func (g generator) query() (text string, ordered bool) {
	switch g.upTo(5) {
	case 0:
		return "SELECT count() FROM t" + g.where() + " GROUP ALL", true
	case 1:
		return "SELECT a, count(), math::sum(b) AS sum, array::group(id) AS ids FROM t" + g.where() + " GROUP BY a", true
	}
	order := g.maybe(" ORDER BY " + g.list(1, 2, func() string { return g.pick(g.field(), "id") + g.maybe(" DESC") }))
	page := g.maybe(fmt.Sprintf(" LIMIT %d", g.upTo(4))) + g.maybe(fmt.Sprintf(" START %d", g.upTo(2)))
	return "SELECT * FROM t" + g.where() + order + page, order+page != ""
}

// outcome is the answer to text in a form that shows every type.
func outcome(session *sql.Session, text string, ordered bool) string {
	v, err := sqltest.Try(session, text)
	if err != nil {
		return "error: " + err.Error()
	}
	if !ordered {
		v = value.Array(slices.SortedFunc(slices.Values(v.Items()), func(a, b value.Value) int { return strings.Compare(a.String(), b.String()) }))
	}
	return v.String()
}
