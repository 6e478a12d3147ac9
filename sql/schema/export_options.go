package schema

import (
	"slices"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

// ExportOptions says what an export leaves out. The zero value exports all.
type ExportOptions struct {
	SkipUsers, SkipAccesses, SkipParams, SkipFunctions, SkipAnalyzers bool
	SkipSequences, SkipAPIs, SkipBuckets, SkipConfigs, SkipRecords    bool

	// SkipMarks leaves out ExportBegin and ExportEnd.
	SkipMarks bool

	// With OnlyTables, Tables are the tables to export; without, those to skip.
	Tables     []string
	OnlyTables bool

	// RedactKeys hides the secret keys of access methods, for a caller who may
	// read the database but not sign tokens for it. An import makes up new ones.
	RedactKeys bool

	// IsEdge reports whether a record whose in and out are record ids was made as
	// an edge. When it is nil, only those of a relation table count as edges.
	IsEdge func(id value.Value) (bool, error)
}

func (o *ExportOptions) includes(table string) bool {
	return slices.Contains(o.Tables, table) == o.OnlyTables
}

// ParseExportOptions reads the body of POST /export. NONE exports all. A client
// that sends options gets SurrealDB's exact text, unless it asks for marks.
func ParseExportOptions(options value.Value) (ExportOptions, error) {
	var o ExportOptions
	if options.IsNullish() {
		return o, nil
	}
	if options.Kind() != value.KindObject {
		return o, fault.Invalid("the export options must be an object")
	}
	o.SkipMarks = true
	skips := map[string]*bool{
		"users": &o.SkipUsers, "accesses": &o.SkipAccesses, "params": &o.SkipParams,
		"functions": &o.SkipFunctions, "analyzers": &o.SkipAnalyzers, "sequences": &o.SkipSequences,
		"apis": &o.SkipAPIs, "buckets": &o.SkipBuckets, "configs": &o.SkipConfigs, "records": &o.SkipRecords,
		"marks":   &o.SkipMarks,
		"modules": new(bool), // A database has none.
	}
	for _, option := range options.Fields() {
		name, v := option.Name, option.Value
		switch skip := skips[name]; {
		case v.IsNullish():
		case name == "tables":
			if err := o.parseTables(v); err != nil {
				return o, err
			}
		case v.Kind() != value.KindBool:
			return o, fault.Invalid("the export option %q must be true or false", name)
		case skip != nil:
			*skip = !v.Bool()
		case v.Bool(): // Such as versions. Turning off what is not there is fine.
			return o, fault.Unsupported("the export option " + name)
		}
	}
	return o, nil
}

func (o *ExportOptions) parseTables(v value.Value) error {
	if v.Kind() == value.KindBool {
		o.OnlyTables = !v.Bool()
		return nil
	}
	if o.OnlyTables = v.IsList(); !o.OnlyTables {
		v = v.Get("exclude")
	}
	isName := func(v value.Value) bool { return v.Kind() == value.KindString || v.Kind() == value.KindTable }
	if !v.IsList() || !every(v.Items(), isName) {
		return fault.Invalid(`the export option "tables" must be true, false, a list of names or { exclude: names }`)
	}
	o.Tables = each(v.Items(), value.Value.Str)
	return nil
}
