package exec

import (
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// output is the compiled RETURN clause of a write.
type output struct {
	kind        syntax.OutputKind
	projection  *projection
	need        analyze.FieldSet
	needsBefore bool
}

func (c *compiler) output(e *syntax.Output, verb syntax.Verb) *output {
	if e == nil {
		if e = (&syntax.Output{Kind: syntax.OutputAfter}); verb == syntax.Delete {
			e.Kind = syntax.OutputNone
		}
	}
	out := &output{kind: e.Kind, needsBefore: e.Kind == syntax.OutputBefore || e.Kind == syntax.OutputDiff}
	out.need.All = true
	if e.Kind == syntax.OutputProjection {
		out.projection = c.projection(&e.Projection)
		out.needsBefore = analyze.Mentions(&syntax.Select{Projection: e.Projection}, "before")
	}
	return out
}

// emit adds a changed record to the statement's result, if the caller may see it.
func (w *writer) emit(ch *change) (err error) {
	out := w.output
	switch {
	case out.kind == syntax.OutputNone || w.importing && w.quiet:
		return nil
	case out.kind == syntax.OutputNull:
		return w.results.Add(value.Null)
	}
	var before, after value.Value
	deleted := ch.after.IsNone()
	if !ch.before.IsNone() && (out.needsBefore || deleted) {
		if before, err = w.present(ch.table, ch.before, &out.need); err != nil {
			return err
		}
	}
	if !deleted {
		if after, err = w.present(ch.table, ch.after, &out.need); err != nil {
			return err
		}
	}
	if deleted && before.IsNone() || !deleted && after.IsNone() {
		return nil
	}
	result, err := out.render(w.Tx, before, after)
	if err != nil {
		return err
	}
	return w.results.Add(result)
}

func (out *output) render(t *Tx, before, after value.Value) (value.Value, error) {
	switch {
	case out.kind == syntax.OutputBefore:
		return before, nil
	case out.kind == syntax.OutputDiff:
		return value.Diff(before, after), nil
	case out.kind == syntax.OutputAfter || out.projection.whole:
		return after, nil
	}
	defer t.unbind(len(t.vars))
	t.bind("before", before)
	t.bind("after", after)
	return t.on(after, out.projection.build)
}
