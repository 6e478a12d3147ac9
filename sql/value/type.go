package value

// TypeKind names a form of type.
type TypeKind uint8

// The forms of type. option<T> is a union whose first member is none.
const (
	TypeAny TypeKind = iota
	TypeNone
	TypeNull
	TypeBool
	TypeBytes
	TypeDatetime
	TypeDecimal
	TypeDuration
	TypeFloat
	TypeInt
	TypeNumber
	TypeObject
	TypeString
	TypeUUID
	TypeRegex
	TypeRange
	TypeFunction
	TypeTable    // table<Names>
	TypeRecord   // record<Names>
	TypeGeometry // geometry<Names>; point is geometry<point>
	TypeFile     // file<Names>
	TypeArray    // array<Elem, Length>
	TypeSet      // set<Elem, Length>
	TypeUnion    // Members joined by |
	TypeLiteral  // Exactly Literal: a string, number, duration or bool
	TypeTuple    // [Members]
	TypeShape    // { Fields }
)

// Type is a SurrealQL type, as written in a cast or a definition.
type Type struct {
	Kind    TypeKind
	Names   []string // Empty allows every name.
	Elem    *Type    // Never nil for an array or a set.
	Length  *int
	Members []*Type
	Fields  []TypeField // Sorted by name.
	Literal Value
}

// TypeField is one field of an object shape.
type TypeField struct {
	Name string
	Type *Type
}
