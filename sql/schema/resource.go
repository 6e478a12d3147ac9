package schema

import (
	"fmt"
	"math"
	"strings"

	"github.com/varodb/varo/sql/bucket"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func (r *run) defineFunction(def syntax.DefineFunction) error {
	def.Comment = r.optionalText(def.Comment)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	d, err := r.database()
	if err != nil {
		return err
	}
	if old := d.Functions[def.Name]; old != nil && syntax.Print(old.Def) == syntax.Print(&def) {
		return nil
	}
	if err := r.catalog.Put(r.at, &def); err != nil {
		return err
	}
	for _, analyzer := range byName(d.Analyzers) {
		if analyzer.Def.Function == def.Name {
			if err := r.reanalyze(d, analyzer.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) defineParam(def syntax.DefineParam) error {
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	def.Value, def.Comment = &syntax.Literal{Value: r.eval(def.Value)}, r.optionalText(def.Comment)
	if r.err != nil {
		return r.err
	}
	return r.catalog.Put(r.at, &def)
}

func (r *run) defineSequence(def syntax.DefineSequence) error {
	batch := r.cast(r.eval(def.Batch), value.TypeInt)
	if n := batch.Value.Int(); n < 0 || n > math.MaxUint32 {
		r.fail(fmt.Errorf("BATCH must be between 0 and %d, not %d", uint32(math.MaxUint32), n))
	}
	def.Name, def.Batch, def.Timeout = r.name(def.Name), batch, r.limit(def.Timeout)
	def.Start = r.cast(r.eval(def.Start), value.TypeInt)
	return r.define(&def, &def.Mode)
}

func (r *run) alterSequence(stmt *syntax.AlterSequence) error {
	name, timeout := r.text(stmt.Name), r.limit(stmt.Timeout)
	if proceed, err := r.present(catalog.Ref{Kind: catalog.KindSequence, Name: name}, stmt.IfExists); !proceed || stmt.Timeout == nil {
		return err
	}
	d, err := r.database()
	if err != nil {
		return err
	}
	def := *d.Sequences[name].Def
	def.Timeout = timeout
	return r.catalog.Put(r.at, &def)
}

func (r *run) defineBucket(def syntax.DefineBucket) error {
	def.Name, def.Backend, def.Comment = r.name(def.Name), r.optionalText(def.Backend), r.optionalText(def.Comment)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	if err := bucket.CheckBackend(r.env.Capabilities(), catalog.Text(def.Backend)); err != nil {
		return err
	}
	return r.catalog.Put(r.at, &def)
}

func (r *run) defineAPI(def syntax.DefineAPI) error {
	def.Path, def.Comment = catalog.Literal(r.apiPath(def.Path)), r.optionalText(def.Comment)
	def.Config = r.apiConfig(def.Config)
	def.Actions = each(def.Actions, func(action syntax.APIAction) syntax.APIAction {
		action.Config = r.apiConfig(action.Config)
		return action
	})
	if def.Mode == syntax.DefineNew {
		def.Mode = syntax.DefineOverwrite // As in SurrealDB, whose users' scripts count on it.
	}
	return r.define(&def, &def.Mode)
}

// apiConfig resolves the arguments of middleware.
func (r *run) apiConfig(config syntax.APIConfig) syntax.APIConfig {
	config.Middleware = each(config.Middleware, func(call *syntax.Call) *syntax.Call {
		args := each(call.Args, func(arg syntax.Expr) syntax.Expr { return &syntax.Literal{Value: r.eval(arg)} })
		return &syntax.Call{Name: call.Name, Version: call.Version, Args: args}
	})
	return config
}

// apiPath resolves the path of an API into the one form that names it.
func (r *run) apiPath(e syntax.Expr) string {
	path := r.text(e)
	segments := strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
	if !strings.HasPrefix(path, "/") {
		r.fail(fmt.Errorf("the API path %q does not begin with /", path))
	}
	for i, segment := range segments {
		if err := checkSegment(segment, i == len(segments)-1); err != nil {
			r.fail(fmt.Errorf("in the API path %q: %v", path, err))
		}
	}
	return "/" + strings.Join(segments, "/")
}

// checkSegment accepts plain text, :name, :name<type>, and a last *name.
func checkSegment(segment string, last bool) error {
	name, typed, hasType := strings.Cut(segment[1:], "<")
	switch {
	case segment[0] != ':' && segment[0] != '*':
		return nil
	case name == "":
		return fmt.Errorf("%s needs a name", segment)
	case segment[0] == '*' && !last:
		return fmt.Errorf("%s must come last", segment)
	case !hasType:
		return nil
	}
	typed, closed := strings.CutSuffix(typed, ">")
	if !closed {
		return fmt.Errorf("the type in %s does not end with >", segment)
	}
	_, err := syntax.ParseType(typed)
	return err
}
