package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// sharing says whether other versions use the maps and lists of the one being
// built. Loading and changing a version differ in nothing else.
type sharing bool

const (
	inPlace     sharing = false
	copyOnWrite sharing = true
)

// apply puts a parsed entry into its slot, or empties the slot when e is nil.
func (r *Root) apply(how sharing, s slot, e *entry) error {
	if s.parent != "" {
		ns := detach(how, &r.Namespaces, s.parent)
		if ns == nil {
			return fault.NotFound("namespace", s.parent)
		}
		switch s.kind {
		case KindDatabase:
			set(how, &ns.Databases, s.name, build(e, func(def *syntax.DefineDatabase) Listing {
				return Listing{ID: e.ID, Space: e.Space, Name: Text(def.Name), Def: def}
			}))
			return nil
		default:
			return applyActor(how, &ns.Users, &ns.Accesses, s, e)
		}
	}
	switch {
	case s.kind == KindNamespace:
		set(how, &r.Namespaces, s.name, build(e, func(def *syntax.DefineNamespace) Namespace {
			ns := valueOrZero(r.Namespaces[s.name])
			ns.ID, ns.Name, ns.Def = e.ID, s.name, def
			return ns
		}))
	case s.kind == KindConfig && s.name == ConfigDefault:
		r.Defaults = build(e, func(def *syntax.DefineConfig) Defaults {
			return Defaults{Text(def.Default.Namespace), Text(def.Default.Database)}
		})
	case s.kind == KindConfig && s.name == ConfigQueryTimeout:
		r.QueryTimeout = 0
		if e != nil {
			r.QueryTimeout = Duration(e.def.(*syntax.AlterSystem).QueryTimeout.To)
		}
	default:
		return applyActor(how, &r.Users, &r.Accesses, s, e)
	}
	return nil
}

// describe takes over what the root lists about the database.
func (d *Database) describe(namespace string, listed *entry) {
	def := listed.def.(*syntax.DefineDatabase)
	d.Space, d.Namespace, d.Name = listed.Space, strings.Clone(namespace), Text(def.Name)
	d.Strict, d.ChangeFeed, d.feed = def.Strict, def.ChangeFeed, listed.Feed
}

// apply puts a parsed entry into its slot, or empties the slot when e is nil.
func (d *Database) apply(how sharing, s slot, e *entry) (err error) {
	switch s.kind {
	case KindTable:
		set(how, &d.Tables, s.name, build(e, func(def *syntax.DefineTable) Table {
			t := valueOrZero(d.Tables[s.name])
			t.ID, t.Space, t.ViewSpace, t.Name, t.Def, t.feed = e.ID, e.Space, e.ViewSpace, s.name, def, e.Feed
			return t
		}))
	case KindField, KindIndex, KindEvent:
		t := detach(how, &d.Tables, s.parent)
		if t == nil {
			return fault.NotFound("table", s.parent)
		}
		return t.apply(how, s, e)
	case KindFunction:
		set(how, &d.Functions, s.name, build(e, func(def *syntax.DefineFunction) Function { return Function{def} }))
	case KindParam:
		set(how, &d.Params, s.name, build(e, func(def *syntax.DefineParam) Param {
			p := Param{Def: def}
			if e.Value != nil {
				p.Value, err = value.DecodeCBOR(e.Value)
			} else if p.Value, err = syntax.ParseValue(syntax.Print(def.Value)); err != nil {
				err = fmt.Errorf("the value of $%s cannot be stored", s.name)
			}
			return p
		}))
	case KindAnalyzer:
		set(how, &d.Analyzers, s.name, build(e, func(def *syntax.DefineAnalyzer) Analyzer { return Analyzer{s.name, def} }))
	case KindSequence:
		set(how, &d.Sequences, s.name, build(e, func(def *syntax.DefineSequence) Sequence {
			return Sequence{
				Space: e.Space, Name: s.name, Def: def, nonce: e.Secret,
				Batch: Constant(def.Batch).Int(), Start: Constant(def.Start).Int(), Timeout: Duration(def.Timeout),
			}
		}))
	case KindAPI:
		set(how, &d.APIs, s.name, build(e, func(def *syntax.DefineAPI) API { return API{s.name, def} }))
	case KindBucket:
		set(how, &d.Buckets, s.name, build(e, func(def *syntax.DefineBucket) Bucket {
			return Bucket{Space: e.Space, Name: s.name, Backend: Text(def.Backend), Def: def}
		}))
	case KindConfig:
		config := valueOrZero(build(e, func(def *syntax.DefineConfig) syntax.DefineConfig { return *def }))
		if s.name == ConfigAPI {
			d.APIConfig = config.API
		} else {
			d.GraphQL = config.GraphQL
		}
	default:
		return applyActor(how, &d.Users, &d.Accesses, s, e)
	}
	return err
}

func (t *Table) apply(how sharing, s slot, e *entry) (err error) {
	switch s.kind {
	case KindField:
		place(how, &t.Fields, s.name, build(e, func(def *syntax.DefineField) Field {
			def.Flexible = e.Flexible
			return Field{Name: s.name, Path: def.Name.(*syntax.Path), Def: def}
		}))
	case KindEvent:
		place(how, &t.Events, s.name, build(e, func(def *syntax.DefineEvent) Event { return Event{s.name, def} }))
	case KindIndex:
		place(how, &t.Indexes, s.name, build(e, func(def *syntax.DefineIndex) Index {
			ix := Index{
				Space: e.Space, Name: s.name, Def: def,
				Building: e.Building, Retiring: e.Retiring, Failure: e.Failure, Rows: e.Rows,
			}
			for _, column := range def.Columns {
				path, ok := column.(*syntax.Path)
				if !ok {
					err = fmt.Errorf("the column %s is not a field", syntax.Print(column))
				}
				ix.Columns = append(ix.Columns, path)
			}
			return ix
		}))
	}
	return err
}

func applyActor(how sharing, users *map[string]*User, accesses *map[string]*Access, s slot, e *entry) error {
	switch s.kind {
	case KindUser:
		set(how, users, s.name, build(e, func(def *syntax.DefineUser) User {
			return User{Name: s.name, Hash: valueOrZero(def.Passhash), SigningKey: e.Secret, Def: def}
		}))
	case KindAccess:
		set(how, accesses, s.name, build(e, func(def *syntax.DefineAccess) Access { return Access{e.Space, s.name, def} }))
	default:
		return fmt.Errorf("a definition of kind %d does not belong at this level", s.kind)
	}
	return nil
}

// build returns what from makes of an entry's definition, or nil for no entry.
func build[D syntax.SchemaStatement, T any](e *entry, from func(D) T) *T {
	if e == nil {
		return nil
	}
	return new(from(e.def.(D)))
}

func valueOrZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// set stores item under name, or deletes the name when item is nil.
func set[T any](how sharing, m *map[string]*T, name string, item *T) {
	if *m == nil {
		*m = map[string]*T{}
	} else if how == copyOnWrite {
		*m = maps.Clone(*m)
	}
	if item == nil {
		delete(*m, name)
	} else {
		(*m)[name] = item
	}
}

// detach returns the item under name in a form that may be changed, or nil.
func detach[T any](how sharing, m *map[string]*T, name string) *T {
	item := (*m)[name]
	if item != nil && how == copyOnWrite {
		item = new(*item)
		set(how, m, strings.Clone(name), item)
	}
	return item
}

// member is an element of one of a table's sorted lists.
type member interface {
	*Field | *Index | *Event
	name() string
}

func (f *Field) name() string  { return f.Name }
func (ix *Index) name() string { return ix.Name }
func (e *Event) name() string  { return e.Name }

func search[M member](list []M, name string) (int, bool) {
	return slices.BinarySearchFunc(list, name, func(m M, name string) int { return strings.Compare(m.name(), name) })
}

func find[M member](list []M, name string) M {
	if i, found := search(list, name); found {
		return list[i]
	}
	return nil
}

// place is set for a sorted list.
func place[M member](how sharing, list *[]M, name string, item M) {
	if how == copyOnWrite {
		*list = append(make([]M, 0, len(*list)+1), *list...)
	}
	i, found := search(*list, name)
	if found {
		*list = slices.Delete(*list, i, i+1)
	}
	if item != nil {
		*list = slices.Insert(*list, i, item)
	}
}
