package catalog

import (
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
)

// View is the catalog as one transaction sees it, its own changes included. A
// transaction has one View.
type View struct {
	cache  *Cache
	tx     kv.Txn
	root   *Root
	db     *Database // The first one read; most transactions need no other.
	others []*Database
}

// Open returns the view of tx. It reads nothing yet.
func (c *Cache) Open(tx kv.Txn) View { return View{cache: c, tx: tx} }

// Reset forgets what the view has read. Call it after a RollbackTo.
func (v *View) Reset() { v.root, v.db, v.others = nil, nil, nil }

// Root returns the definitions above the databases.
func (v *View) Root() (*Root, error) {
	if v.root != nil {
		return v.root, nil
	}
	h := &v.cache.root
	token, err := v.tx.Get(h.key)
	if err != nil {
		return nil, err
	}
	if v.root = h.hit(token); v.root == nil {
		v.root, err = h.fetch(token, func() (*Root, error) { return loadRoot(v.tx, string(token)) })
	}
	return v.root, err
}

// Namespace returns a namespace, or fault.NotFound.
func (v *View) Namespace(name string) (*Namespace, error) {
	root, err := v.Root()
	if err != nil {
		return nil, err
	}
	if ns := root.Namespaces[name]; ns != nil {
		return ns, nil
	}
	return nil, fault.NotFound("namespace", name)
}

// Database returns a database's schema, or fault.NotFound.
func (v *View) Database(ns, db string) (*Database, error) {
	d, err := v.FindDatabase(ns, db)
	if d != nil || err != nil {
		return d, err
	}
	if _, err := v.Namespace(ns); err != nil {
		return nil, err
	}
	return nil, fault.NotFound("database", db)
}

// FindDatabase is Database, but returns nil for one that does not exist.
func (v *View) FindDatabase(ns, db string) (*Database, error) {
	if v.db != nil && v.db.is(ns, db) {
		return v.db, nil
	}
	for _, d := range v.others {
		if d.is(ns, db) {
			return d, nil
		}
	}
	d, err := v.readDatabase(databaseName{ns, db})
	if d != nil {
		v.remember(d)
	}
	return d, err
}

func (v *View) readDatabase(name databaseName) (*Database, error) {
	var key []byte
	h := v.cache.history(name)
	if h != nil {
		key = h.key
	} else {
		key = databaseVersionKey(name)
	}
	token, err := v.tx.Get(key)
	if token == nil || err != nil {
		return nil, err
	}
	if h == nil {
		h = v.cache.admit(name, key)
	}
	if d := h.hit(token); d != nil {
		return d, nil
	}
	return h.fetch(token, func() (*Database, error) { return loadDatabase(v.tx, name, string(token)) })
}

func (d *Database) is(ns, db string) bool { return d.Name == db && d.Namespace == ns }

func (v *View) remember(d *Database) {
	v.forget(d.Namespace, d.Name)
	if v.db == nil {
		v.db = d
	} else {
		v.others = append(v.others, d)
	}
}

func (v *View) forget(ns, db string) {
	if v.db != nil && v.db.is(ns, db) {
		v.db = nil
	}
	v.others = slices.DeleteFunc(v.others, func(d *Database) bool { return d.is(ns, db) })
}

// Scope is where a definition lives. Names below its Level are ignored.
type Scope struct {
	Level               syntax.Level
	Namespace, Database string
}

// InNamespace returns the scope of a namespace. The zero Scope is the root's.
func InNamespace(ns string) Scope { return Scope{Level: syntax.LevelNamespace, Namespace: ns} }

// InDatabase returns the scope of a database.
func InDatabase(ns, db string) Scope { return Scope{syntax.LevelDatabase, ns, db} }

// Actors is who may sign in at one scope.
type Actors struct {
	Users    map[string]*User
	Accesses map[string]*Access
}

// Actors returns the users and access methods defined on a scope, or
// fault.NotFound.
func (v *View) Actors(at Scope) (Actors, error) {
	switch at.Level {
	case syntax.LevelRoot:
		root, err := v.Root()
		if err != nil {
			return Actors{}, err
		}
		return Actors{root.Users, root.Accesses}, nil
	case syntax.LevelNamespace:
		ns, err := v.Namespace(at.Namespace)
		if err != nil {
			return Actors{}, err
		}
		return Actors{ns.Users, ns.Accesses}, nil
	}
	d, err := v.Database(at.Namespace, at.Database)
	if err != nil {
		return Actors{}, err
	}
	return Actors{d.Users, d.Accesses}, nil
}

// EnsureNamespace returns a namespace, defining it if it is missing.
func (v *View) EnsureNamespace(name string) (*Namespace, error) {
	root, err := v.Root()
	if err != nil {
		return nil, err
	}
	if root.Namespaces[name] == nil {
		if err := v.Put(Scope{}, &syntax.DefineNamespace{Name: Literal(name)}); err != nil {
			return nil, err
		}
	}
	return v.Namespace(name)
}

// EnsureDatabase returns a database, defining it and its namespace if they are
// missing.
func (v *View) EnsureDatabase(ns, db string) (*Database, error) {
	if d, err := v.FindDatabase(ns, db); d != nil || err != nil {
		return d, err
	}
	if _, err := v.EnsureNamespace(ns); err != nil {
		return nil, err
	}
	if err := v.Put(InNamespace(ns), &syntax.DefineDatabase{Name: Literal(db)}); err != nil {
		return nil, err
	}
	return v.Database(ns, db)
}

// EnsureTable returns a table. It defines a missing one with the given kind,
// unless the database is STRICT.
func (v *View) EnsureTable(ns, db, name string, kind syntax.TableKind) (*Table, error) {
	d, err := v.EnsureDatabase(ns, db)
	if err != nil {
		return nil, err
	}
	if d.Tables[name] == nil && !d.Strict {
		def := &syntax.DefineTable{Name: Literal(name), Type: syntax.TableType{Kind: kind}}
		if err := v.Put(InDatabase(ns, db), def); err != nil {
			return nil, err
		}
	}
	return v.Table(ns, db, name)
}

// Table returns a table, or fault.NotFound.
func (v *View) Table(ns, db, name string) (*Table, error) {
	d, err := v.Database(ns, db)
	if err != nil {
		return nil, err
	}
	if t := d.Tables[name]; t != nil {
		return t, nil
	}
	return nil, fault.NotFound("table", name)
}
