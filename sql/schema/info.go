package schema

import (
	"fmt"
	"maps"
	"slices"
	"uuid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func (r *run) info(stmt *syntax.Info) (value.Value, error) {
	resource, level := auth.Any, syntax.LevelDatabase
	switch stmt.Target {
	case syntax.InfoRoot:
		level = syntax.LevelRoot
	case syntax.InfoNamespace:
		level = syntax.LevelNamespace
	case syntax.InfoUser:
		resource, level = auth.Actor, r.selectedLevel()
		replaceIfGiven(&level, stmt.Level)
	}
	if err := r.enter(auth.View, resource, level); err != nil {
		return value.None, err
	}
	if stmt.Version != nil {
		return value.None, fault.Unsupported("the VERSION clause")
	}
	form := form{structured: stmt.Structure}
	switch stmt.Target {
	case syntax.InfoRoot:
		return describeFound(func(root *catalog.Root) value.Value { return form.root(root, r.env.Nodes()) })(r.catalog.Root())
	case syntax.InfoNamespace:
		return describeFound(form.namespace)(r.catalog.Namespace(r.at.Namespace))
	case syntax.InfoDatabase:
		return describeFound(form.database)(r.database())
	case syntax.InfoTable:
		return r.tableInfo(form, r.text(stmt.Name))
	case syntax.InfoUser:
		return r.userInfo(form, r.text(stmt.Name))
	}
	ix, err := r.findIndex(stmt.Name, stmt.Table, false)
	if err != nil {
		return value.None, err
	}
	return r.env.IndexStatus(ix)
}

// describeFound applies describe to the result of a lookup that may fail.
func describeFound[T any](describe func(*T) value.Value) func(*T, error) (value.Value, error) {
	return func(found *T, err error) (value.Value, error) {
		if err != nil {
			return value.None, err
		}
		return describe(found), nil
	}
}

func (r *run) selectedLevel() syntax.Level {
	switch ns, db := r.env.Selection(); {
	case ns == "":
		return syntax.LevelRoot
	case db == "":
		return syntax.LevelNamespace
	}
	return syntax.LevelDatabase
}

// form is how INFO shows definitions: an object from names to their text, or,
// with STRUCTURE, an array of objects.
type form struct{ structured bool }

// shown is a definition in either form.
type shown struct {
	name      string
	text      func() string
	structure func() object
}

func show(name string, def syntax.Expr, structure func() object) shown {
	return shown{name, func() string { return syntax.Print(def) }, structure}
}

func (f form) one(s shown) value.Value {
	if f.structured {
		return s.structure().value()
	}
	return value.String(s.text())
}

func (f form) all(list []shown) value.Value {
	if f.structured {
		return array(list, f.one)
	}
	return value.ObjectOf(each(list, func(s shown) value.Field { return value.Field{Name: s.name, Value: f.one(s)} })...)
}

func showNode(node kv.Node) shown {
	id := uuid.UUID(node.ID)
	return shown{
		name: id.String(),
		text: func() string { return fmt.Sprintf("NODE %s SEEN %d ACTIVE", id, node.Seen.UnixMilli()) },
		structure: func() object {
			return object{"id": value.UUID(id), "seen": value.Int(node.Seen.UnixMilli()), "active": value.Bool(true)}
		},
	}
}

func (f form) root(root *catalog.Root, nodes []kv.Node) value.Value {
	defaults, timeout := object{}, value.None
	if root.Defaults != nil {
		defaults.setText("namespace", root.Defaults.Namespace)
		defaults.setText("database", root.Defaults.Database)
	}
	if root.QueryTimeout > 0 {
		timeout = value.DurationOf(root.QueryTimeout)
	}
	return object{
		"accesses":   f.all(each(byName(root.Accesses), showAccess)),
		"config":     object{catalog.ConfigQueryTimeout: timeout}.value(),
		"defaults":   defaults.value(),
		"namespaces": f.all(each(byName(root.Namespaces), showNamespace)),
		"nodes":      f.all(each(nodes, showNode)),
		"system":     systemInfo(),
		"users":      f.all(each(byName(root.Users), showUser)),
	}.value()
}

func (f form) namespace(ns *catalog.Namespace) value.Value {
	return object{
		"accesses":  f.all(each(byName(ns.Accesses), showAccess)),
		"databases": f.all(each(byName(ns.Databases), showDatabase)),
		"users":     f.all(each(byName(ns.Users), showUser)),
	}.value()
}

func (f form) database(d *catalog.Database) value.Value {
	return object{
		"accesses":  f.all(each(byName(d.Accesses), showAccess)),
		"analyzers": f.all(each(byName(d.Analyzers), showAnalyzer)),
		"apis":      f.all(each(byName(d.APIs), showAPI)),
		"buckets":   f.all(each(byName(d.Buckets), showBucket)),
		"configs":   f.all(each(configs(d), showConfig)),
		"functions": f.all(each(byName(d.Functions), showFunction)),
		"models":    f.all(nil),
		"modules":   f.all(nil),
		"params":    f.all(each(byName(d.Params), showParam)),
		"sequences": f.all(each(byName(d.Sequences), showSequence)),
		"tables":    f.all(each(byName(d.Tables), showTable)),
		"users":     f.all(each(byName(d.Users), showUser)),
	}.value()
}

func configs(d *catalog.Database) (defs []*syntax.DefineConfig) {
	if d.APIConfig != nil {
		defs = append(defs, &syntax.DefineConfig{API: d.APIConfig})
	}
	if d.GraphQL != nil {
		defs = append(defs, &syntax.DefineConfig{GraphQL: d.GraphQL})
	}
	return defs
}

func (r *run) tableInfo(f form, name string) (value.Value, error) {
	d, err := r.database()
	if r.fail(err); r.err != nil {
		return value.None, r.err
	}
	var lives []shown
	t := d.Tables[name]
	if t == nil {
		t = &catalog.Table{} // A missing table has nothing, which is no error.
	} else {
		lives = each(r.env.Lives(t).Fields(), showLive)
	}
	return object{
		"events":  f.all(each(t.Events, showEvent)),
		"fields":  f.all(each(t.Fields, showField)),
		"indexes": f.all(each(t.Indexes, showIndex)),
		"lives":   f.all(lives),
		"tables":  f.all(each(d.ViewsOf(name), showTable)),
	}.value(), nil
}

func (r *run) userInfo(f form, name string) (value.Value, error) {
	if proceed, err := r.present(catalog.Ref{Kind: catalog.KindUser, Name: name}, false); !proceed {
		return value.None, err
	}
	actors, err := r.catalog.Actors(r.at)
	if err != nil {
		return value.None, err
	}
	return f.one(showUser(actors.Users[name])), nil
}

// byName returns the values of m in the order of their keys.
func byName[T any](m map[string]T) []T {
	return each(slices.Sorted(maps.Keys(m)), func(name string) T { return m[name] })
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
