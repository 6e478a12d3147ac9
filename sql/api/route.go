package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// How closely a segment of a pattern names the segment of a path.
const (
	byRest byte = iota
	byName
	byType
	byText
)

// route is an endpoint whose pattern fits a path.
type route struct {
	*catalog.API
	params    value.Fields
	closeness []byte
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
}

// find returns the endpoint that names a path most closely, from the left.
func find(db *catalog.Database, path string) (best route, found bool) {
	given := segments(path)
	for _, api := range db.APIs {
		r := route{API: api}
		if r.match(segments(api.Path), given) && (!found || cmp.Or(slices.Compare(r.closeness, best.closeness), strings.Compare(best.Path, r.Path)) > 0) {
			best, found = r, true
		}
	}
	return best, found
}

func (r *route) match(pattern, given []string) bool {
	for i, segment := range pattern {
		if segment[0] == '*' {
			rest := make([]value.Value, len(given)-i)
			for j := range rest {
				rest[j] = value.String(given[i+j])
			}
			r.params.Set(segment[1:], value.Array(rest))
			r.closeness = append(r.closeness, byRest)
			return true
		}
		if i >= len(given) || !r.matchSegment(segment, given[i]) {
			return false
		}
	}
	r.closeness = append(r.closeness, byText) // Ending with the path beats an empty rest.
	return len(pattern) == len(given)
}

func (r *route) matchSegment(segment, given string) bool {
	if segment[0] != ':' {
		r.closeness = append(r.closeness, byText)
		return strings.TrimPrefix(segment, `\`) == given
	}
	name, kind, typed := strings.Cut(segment[1:], "<")
	v, closeness := value.String(given), byName
	if typed {
		to, err := syntax.ParseType(strings.TrimSuffix(kind, ">"))
		if err == nil {
			v, err = value.Cast(v, to)
		}
		if closeness = byType; err != nil {
			return false
		}
	}
	r.params.Set(name, v)
	r.closeness = append(r.closeness, closeness)
	return true
}
