package value

import (
	"slices"
	"unsafe"

	"github.com/paulmach/orb"
)

// geometryTypes are in sort order, which is also that of their CBOR tags.
var geometryTypes = []struct{ geoJSON, name string }{
	{"Point", "point"}, {"LineString", "line"}, {"Polygon", "polygon"}, {"MultiPoint", "multipoint"},
	{"MultiLineString", "multiline"}, {"MultiPolygon", "multipolygon"}, {"GeometryCollection", "collection"},
}

// Positions in geometryTypes.
const (
	rankPoint = iota
	rankLine
	rankPolygon
	rankMultiPoint
	rankMultiLine
	rankMultiPolygon
	rankCollection
)

// Geometry returns a geometry. A ring or a bound becomes a polygon.
func Geometry(g orb.Geometry) Value {
	switch shape := g.(type) {
	case orb.Ring:
		g = orb.Polygon{shape}
	case orb.Bound:
		g = shape.ToPolygon()
	}
	return Value{kind: KindGeometry, ptr: unsafe.Pointer(&g)}
}

// Geometry returns a geometry, which must not be changed.
func (v Value) Geometry() orb.Geometry {
	v.expect(v.kind == KindGeometry)
	return *(*orb.Geometry)(v.ptr)
}

// GeometryRank returns the place of a geometry's type in the order of values,
// from 0 for a point to 6 for a collection.
func GeometryRank(v Value) int { return rankOfGeoJSON(v.Geometry().GeoJSONType()) }

func rankOfGeoJSON(name string) int {
	for rank, t := range geometryTypes {
		if t.geoJSON == name {
			return rank
		}
	}
	return -1
}

// GeometryObject returns a geometry as a GeoJSON object. The members of a
// collection stay geometries.
func GeometryObject(v Value) Value {
	name, content := "coordinates", None
	switch g := v.Geometry().(type) {
	case orb.Point:
		content = pointArray(g)
	case orb.LineString:
		content = arrayOf(g, pointArray)
	case orb.Polygon:
		content = polygonArray(g)
	case orb.MultiPoint:
		content = arrayOf(g, pointArray)
	case orb.MultiLineString:
		content = arrayOf(g, func(line orb.LineString) Value { return arrayOf(line, pointArray) })
	case orb.MultiPolygon:
		content = arrayOf(g, polygonArray)
	case orb.Collection:
		name, content = "geometries", arrayOf(g, Geometry)
	}
	return Object(Fields{{name, content}, {"type", String(v.Geometry().GeoJSONType())}})
}

func pointArray(p orb.Point) Value { return arrayOf(p[:], Float) }

func polygonArray(p orb.Polygon) Value {
	return arrayOf(p, func(ring orb.Ring) Value { return arrayOf(ring, pointArray) })
}

func arrayOf[T any](parts []T, convert func(T) Value) Value {
	items := make([]Value, len(parts))
	for i, part := range parts {
		items[i] = convert(part)
	}
	return Array(items)
}

// GeometryFromObject returns the geometry that a GeoJSON object describes, if
// the object holds that and nothing else. It closes open rings.
func GeometryFromObject(v Value) (Value, bool) {
	if v.kind != KindObject || v.Len() != 2 || v.Get("type").kind != KindString {
		return None, false
	}
	rank, content := rankOfGeoJSON(v.Get("type").Str()), v.Get("coordinates")
	if rank == rankCollection {
		content = v.Get("geometries")
	}
	return geometryOf(rank, content)
}

// geometryOf builds a geometry from its coordinates, any part of which may
// already be a geometry of the right type.
func geometryOf(rank int, content Value) (Value, bool) {
	var g orb.Geometry
	ok := false
	switch rank {
	case rankPoint:
		g, ok = pointOf(content)
	case rankLine:
		g, ok = lineOf(content)
	case rankPolygon:
		g, ok = polygonOf(content)
	case rankMultiPoint:
		g, ok = partsOf[orb.MultiPoint](content, pointOf)
	case rankMultiLine:
		g, ok = partsOf[orb.MultiLineString](content, lineOf)
	case rankMultiPolygon:
		g, ok = partsOf[orb.MultiPolygon](content, polygonOf)
	case rankCollection:
		g, ok = partsOf[orb.Collection](content, memberOf)
	}
	if !ok {
		return None, false
	}
	return Geometry(g).above(content.depth()), true
}

func pointOf(v Value) (orb.Point, bool) {
	if v.kind == KindGeometry {
		p, ok := v.Geometry().(orb.Point)
		return p, ok
	}
	if v.kind != KindArray || v.num != 2 {
		return orb.Point{}, false
	}
	x, y := v.Items()[0], v.Items()[1]
	return orb.Point{x.AsFloat(), y.AsFloat()}, x.IsNumber() && y.IsNumber()
}

func lineOf(v Value) (orb.LineString, bool) { return partsOf[orb.LineString](v, pointOf) }

func ringOf(v Value) (orb.Ring, bool) {
	line, ok := lineOf(v)
	if n := len(line); n > 0 && (compareFloats(line[0][0], line[n-1][0]) != 0 || compareFloats(line[0][1], line[n-1][1]) != 0) {
		line = append(slices.Clip(line), line[0])
	}
	return orb.Ring(line), ok
}

func polygonOf(v Value) (orb.Polygon, bool) {
	polygon, ok := partsOf[orb.Polygon](v, ringOf)
	return polygon, ok && len(polygon) > 0
}

func memberOf(v Value) (orb.Geometry, bool) {
	if v.kind != KindGeometry {
		var ok bool
		if v, ok = GeometryFromObject(v); !ok {
			return nil, false
		}
	}
	return v.Geometry(), true
}

func partsOf[S ~[]T, T any](v Value, part func(Value) (T, bool)) (S, bool) {
	if v.kind == KindGeometry {
		whole, ok := v.Geometry().(S)
		return whole, ok
	}
	if v.kind != KindArray {
		return nil, false
	}
	parts := make(S, v.num)
	for i, item := range v.Items() {
		var ok bool
		if parts[i], ok = part(item); !ok {
			return nil, false
		}
	}
	return parts, true
}
