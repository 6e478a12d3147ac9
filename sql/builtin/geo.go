package builtin

import (
	"math"
	"slices"
	"strings"

	"github.com/paulmach/orb"

	"github.com/varodb/varo/sql/precise"
	"github.com/varodb/varo/sql/value"
)

// The Earth's radii in metres: SurrealDB measures lengths on a sphere of the
// first and areas on one of the second.
const (
	meanRadius       = 6371008.8
	equatorialRadius = orb.EarthRadius
)

const (
	geohashDigits     = "0123456789bcdefghjkmnpqrstuvwxyz"
	maxGeohashLength  = 12
	geohashDigitWidth = 5
)

func init() {
	declare("geo::distance(from geometry, to geometry) option<float>", "The metres between two points along a great circle; NONE for other shapes.",
		"((0, 0), (1, 0)).round() => 111195f", ofPoints(haversine))
	declare("geo::bearing(from geometry, to geometry) option<float>", "The heading from one point to another, from -180 to 180 degrees east of north.",
		"((0, 0), (1, 0)) => 90f", ofPoints(bearing))
	declare("geo::area(shape geometry) float", "The area in square metres.",
		"({ type: 'Polygon', coordinates: [[[0, 0], [0.01, 0], [0, 0.01], [0, 0]]] }).round() => 619601f", func(_ Env, a []value.Value) (value.Value, error) {
			var total float64
			for _, part := range appendParts(nil, a[0].Geometry()) {
				if polygon, ok := part.(orb.Polygon); ok {
					total += sphericalArea(polygon)
				}
			}
			return value.Float(total), nil
		})
	declare("geo::centroid(shape geometry) option<point>", "The centre of mass, on a plane.",
		"({ type: 'LineString', coordinates: [[0, 0], [2, 4]] }) => (1, 2)", func(_ Env, a []value.Value) (value.Value, error) {
			var c centroid
			for _, part := range appendParts(nil, a[0].Geometry()) {
				c.addPart(part)
			}
			if c.weight == 0 {
				return value.None, nil
			}
			return value.Geometry(c.point()), nil
		})
	declare("geo::is_valid(shape geometry) bool", "Whether every longitude is within ±180 and every latitude within ±90.",
		"((10, 91)) => false", func(_ Env, a []value.Value) (value.Value, error) {
			offGlobe := func(p orb.Point) bool { return !(math.Abs(p[0]) <= 180 && math.Abs(p[1]) <= 90) }
			return value.Bool(!slices.ContainsFunc(appendParts(nil, a[0].Geometry()), func(part orb.Geometry) bool {
				return slices.ContainsFunc(vertices(part), offGlobe)
			})), nil
		})
	declare("geo::hash::encode(point geometry, length? int) option<string>", "The geohash of a point, of 1 to 12 characters.", "((13.4, 52.5), 4) => 'u33d'", encodeGeohash)
	declare("geo::hash::decode(hash any) option<point>", "The centre of a geohash's cell; NONE for what is not text.", "('u') => (22.5, 67.5)", decodeGeohash)
}

func ofPoints(f func(from, to orb.Point) float64) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		from, isFrom := a[0].Geometry().(orb.Point)
		to, isTo := a[1].Geometry().(orb.Point)
		if !isFrom || !isTo {
			return value.None, nil
		}
		return value.Float(f(from, to)), nil
	}
}

func haversine(from, to orb.Point) float64 {
	north, east := precise.Sin(radians(to[1]-from[1])/2), precise.Sin(radians(to[0]-from[0])/2)
	chord := north*north + precise.Cos(radians(from[1]))*precise.Cos(radians(to[1]))*(east*east)
	return meanRadius * (2 * precise.Asin(math.Sqrt(min(chord, 1))))
}

func bearing(from, to orb.Point) float64 {
	start, end, gap := radians(from[1]), radians(to[1]), radians(to[0])-radians(from[0])
	east := precise.Cos(end) * precise.Sin(gap)
	north := precise.Cos(start)*precise.Sin(end) - precise.Sin(start)*precise.Cos(end)*precise.Cos(gap)
	heading := math.Mod(degrees(precise.Atan2(east, north))+360, 360)
	if heading > 180 {
		return heading - 360
	}
	return heading
}

// appendParts splits a geometry into points, lines and polygons.
func appendParts(parts []orb.Geometry, g orb.Geometry) []orb.Geometry {
	switch g := g.(type) {
	case orb.MultiPoint:
		return appendMembers(parts, g)
	case orb.MultiLineString:
		return appendMembers(parts, g)
	case orb.MultiPolygon:
		return appendMembers(parts, g)
	case orb.Collection:
		return appendMembers(parts, g)
	}
	return append(parts, g)
}

func appendMembers[G orb.Geometry](parts []orb.Geometry, members []G) []orb.Geometry {
	for _, member := range members {
		parts = appendParts(parts, member)
	}
	return parts
}

func vertices(part orb.Geometry) []orb.Point {
	switch part := part.(type) {
	case orb.LineString:
		return part
	case orb.Polygon:
		return slices.Concat(part...)
	}
	return []orb.Point{part.(orb.Point)}
}

// sphericalArea follows Chamberlain and Duquette, "Some algorithms for
// polygons on a sphere".
func sphericalArea(polygon orb.Polygon) (area float64) {
	for hole, ring := range polygon {
		var sum float64
		for i, before := range ring {
			at, after := ring[(i+1)%len(ring)], ring[(i+2)%len(ring)]
			sum += float64((radians(after[0]) - radians(before[0])) * precise.Sin(radians(at[1])))
		}
		if sum = math.Abs(sum * equatorialRadius * equatorialRadius / 2); hole > 0 {
			sum = -sum
		}
		area += sum
	}
	return area
}

// A centroid averages the parts of the highest dimension, by their size.
type centroid struct {
	dimension int
	weight    float64
	sum       orb.Point
}

func (c *centroid) point() orb.Point { return orb.Point{c.sum[0] / c.weight, c.sum[1] / c.weight} }

func (c *centroid) add(dimension int, at orb.Point, weight float64) {
	c.merge(centroid{dimension, weight, orb.Point{at[0] * weight, at[1] * weight}})
}

func (c *centroid) merge(other centroid) {
	switch {
	case other.weight == 0 || other.dimension < c.dimension:
	case other.dimension > c.dimension:
		*c = other
	default:
		c.weight, c.sum = c.weight+other.weight, orb.Point{c.sum[0] + other.sum[0], c.sum[1] + other.sum[1]}
	}
}

func (c *centroid) addPart(part orb.Geometry) {
	polygon, isPolygon := part.(orb.Polygon)
	if !isPolygon {
		c.addLine(vertices(part))
		return
	}
	var surface centroid
	for hole, ring := range polygon {
		at, area := ringCentre(ring)
		if hole > 0 {
			area = -area
		} else {
			c.addLine(ring) // Counts only if no polygon has an area.
		}
		surface.add(2, at, area)
	}
	c.merge(surface)
}

func (c *centroid) addLine(points []orb.Point) {
	for i, to := range points {
		from := points[max(i-1, 0)]
		if from == to {
			c.add(0, to, 1)
		} else {
			c.add(1, orb.Point{(from[0] + to[0]) / 2, (from[1] + to[1]) / 2}, math.Hypot(to[0]-from[0], to[1]-from[1]))
		}
	}
}

// ringCentre measures from the first vertex, which keeps the products small.
func ringCentre(ring orb.Ring) (centre orb.Point, area float64) {
	if len(ring) == 0 {
		return centre, 0
	}
	origin := ring[0]
	var x, y float64
	for i, to := range ring[1:] {
		x0, y0, x1, y1 := ring[i][0]-origin[0], ring[i][1]-origin[1], to[0]-origin[0], to[1]-origin[1]
		cross := x0*y1 - y0*x1
		area, x, y = area+cross, x+(x0+x1)*cross, y+(y0+y1)*cross
	}
	area /= 2
	return orb.Point{x/(6*area) + origin[0], y/(6*area) + origin[1]}, math.Abs(area)
}

// A cell is halved by each bit of a geohash, in longitude and latitude by turns.
type cell struct {
	orb.Bound
	axis int
}

func wholeGlobe() cell {
	return cell{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}
}

func (c *cell) halve(upper bool) {
	if upper {
		c.Min[c.axis] = c.Center()[c.axis]
	} else {
		c.Max[c.axis] = c.Center()[c.axis]
	}
	c.axis ^= 1
}

func encodeGeohash(_ Env, a []value.Value) (value.Value, error) {
	length := itemOr(a, 1, value.Int(maxGeohashLength)).Int()
	if length < 1 || length > maxGeohashLength {
		return value.None, invalid("length must be from 1 to %d", maxGeohashLength)
	}
	point, ok := a[0].Geometry().(orb.Point)
	if !ok {
		return value.None, nil
	}
	c, hash := wholeGlobe(), make([]byte, length)
	for i := range hash {
		digit := 0
		for range geohashDigitWidth {
			upper := point[c.axis] > c.Center()[c.axis]
			if digit *= 2; upper {
				digit++
			}
			c.halve(upper)
		}
		hash[i] = geohashDigits[digit]
	}
	return value.String(string(hash)), nil
}

func decodeGeohash(_ Env, a []value.Value) (value.Value, error) {
	if a[0].Kind() != value.KindString {
		return value.None, nil
	}
	c := wholeGlobe()
	for _, r := range strings.ToLower(a[0].Str()) {
		digit := strings.IndexRune(geohashDigits, r)
		if digit < 0 {
			return value.None, invalid("a geohash cannot hold %q", r)
		}
		for bit := geohashDigitWidth - 1; bit >= 0; bit-- {
			c.halve(digit>>bit&1 == 1)
		}
	}
	return value.Geometry(c.Center()), nil
}
