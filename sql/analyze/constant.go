package analyze

import (
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Folded returns the value of an expression made only of literals, so that a
// large document costs one closure.
func Folded(e syntax.Expr) (value.Value, bool) {
	switch e := e.(type) {
	case *syntax.Literal:
		return e.Value, e.Slot == 0
	case *syntax.Array:
		items := make([]value.Value, len(e.Items))
		for i, item := range e.Items {
			var ok bool
			if items[i], ok = Folded(item); !ok {
				return value.None, false
			}
		}
		return value.Array(items), true
	case *syntax.Object:
		fields := make([]value.Field, len(e.Entries))
		for i, entry := range e.Entries {
			v, ok := Folded(entry.Value)
			if !ok {
				return value.None, false
			}
			fields[i] = value.Field{Name: entry.Key, Value: v}
		}
		return ObjectOrGeometry(value.ObjectOf(fields...)), true
	case *syntax.RecordID:
		key, ok := Folded(e.Key)
		return value.Record(e.Table, key), ok && key.Kind() != value.KindGeometry
	}
	return value.None, false
}

// ObjectOrGeometry is the value of an object that is written out: GeoJSON is a geometry.
func ObjectOrGeometry(object value.Value) value.Value {
	if object.Len() == 2 {
		if geometry, ok := value.GeometryFromObject(object); ok {
			return geometry
		}
	}
	return object
}
