package server

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

// The methods and routes on records run fixed statements. What the client sends
// reaches them only as variables, named so as not to hide the session's own.

// rowStatement acts on $rpc_what. Its withData form, if any, also takes $rpc_data.
type rowStatement struct{ plain, withData string }

var (
	selectRows  = rowStatement{plain: "SELECT * FROM $rpc_what"}
	deleteRows  = rowStatement{plain: "DELETE $rpc_what RETURN BEFORE"}
	createRows  = rowStatement{"CREATE $rpc_what", "CREATE $rpc_what CONTENT $rpc_data"}
	updateRows  = rowStatement{"UPDATE $rpc_what", "UPDATE $rpc_what CONTENT $rpc_data"}
	upsertRows  = rowStatement{"UPSERT $rpc_what", "UPSERT $rpc_what CONTENT $rpc_data"}
	mergeRows   = rowStatement{"UPDATE $rpc_what", "UPDATE $rpc_what MERGE $rpc_data"}
	upsertMerge = rowStatement{"UPSERT $rpc_what", "UPSERT $rpc_what MERGE $rpc_data"}
	patchRows   = rowStatement{"UPDATE $rpc_what", "UPDATE $rpc_what PATCH $rpc_data"}
	patchToDiff = rowStatement{"UPDATE $rpc_what RETURN DIFF", "UPDATE $rpc_what PATCH $rpc_data RETURN DIFF"}
	relateRows  = rowStatement{"RELATE $rpc_from->$rpc_what->$rpc_to", "RELATE $rpc_from->$rpc_what->$rpc_to CONTENT $rpc_data"}
)

func (s rowStatement) bind(what, data value.Value) (text string, vars value.Fields) {
	if what.Kind() == value.KindString {
		what = value.Table(what.Str())
	}
	vars = value.Fields{{Name: "rpc_data", Value: data}, {Name: "rpc_what", Value: what}}
	if data.IsNullish() {
		return s.plain, vars
	}
	return s.withData, vars
}

// run serves a method whose parameters are what and data.
func (s rowStatement) run(c *call) (value.Value, error) {
	rows, err := c.evaluate(s.bind(c.param(0), c.param(1)))
	if isOneRecord(c.param(0)) {
		return firstOf(rows), err
	}
	return rows, err
}

// evaluate returns the value of a single statement.
func (c *call) evaluate(text string, vars value.Fields) (value.Value, error) {
	if err := c.execute(text, vars); err != nil {
		return value.None, err
	}
	c.rows = c.results[0].Rows
	return c.results[0].Value, c.results[0].Err
}

func isOneRecord(what value.Value) bool {
	return what.Kind() == value.KindRecord && what.Record().Key.Kind() != value.KindRange
}

func isTableName(what value.Value) bool {
	return what.Kind() == value.KindString || what.Kind() == value.KindTable
}

func firstOf(rows value.Value) value.Value {
	if !rows.IsList() || len(rows.Items()) == 0 {
		return value.None
	}
	return rows.Items()[0]
}

// flag reads an optional boolean parameter.
func (c *call) flag(i int) (bool, error) {
	if v := c.param(i); v.Kind() != value.KindBool && !v.IsNullish() {
		return false, c.badParams()
	}
	return c.param(i).Truthy(), nil
}

func create(c *call) (value.Value, error) {
	rows, err := createRows.run(c)
	if isTableName(c.param(0)) {
		return firstOf(rows), err
	}
	return rows, err
}

func patch(c *call) (value.Value, error) {
	diff, err := c.flag(2)
	switch {
	case err != nil:
		return value.None, err
	case diff:
		return patchToDiff.run(c)
	}
	return patchRows.run(c)
}

func insert(verb string) func(*call) (value.Value, error) {
	intoTable, byID := verb+" INTO $rpc_what $rpc_data", verb+" $rpc_data"
	return func(c *call) (value.Value, error) {
		_, vars := rowStatement{}.bind(c.param(0), c.param(1))
		switch {
		case c.param(0).IsNullish():
			return c.evaluate(byID, vars)
		case isTableName(c.param(0)):
			return c.evaluate(intoTable, vars)
		}
		return value.None, c.badParams()
	}
}

func relate(c *call) (value.Value, error) {
	from, to := c.param(0), c.param(2)
	text, vars := relateRows.bind(c.param(1), c.param(3))
	vars.Set("rpc_from", from)
	vars.Set("rpc_to", to)
	edges, err := c.evaluate(text, vars)
	if !from.IsList() && !to.IsList() {
		return firstOf(edges), err
	}
	return edges, err
}

func info(c *call) (value.Value, error) {
	record := c.session.Identity().Record
	if !isOneRecord(record) {
		return value.None, nil
	}
	rows, err := c.evaluate(selectRows.bind(record, value.None))
	return firstOf(rows), err
}

func startLive(c *call) (value.Value, error) {
	diff, err := c.flag(1)
	if err != nil {
		return value.None, err
	}
	statement := rowStatement{plain: "LIVE SELECT * FROM $rpc_what"}
	if diff {
		statement.plain = "LIVE SELECT DIFF FROM $rpc_what"
	}
	return c.evaluate(statement.bind(c.param(0), value.None))
}

func kill(c *call) (value.Value, error) {
	id, ok := optionalUUID(c.param(0))
	if !ok || id.IsNone() {
		return value.None, c.badParams()
	}
	return value.None, c.session.Kill(c.ctx, id.UUID())
}

var definedFunctionName = regexp.MustCompile(`^fn(::\w+)+$`)

// runFunction has to write the name into its statement, and so takes only that
// of a built-in function or a plain fn:: path.
func runFunction(c *call) (value.Value, error) {
	name, ok := textOf(c.param(0))
	arguments := c.param(2)
	switch {
	case !ok || !arguments.IsNullish() && arguments.Kind() != value.KindArray:
		return value.None, c.badParams()
	case strings.HasPrefix(name, "ml::"):
		return value.None, fault.Unsupported("machine learning")
	case !c.param(1).IsNullish():
		return value.None, fault.Invalid("only a model has a version")
	case !definedFunctionName.MatchString(name) && builtin.Lookup(name) == nil:
		return value.None, fault.NotFound("function", name)
	}
	var references []string
	if !arguments.IsNullish() {
		for i := range arguments.Items() {
			references = append(references, fmt.Sprintf("$rpc_data[%d]", i))
		}
	}
	text := "RETURN " + name + "(" + strings.Join(references, ", ") + ")"
	return c.evaluate(text, value.Fields{{Name: "rpc_data", Value: arguments}})
}
