package catalog

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
)

// ReservedSections is the first section that the catalog uses in the root's
// space and in a database's. Those below it are free for other packages.
const ReservedSections = 0xF0

// The catalog's keys:
//
//	root     version                          token
//	root     version     namespace database   token
//	root, db definitions kind parent name     entry, as JSON
//	root, db counters    kind parent          how many were ever defined
//	sequence counters                         nonce, first value not reserved
const (
	sectionVersion = ReservedSections + iota
	sectionDefinitions
	sectionCounters
)

const rootSpace keys.Space = 0

// Kind is a kind of definition. Its numbers are stored, and put what holds
// other definitions before them.
type Kind byte

// The kinds of definition.
const (
	KindNamespace Kind = iota + 1
	KindDatabase
	KindTable
	KindField
	KindIndex
	KindEvent
	KindFunction
	KindParam
	KindAnalyzer
	KindSequence
	KindAPI
	KindBucket
	KindUser
	KindAccess
	KindConfig

	kindSpace Kind = 0 // Names the counter of spaces.
)

// The names of KindConfig.
const (
	ConfigAPI          = "API"
	ConfigGraphQL      = "GRAPHQL"
	ConfigDefault      = "DEFAULT"
	ConfigQueryTimeout = "QUERY_TIMEOUT"
)

// Ref names a definition within a Scope.
type Ref struct {
	Kind  Kind
	Table string // Of a field, an index or an event.
	Name  string
}

// RefOf returns the name under which Put stores def.
func RefOf(def syntax.SchemaStatement) Ref {
	switch def := def.(type) {
	case *syntax.DefineNamespace:
		return Ref{Kind: KindNamespace, Name: Text(def.Name)}
	case *syntax.DefineDatabase:
		return Ref{Kind: KindDatabase, Name: Text(def.Name)}
	case *syntax.DefineTable:
		return Ref{Kind: KindTable, Name: Text(def.Name)}
	case *syntax.DefineField:
		if path, ok := def.Name.(*syntax.Path); ok {
			return Ref{KindField, Text(def.Table), FieldName(path.Parts)}
		}
	case *syntax.DefineIndex:
		return Ref{KindIndex, Text(def.Table), Text(def.Name)}
	case *syntax.DefineEvent:
		return Ref{KindEvent, Text(def.Table), Text(def.Name)}
	case *syntax.DefineFunction:
		return Ref{Kind: KindFunction, Name: def.Name}
	case *syntax.DefineParam:
		return Ref{Kind: KindParam, Name: def.Name}
	case *syntax.DefineAnalyzer:
		return Ref{Kind: KindAnalyzer, Name: Text(def.Name)}
	case *syntax.DefineSequence:
		return Ref{Kind: KindSequence, Name: Text(def.Name)}
	case *syntax.DefineAPI:
		return Ref{Kind: KindAPI, Name: Text(def.Path)}
	case *syntax.DefineBucket:
		return Ref{Kind: KindBucket, Name: Text(def.Name)}
	case *syntax.DefineUser:
		return Ref{Kind: KindUser, Name: Text(def.Name)}
	case *syntax.DefineAccess:
		return Ref{Kind: KindAccess, Name: Text(def.Name)}
	case *syntax.AlterSystem:
		return Ref{Kind: KindConfig, Name: ConfigQueryTimeout}
	case *syntax.DefineConfig:
		switch {
		case def.API != nil:
			return Ref{Kind: KindConfig, Name: ConfigAPI}
		case def.GraphQL != nil:
			return Ref{Kind: KindConfig, Name: ConfigGraphQL}
		}
		return Ref{Kind: KindConfig, Name: ConfigDefault}
	}
	return Ref{}
}

// slot is the place of a definition in the root's space or a database's.
type slot struct {
	kind Kind
	// parent is the table of a field, an index or an event. In the root's space
	// it is the namespace, whose name is never empty, or "" for the root itself.
	parent string
	name   string
}

func (s slot) key(space keys.Space) []byte {
	return keys.AppendName(childrenPrefix(space, s.kind, s.parent), s.name)
}

func childrenPrefix(space keys.Space, kind Kind, parent string) []byte {
	return keys.AppendName(append(keys.AppendSpace(nil, space, sectionDefinitions), byte(kind)), parent)
}

// VersionKeys returns the keys that change with any definition that bears on a
// database. A store's watchers see them change.
func VersionKeys(ns, db string) [][]byte {
	return [][]byte{rootVersionKey(), databaseVersionKey(databaseName{ns, db})}
}

func rootVersionKey() []byte { return keys.AppendSpace(nil, rootSpace, sectionVersion) }

func databaseVersionKey(name databaseName) []byte {
	return keys.AppendName(keys.AppendName(rootVersionKey(), name.namespace), name.name)
}

func counterKey(space keys.Space, kind Kind, parent string) []byte {
	return keys.AppendName(append(keys.AppendSpace(nil, space, sectionCounters), byte(kind)), parent)
}

// entry is a stored definition.
type entry struct {
	Text      string     `json:"text"`
	ID        int64      `json:"id,omitempty"`
	Space     keys.Space `json:"space,omitempty"`
	ViewSpace keys.Space `json:"viewSpace,omitempty"`
	Secret    string     `json:"secret,omitempty"`   // A user's signing key, or a sequence's nonce.
	Value     []byte     `json:"value,omitempty"`    // A parameter's, as CBOR.
	Flexible  bool       `json:"flexible,omitempty"` // ALTER FIELD sets it for types with which DEFINE FIELD does not parse.
	Feed      uint64     `json:"feed,omitempty"`     // Random, for as long as a CHANGEFEED stays on.
	Building  bool       `json:"building,omitempty"`
	Retiring  bool       `json:"retiring,omitempty"`
	Failure   string     `json:"failure,omitempty"`
	Rows      int64      `json:"rows,omitempty"`

	def syntax.SchemaStatement // Text, parsed.
}

// parse sets def. A definition is parsed from its text before it is stored as
// well, so that it loads again and means the same in a cold cache.
func (e *entry) parse(s slot) error {
	parsed, err := syntax.Parse(e.Text)
	if err != nil {
		return err
	}
	if len(parsed) == 1 {
		e.def, _ = parsed[0].(syntax.SchemaStatement)
	}
	if ref := RefOf(e.def); ref.Kind != s.kind || ref.Name != s.name {
		return fmt.Errorf("its text does not define %q", s.name)
	}
	return nil
}

func decodeEntry(stored []byte) (*entry, error) {
	e := &entry{}
	if err := json.Unmarshal(stored, e); err != nil {
		return nil, fmt.Errorf("%w: catalog entry: %v", kv.ErrCorrupt, err)
	}
	return e, nil
}

// readEntry returns the entry in a slot without parsing it, or nil.
func readEntry(tx kv.Txn, space keys.Space, s slot) (*entry, error) {
	stored, err := tx.Get(s.key(space))
	if stored == nil || err != nil {
		return nil, err
	}
	return decodeEntry(stored)
}

// load passes every definition in a space to apply, parents first.
func load(tx kv.Txn, space keys.Space, apply func(slot, *entry) error) error {
	prefix := keys.AppendSpace(nil, space, sectionDefinitions)
	return tx.Scan(kv.Prefix(prefix), func(batch []kv.Entry) (bool, error) {
		for _, stored := range batch {
			parent, rest := keys.DecodeName(stored.Key[len(prefix)+1:])
			name, _ := keys.DecodeName(rest)
			s := slot{Kind(stored.Key[len(prefix)]), parent, strings.Clone(name)}
			e, err := decodeEntry(stored.Value)
			if err == nil {
				err = e.parse(s)
			}
			if err == nil {
				err = apply(s, e)
			}
			if err != nil {
				return false, fmt.Errorf("load the definition of %q: %w", name, err)
			}
		}
		return true, nil
	})
}

func loadRoot(tx kv.Txn, token string) (*Root, error) {
	root := &Root{Version: token}
	if err := load(tx, rootSpace, func(s slot, e *entry) error { return root.apply(inPlace, s, e) }); err != nil {
		return nil, err
	}
	return root, nil
}

func loadDatabase(tx kv.Txn, name databaseName, token string) (*Database, error) {
	s := slot{KindDatabase, name.namespace, name.name}
	listed, err := readEntry(tx, rootSpace, s)
	if err != nil {
		return nil, err
	}
	if listed == nil {
		return nil, fmt.Errorf("%w: database %q has a version but no definition", kv.ErrCorrupt, name.name)
	}
	if err := listed.parse(s); err != nil {
		return nil, fmt.Errorf("load the definition of %q: %w", name.name, err)
	}
	d := &Database{Version: token}
	d.describe(name.namespace, listed)
	if err := load(tx, d.Space, func(s slot, e *entry) error { return d.apply(inPlace, s, e) }); err != nil {
		return nil, err
	}
	return d, nil
}
