package live

import (
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// table indexes the subscriptions to one table.
type table struct {
	// buckets holds groups by the field and the key of the value that they
	// require. Those that require none are under the zero bucketKey.
	buckets map[bucketKey]*set[*group]
	fields  map[string]int // How many groups require a value of each field.
	shared  map[string]*group
}

type bucketKey struct{ field, value string }

// group is the subscriptions that see the same thing.
type group struct {
	shareKey string
	bucket   bucketKey
	members  set[*Subscription]
	position
}

func newTable() *table {
	return &table{buckets: map[bucketKey]*set[*group]{}, fields: map[string]int{}, shared: map[string]*group{}}
}

func (t *table) add(s *Subscription) {
	g := t.shared[s.query.ShareKey]
	if g == nil {
		g = t.addGroup(&s.query)
	}
	g.members.add(s)
	s.group = g
}

func (t *table) addGroup(q *Query) *group {
	g := &group{shareKey: q.ShareKey}
	// Equality with a regex is a match against many values, so it has no key.
	if q.Equal != nil && q.Equal.Value.Kind() != value.KindRegex {
		g.bucket = bucketKey{q.Equal.Field, string(keys.AppendValue(nil, q.Equal.Value))}
		t.fields[g.bucket.field]++
	}
	if g.shareKey != "" {
		t.shared[g.shareKey] = g
	}
	if t.buckets[g.bucket] == nil {
		t.buckets[g.bucket] = new(set[*group])
	}
	t.buckets[g.bucket].add(g)
	return g
}

func (t *table) remove(s *Subscription) {
	g := s.group
	s.group = nil
	if g.members.remove(s); len(g.members) > 0 {
		return
	}
	delete(t.shared, g.shareKey)
	bucket := t.buckets[g.bucket]
	if bucket.remove(g); len(*bucket) == 0 {
		delete(t.buckets, g.bucket)
	}
	if g.bucket != (bucketKey{}) {
		if t.fields[g.bucket.field]--; t.fields[g.bucket.field] == 0 {
			delete(t.fields, g.bucket.field)
		}
	}
}

func (t *table) subscriptions() []*Subscription {
	var all []*Subscription
	for _, bucket := range t.buckets {
		for _, g := range *bucket {
			all = append(all, g.members...)
		}
	}
	return all
}

// appendMatches appends the groups that may want row. key is scratch space.
func (t *table) appendMatches(matches []match, key []byte, row value.Value) ([]match, []byte) {
	matches = appendGroups(matches, t.buckets[bucketKey{}])
	for field := range t.fields {
		key = keys.AppendValue(key[:0], row.Get(field))
		matches = appendGroups(matches, t.buckets[bucketKey{field, string(key)}])
	}
	return matches, key
}

func appendGroups(matches []match, bucket *set[*group]) []match {
	if bucket != nil {
		for _, g := range *bucket {
			matches = append(matches, match{g, g.members[0].query.Project})
		}
	}
	return matches
}

// each visits the members that commit seq is news to. It goes backwards, so
// visit may remove the member that it is given.
func (g *group) each(seq uint64, visit func(*Subscription)) {
	for i := len(g.members) - 1; i >= 0; i-- {
		if s := g.members[i]; s.query.After < seq {
			visit(s)
		}
	}
}

// set is a slice whose elements know their positions: it adds and removes in
// constant time, and is much faster to walk than a map.
type set[T interface{ place() *position }] []T

type position int

func (p *position) place() *position { return p }

func (s *set[T]) add(item T) {
	*item.place() = position(len(*s))
	*s = append(*s, item)
}

func (s *set[T]) remove(item T) {
	items, last := *s, len(*s)-1
	items[*item.place()] = items[last]
	*items[last].place() = *item.place()
	clear(items[last:])
	*s = items[:last]
}
