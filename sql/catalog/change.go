package catalog

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// location is a slot, and the version that it belongs to.
type location struct {
	slot
	db *Database // Nil in the root's space.
}

func (l location) space() keys.Space {
	if l.db == nil {
		return rootSpace
	}
	return l.db.Space
}

// locate finds the place of ref and the entry there, if any. It reads the
// version first, so that the version never has to be loaded half changed.
func (v *View) locate(at Scope, ref Ref) (l location, e *entry, err error) {
	l.slot = slot{kind: ref.Kind, name: strings.Clone(ref.Name)}
	switch at.Level {
	case syntax.LevelRoot:
		_, err = v.Root()
	case syntax.LevelNamespace:
		l.parent = at.Namespace
		_, err = v.Namespace(at.Namespace)
	default:
		l.parent = ref.Table
		l.db, err = v.Database(at.Namespace, at.Database)
	}
	if err == nil {
		e, err = readEntry(v.tx, l.space(), l.slot)
	}
	return l, e, err
}

// Has reports whether ref is defined in a scope, which must exist.
func (v *View) Has(at Scope, ref Ref) (bool, error) {
	_, e, err := v.locate(at, ref)
	return e != nil, err
}

// Put stores a definition in a scope, unchecked. One that replaces another
// takes over its spaces, with their content, and what is defined inside it; to
// start afresh, call Remove first. After an error from any method that changes
// the catalog, the caller rolls the transaction back.
func (v *View) Put(at Scope, def syntax.SchemaStatement) error {
	l, e, err := v.locate(at, RefOf(def))
	if err != nil {
		return err
	}
	if l.name == "" && (l.kind == KindNamespace || l.kind == KindDatabase) {
		return errors.New("a namespace or a database needs a name")
	}
	if e == nil {
		if e, err = v.newEntry(l); err != nil {
			return err
		}
	}
	if field, ok := def.(*syntax.DefineField); ok {
		plain := *field
		e.Flexible, plain.Flexible, def = field.Flexible, false, &plain
	}
	e.Text = syntax.Print(def)
	switch def := def.(type) {
	case *syntax.DefineUser:
		e.Secret = NewKey()
	case *syntax.DefineParam:
		if e.Value, err = value.AppendCBOR(nil, Constant(def.Value)); err != nil {
			e.Value = nil // A regex has no CBOR form, and is read from the text.
		}
	case *syntax.DefineDatabase:
		e.fitFeed(def.ChangeFeed)
	case *syntax.DefineTable:
		e.fitFeed(def.ChangeFeed)
		if err := v.fitViewSpace(e, def.View != nil); err != nil {
			return err
		}
	}
	return v.write(l, e)
}

// NewKey returns a random key that is long enough for HS512.
func NewKey() string { return rand.Text() + rand.Text() + rand.Text() + rand.Text() }

func (v *View) newEntry(l location) (e *entry, err error) {
	e = &entry{}
	switch l.kind {
	case KindNamespace, KindDatabase, KindTable:
		if e.ID, err = v.count(counterKey(l.space(), l.kind, l.parent), 0); err != nil {
			return nil, err
		}
	}
	switch l.kind {
	case KindDatabase, KindTable, KindIndex, KindSequence, KindBucket, KindAccess:
		if e.Space, err = v.newSpace(); err != nil {
			return nil, err
		}
	}
	if l.kind == KindSequence {
		e.Secret = rand.Text()
		err = writePosition(v.tx, e.Space, e.Secret, position{state: unused})
	}
	return e, err
}

// count returns the counter at key, or atLeast if that is more, and advances it.
func (v *View) count(key []byte, atLeast int64) (int64, error) {
	stored, err := v.tx.Get(key)
	if err != nil {
		return 0, err
	}
	n, _ := binary.Varint(stored)
	n = max(n, atLeast)
	return n, v.tx.Put(key, binary.AppendVarint(nil, n+1))
}

func (v *View) newSpace() (keys.Space, error) {
	n, err := v.count(counterKey(rootSpace, kindSpace, ""), v.cache.lastSpace.Add(1))
	if err != nil {
		return 0, err
	}
	if n > math.MaxUint32 {
		return 0, errors.New("the store has used up its ids for tables and indexes")
	}
	for last := v.cache.lastSpace.Load(); last < n && !v.cache.lastSpace.CompareAndSwap(last, n); {
		last = v.cache.lastSpace.Load()
	}
	return keys.Space(n), nil
}

// fitViewSpace gives a view a space for its state, and takes it from a table.
func (v *View) fitViewSpace(e *entry, isView bool) (err error) {
	switch {
	case isView && e.ViewSpace == 0:
		e.ViewSpace, err = v.newSpace()
	case !isView:
		err = v.erase(e.ViewSpace)
		e.ViewSpace = 0
	}
	return err
}

// erase deletes all keys of the given spaces. 0 stands for no space.
func (v *View) erase(spaces ...keys.Space) error {
	for _, space := range spaces {
		if space != 0 {
			if err := v.deleteRange(keys.SpaceRange(space)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *View) deleteRange(r kv.Range) error { return v.tx.DeleteRange(r.Start, r.End) }

// write stores e, or deletes the entry when e is nil, and moves to the version
// that results.
func (v *View) write(l location, e *entry) error {
	if err := v.store(l, e); err != nil {
		return err
	}
	if l.db != nil {
		next := l.db.successor(rand.Text())
		if err := next.apply(copyOnWrite, l.slot, e); err != nil {
			return err
		}
		return v.publish(next)
	}
	next := *v.root
	next.Version = rand.Text()
	if err := next.apply(copyOnWrite, l.slot, e); err != nil {
		return err
	}
	v.root = &next
	v.cache.root.draft(next.Version, v.root)
	if err := v.setVersion(v.cache.root.key, []byte(next.Version)); err != nil {
		return err
	}
	if l.kind == KindDatabase {
		return v.relist(databaseName{l.parent, l.name}, e)
	}
	return nil
}

// setVersion lets watchers see the change, which live queries must follow.
func (v *View) setVersion(key, version []byte) error {
	before, err := v.tx.Get(key)
	if err != nil {
		return err
	}
	return v.tx.Replace(key, before, version)
}

func (v *View) store(l location, e *entry) error {
	if e == nil {
		return v.tx.Delete(l.key(l.space()))
	}
	if err := e.parse(l.slot); err != nil {
		// Not wrapped: a position in the printed text is none in the user's query.
		return fmt.Errorf("the definition of %q cannot be stored: %v", l.name, err)
	}
	stored, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return v.tx.Put(l.key(l.space()), stored)
}

// relist brings a database's own version in step with its entry in the root.
func (v *View) relist(name databaseName, listed *entry) error {
	if listed == nil {
		v.forget(name.namespace, name.name)
		return v.tx.Delete(databaseVersionKey(name))
	}
	d, err := v.FindDatabase(name.namespace, name.name)
	if err != nil {
		return err
	}
	if d == nil {
		d = &Database{}
	}
	next := d.successor(rand.Text())
	next.describe(name.namespace, listed)
	return v.publish(next)
}

func (v *View) publish(d *Database) error {
	name := databaseName{d.Namespace, d.Name}
	key := databaseVersionKey(name)
	if err := v.setVersion(key, []byte(d.Version)); err != nil {
		return err
	}
	v.cache.admit(name, key).draft(d.Version, d)
	v.remember(d)
	return nil
}

// UpdateIndex stores the Building, Retiring, Failure and Rows of ix, a changed
// copy of an index. It gives fault.NotFound once that index has been removed,
// replaced or emptied.
func (v *View) UpdateIndex(ns, db, table string, ix Index) error {
	l, e, err := v.locate(InDatabase(ns, db), Ref{KindIndex, table, ix.Name})
	if err != nil {
		return err
	}
	if e == nil || e.Space != ix.Space {
		return fault.NotFound("index", ix.Name)
	}
	e.Building, e.Retiring, e.Failure, e.Rows = ix.Building, ix.Retiring, ix.Failure, ix.Rows
	return v.write(l, e)
}

// Empty deletes the rows and the state of a view, moves its state and its indexes
// to empty spaces, and returns it as it then is.
func (v *View) Empty(ns, db, view string) (*Table, error) {
	at := InDatabase(ns, db)
	t, err := v.Table(ns, db, view)
	if err != nil {
		return nil, err
	}
	if err := v.erase(t.Space, t.ViewSpace); err != nil {
		return nil, err
	}
	l, e, err := v.locate(at, Ref{Kind: KindTable, Name: view})
	if err == nil {
		e.ViewSpace, err = v.newSpace()
	}
	if err == nil {
		err = v.write(l, e)
	}
	if err != nil {
		return nil, err
	}
	for _, ix := range t.Indexes {
		if err := v.Replace(at, ix.Def); err != nil {
			return nil, err
		}
	}
	return v.Table(ns, db, view)
}

// Replace is Remove, then Put.
func (v *View) Replace(at Scope, def syntax.SchemaStatement) error {
	if err := v.Remove(at, RefOf(def)); err != nil {
		return err
	}
	return v.Put(at, def)
}
