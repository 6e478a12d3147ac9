package exec

import (
	"fmt"
	"strings"
	"time"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// planStep is one line of a plan, in the order in which rows pass it.
type planStep struct {
	operation string
	detail    value.Value
}

func step(operation string, detail ...value.Field) planStep {
	return planStep{operation, value.ObjectOf(detail...)}
}

func text(name, s string) value.Field { return value.Field{Name: name, Value: value.String(s)} }

// planner describes how a statement would run, without running it.
type planner func(*Tx) ([]planStep, error)

func (c *compiler) planner(e syntax.Expr) planner {
	switch e := e.(type) {
	case *syntax.Select:
		s := c.selection(e)
		return func(t *Tx) ([]planStep, error) { return s.explain(t, e) }
	case *syntax.Mutation:
		m := c.mutation(e)
		return func(t *Tx) ([]planStep, error) {
			steps, _, err := t.explainSources(&m.query, m.targets, 0)
			return append(steps, step(strings.ToLower(verbNames[e.Verb]))), err
		}
	}
	return func(*Tx) ([]planStep, error) {
		return []planStep{step("evaluate", text("expression", syntax.Print(e)))}, nil
	}
}

// explainSources describes how rows are found, and reports whether they come in order.
func (t *Tx) explainSources(q *query, from []evalFunc, want int) (steps []planStep, ordered bool, err error) {
	defer t.leaveStatement(t.enterStatement())
	sources, err := t.appendEach(nil, from)
	if err != nil {
		return nil, false, err
	}
	filters := false
	for _, source := range sources {
		s := scan{filter: q.where}
		name, ids, isTable := tableOf(source)
		if isTable {
			tb, err := t.existingTable(name)
			if tb != nil {
				err = t.openScan(&s, q, tb, ids, want)
			}
			if err != nil {
				return nil, false, err
			}
		}
		switch {
		case isTable && s.table == nil:
			steps = append(steps, step("no such table", text("table", name)))
		case s.route != nil:
			steps = append(steps, s.route.explain(s.table))
		case ids != nil:
			steps = append(steps, step("id range", value.Field{Name: "range", Value: source}))
		case isTable:
			steps = append(steps, accessStep(s.access.Explain()))
		case source.Kind() == value.KindRecord:
			steps = append(steps, step("record", value.Field{Name: "record", Value: source}))
		default:
			steps = append(steps, step("value"))
		}
		filters, ordered = filters || s.filter != nil, s.ordered && len(sources) == 1
	}
	if filters {
		steps = append(steps, step("filter", text("condition", syntax.Print(q.cond))))
	}
	if q.search != nil && q.search.nearest != nil {
		steps = append(steps, step("Nearest", value.Field{Name: "k", Value: value.Int(int64(q.search.nearest.K))}))
	}
	return steps, ordered, nil
}

func accessStep(access value.Value) planStep {
	return planStep{access.Get("operation").RawString(), access.Without("operation")}
}

func (s *selection) explain(t *Tx, e *syntax.Select) ([]planStep, error) {
	w, err := s.window(t)
	if err != nil {
		return nil, err
	}
	steps, ordered, err := t.explainSources(&s.query, s.sources, w.want())
	if len(s.split) > 0 {
		steps = append(steps, step("split"))
	}
	if s.grouping != nil {
		steps = append(steps, step("group", text("by", strings.Join(s.grouping.keyTexts, ", "))))
	}
	switch {
	case s.ordering == nil || ordered:
	case w.want() > 0:
		steps = append(steps, step("top-k sort", value.Field{Name: "keep", Value: value.Int(int64(w.want()))}))
	default:
		steps = append(steps, step("sort"))
	}
	if e.Limit != nil || e.Start != nil {
		steps = append(steps, step("limit"))
	}
	if len(e.Fetch) > 0 {
		steps = append(steps, step("fetch"))
	}
	return steps, err
}

// explained compiles a statement's plan; with analyze, it also runs the statement.
func (c *compiler) explained(e syntax.Expr, analyze bool, render func([]planStep) value.Value) evalFunc {
	describe, run := c.planner(e), c.value(e)
	return func(t *Tx) (value.Value, error) {
		steps, err := describe(t)
		if err != nil || !analyze {
			return render(steps), err
		}
		began, outer := time.Now(), t.readOnly
		t.readOnly = true
		result, err := run(t)
		t.readOnly = outer
		return render(append(steps, step("result",
			value.Field{Name: "rows", Value: value.Int(int64(len(asItems(result))))},
			value.Field{Name: "time", Value: value.DurationOf(time.Since(began))}))), err
	}
}

func (c *compiler) explain(e *syntax.Explain) evalFunc {
	if e.JSON {
		return c.explained(e.Statement, e.Analyze, planAsValue)
	}
	return c.explained(e.Statement, e.Analyze, planAsText)
}

func planAsValue(steps []planStep) value.Value {
	items := make([]value.Value, len(steps))
	for i, step := range steps {
		items[i] = value.ObjectOf(text("operation", step.operation), value.Field{Name: "detail", Value: step.detail})
	}
	return value.Array(items)
}

func planAsText(steps []planStep) value.Value {
	var lines strings.Builder
	for _, step := range steps {
		lines.WriteString(step.operation)
		for _, field := range step.detail.Fields() {
			fmt.Fprintf(&lines, " [%s: %s]", field.Name, field.Value.RawString())
		}
		lines.WriteByte('\n')
	}
	return value.String(lines.String())
}
