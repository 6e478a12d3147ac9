package exec

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// fetch replaces the record ids at the given places with their records.
func (t *Tx) fetch(v value.Value, places []place) (_ value.Value, err error) {
	if len(places) == 0 {
		return v, nil
	}
	fetching := &edit{followLinks: true, apply: func(old value.Value) (value.Value, error) { return fetchAll(t, old) }}
	for _, p := range places {
		if v, err = t.editAt(v, p, fetching); err != nil {
			return value.None, err
		}
	}
	return v, nil
}

// fetchInRows is fetch for many rows, in place. It reads together the links that
// stand directly in a field of each.
func (t *Tx) fetchInRows(rows []value.Value, places []place) (err error) {
	for _, p := range places {
		if len(rows) > 1 && len(p) > 0 && p[0].isField {
			links := make([]value.Value, len(rows))
			for i, row := range rows {
				links[i] = row.Get(p[0].name)
			}
			if _, err := t.eachResolved(links, analyze.AllFields, func(i int, v value.Value) (bool, error) {
				if isLink(links[i]) {
					rows[i] = rows[i].With(p[0].name, v)
				}
				return true, nil
			}); err != nil {
				return err
			}
		}
		for i, row := range rows {
			if rows[i], err = t.fetch(row, []place{p}); err != nil {
				return err
			}
		}
	}
	return nil
}

func fetchAll(t *Tx, v value.Value) (value.Value, error) {
	if v.IsList() {
		return t.mapResolved(v, analyze.AllFields, fetchAll)
	}
	return t.resolved(v, analyze.AllFields)
}

// placeList is the list after OMIT or FETCH, some of which may be named at run time.
type placeList struct {
	clause string
	known  []place
	named  []evalFunc // Each yields a path as text, or an array of them.
}

func (c *compiler) placeList(list []syntax.Expr, clause string) placeList {
	places := placeList{clause: clause}
	for _, e := range list {
		if path, ok := e.(*syntax.Path); ok && path.Start == nil {
			places.known = append(places.known, c.place(path.Parts))
		} else if names, ok := analyze.NamedFields(e); ok {
			places.named = append(places.named, c.expr(names))
		} else {
			places.named = append(places.named, c.expr(e))
		}
	}
	return places
}

func (l *placeList) resolve(t *Tx) ([]place, error) {
	places := slices.Clip(l.known)
	for _, eval := range l.named {
		paths, err := t.namedPaths(eval, l.clause)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			places = append(places, new(compiler).place(path.Parts))
		}
	}
	return places, nil
}

// namedPaths parses the path, or the array of paths, that eval yields as text.
func (t *Tx) namedPaths(eval evalFunc, clause string) (paths []*syntax.Path, err error) {
	names, err := eval(t)
	if err != nil {
		return nil, err
	}
	for _, name := range asItems(names) {
		if name.Kind() != value.KindString {
			return nil, fmt.Errorf("%s needs the names of fields, but found %s", clause, name)
		}
		path, err := syntax.ParsePath(name.Str())
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// finish applies FETCH and OMIT.
func (r *selectRun) finish() error {
	fetches, err := r.fetch.resolve(r.t)
	if err != nil {
		return err
	}
	omits, err := r.omit.resolve(r.t)
	if err != nil || len(fetches)+len(omits) == 0 {
		return err
	}
	plain, t, mark := r.results, r.t, r.t.work.Mark()
	if err := plain.Finish(); err != nil {
		return err
	}
	defer plain.Claim().Close()
	r.results = t.work.List(r.listed)
	r.results.Expect(plain.Len(), 0)
	return plain.Batches(linkBatch, func(rows []value.Value) (bool, error) {
		defer t.work.Rewind(mark)
		defer clear(rows) // The plain list does not count what they gain.
		err := t.fetchInRows(rows, fetches)
		for i := 0; i < len(rows) && err == nil; i++ {
			for j := 0; j < len(omits) && err == nil; j++ {
				rows[i], err = t.editAt(rows[i], omits[j], removing)
			}
			if err == nil {
				err = r.results.Add(rows[i])
			}
		}
		return true, err
	})
}
