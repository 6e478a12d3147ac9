package value

import (
	"slices"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/planar"
)

// A figure is a geometry taken apart, in the plane.
type figure struct {
	points   []orb.Point
	lines    []orb.LineString
	polygons []orb.Polygon
}

func figureOf(g orb.Geometry) *figure {
	f := new(figure)
	f.add(g)
	return f
}

func (f *figure) add(g orb.Geometry) {
	switch g := g.(type) {
	case orb.Point:
		f.points = append(f.points, g)
	case orb.MultiPoint:
		f.points = append(f.points, g...)
	case orb.LineString:
		f.lines = append(f.lines, g)
	case orb.MultiLineString:
		f.lines = append(f.lines, g...)
	case orb.Polygon:
		if len(g) > 0 && !slices.ContainsFunc(g, func(ring orb.Ring) bool { return len(ring) == 0 }) {
			f.polygons = append(f.polygons, g)
		}
	case orb.MultiPolygon:
		for _, polygon := range g {
			f.add(polygon)
		}
	case orb.Collection:
		for _, member := range g {
			f.add(member)
		}
	}
}

// segments yields every edge, and every lone point as an edge of no length.
func (f *figure) segments(yield func(segment) bool) {
	path := func(points []orb.Point) bool {
		for i := min(1, len(points)-1); i >= 0 && i < len(points); i++ {
			if !yield(segment{points[max(i-1, 0)], points[i]}) {
				return false
			}
		}
		return true
	}
	for i := range f.points {
		if !path(f.points[i : i+1]) {
			return
		}
	}
	for _, line := range f.lines {
		if !path(line) {
			return
		}
	}
	for _, polygon := range f.polygons {
		for _, ring := range polygon {
			if !path(ring) {
				return
			}
		}
	}
}

type segment struct{ from, to orb.Point }

// side is positive left of the segment's line, negative right of it, else 0. The
// conversions forbid fused multiplication, which would differ between machines.
func (s segment) side(p orb.Point) float64 {
	return float64((s.to[0]-s.from[0])*(p[1]-s.from[1])) - float64((s.to[1]-s.from[1])*(p[0]-s.from[0]))
}

func (s segment) holds(p orb.Point) bool {
	return s.side(p) == 0 && s.from.Bound().Extend(s.to).Contains(p)
}

// crosses reports whether the segments meet at one point inside both.
func (s segment) crosses(t segment) bool {
	return s.side(t.from)*s.side(t.to) < 0 && t.side(s.from)*t.side(s.to) < 0
}

func (s segment) meets(t segment) bool {
	return s.crosses(t) || s.holds(t.from) || s.holds(t.to) || t.holds(s.from) || t.holds(s.to)
}

// position says how far along the segment a point on it lies, from 0 to 1.
func (s segment) position(p orb.Point) float64 {
	dx, dy := s.to[0]-s.from[0], s.to[1]-s.from[1]
	return ((p[0]-s.from[0])*dx + (p[1]-s.from[1])*dy) / (dx*dx + dy*dy)
}

func (f *figure) fills(p orb.Point) bool {
	return slices.ContainsFunc(f.polygons, func(polygon orb.Polygon) bool { return planar.PolygonContains(polygon, p) })
}

// A place is a set of the ways in which points lie against a figure.
type place uint8

const (
	outside place = 1 << iota
	onEdge
	inside
)

// locate cuts s wherever it meets an edge of f, and returns where the pieces lie.
func (f *figure) locate(s segment) (places place) {
	cuts := []float64{0, 1}
	var shared [][2]float64
	for edge := range f.segments {
		if s.from == s.to {
			if edge.holds(s.from) {
				return onEdge
			}
			continue
		}
		if s.crosses(edge) {
			cuts = append(cuts, edge.side(s.from)/(edge.side(s.from)-edge.side(s.to)))
		}
		for _, end := range []orb.Point{edge.from, edge.to} {
			if s.holds(end) {
				cuts = append(cuts, s.position(end))
			}
		}
		if s.side(edge.from) == 0 && s.side(edge.to) == 0 {
			a, b := s.position(edge.from), s.position(edge.to)
			shared = append(shared, [2]float64{min(a, b), max(a, b)})
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for i := 1; i < len(cuts); i++ {
		t := (cuts[i-1] + cuts[i]) / 2
		switch {
		case slices.ContainsFunc(shared, func(part [2]float64) bool { return part[0] < t && t < part[1] }):
			places |= onEdge
		case f.fills(orb.Point{s.from[0] + t*(s.to[0]-s.from[0]), s.from[1] + t*(s.to[1]-s.from[1])}):
			places |= inside
		default:
			places |= outside
		}
	}
	return places
}

func (f *figure) locateAll(g *figure) (places place) {
	for s := range g.segments {
		places |= f.locate(s)
	}
	return places
}

func geometriesIntersect(a, b orb.Geometry) bool {
	f, g := figureOf(a), figureOf(b)
	for s := range f.segments {
		for t := range g.segments {
			if s.meets(t) {
				return true
			}
		}
	}
	return f.fillsPartOf(g) || g.fillsPartOf(f)
}

func (f *figure) fillsPartOf(g *figure) bool {
	for s := range g.segments {
		if f.fills(s.from) {
			return true
		}
	}
	return false
}

// geometryContains reports whether no part of b is outside a and some part is in
// its interior, which leaves out a polygon's rings and a line's ends.
func geometryContains(a, b orb.Geometry) bool {
	switch b := b.(type) {
	case orb.MultiPoint:
		return containsEach(a, b)
	case orb.MultiLineString:
		return containsEach(a, b)
	case orb.MultiPolygon:
		return containsEach(a, b)
	case orb.Collection:
		return containsEach(a, b)
	}
	if members, ok := a.(orb.Collection); ok {
		return slices.ContainsFunc(members, func(member orb.Geometry) bool { return geometryContains(member, b) })
	}
	f, g := figureOf(a), figureOf(b)
	places := f.locateAll(g)
	switch {
	case places == 0 || places&outside != 0:
		return false
	case len(g.polygons) > 0:
		// Rings that lie within a may still surround, or trace, one of its holes.
		return len(f.polygons) > 0 && g.locateAll(f)&inside == 0 && (places&inside != 0 || !f.hasHole(g.polygons[0][0]))
	case len(f.polygons) > 0:
		return places&inside != 0
	case len(g.points) > 0:
		return !f.endsAt(g.points[0])
	}
	return true
}

func containsEach[T orb.Geometry](a orb.Geometry, parts []T) bool {
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part T) bool { return !geometryContains(a, part) })
}

func (f *figure) hasHole(ring orb.Ring) bool {
	for _, polygon := range f.polygons {
		for _, hole := range polygon[1:] {
			if figureOf(orb.LineString(hole)).locateAll(figureOf(orb.LineString(ring))) == onEdge {
				return true
			}
		}
	}
	return false
}

// endsAt reports whether an odd number of line ends lie on p.
func (f *figure) endsAt(p orb.Point) (odd bool) {
	for _, line := range f.lines {
		if len(line) > 0 && (line[0] == p) != (line[len(line)-1] == p) {
			odd = !odd
		}
	}
	return odd
}
