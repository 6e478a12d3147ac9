package live

import (
	"bytes"

	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// table indexes the subscriptions to one table.
type table struct {
	definitions [][]byte
	// buckets holds groups by the field and the key of the value that they
	// require. Those that require none are under the zero bucketKey.
	buckets map[bucketKey]*set[*group]
	fields  map[string]int // How many groups require a value of each field.
	shared  map[groupKey]*group
	mirrors int // How many groups are mirrors.

	// changed is the last commit that changed the table. changes counts its
	// changes, and dispatched those that have been offered.
	changed, changes, dispatched uint64
}

type bucketKey struct{ field, value string }

type groupKey struct {
	shareKey string
	bucket   bucketKey
	feed     uint64
	mirror   bool
}

// group is the subscriptions that see the same thing.
type group struct {
	groupKey
	members set[*Subscription]
	position
}

func newTable(definitions [][]byte) *table {
	return &table{definitions: definitions, buckets: map[bucketKey]*set[*group]{}, fields: map[string]int{}, shared: map[groupKey]*group{}}
}

func (t *table) add(s *Subscription) {
	key := groupKey{shareKey: s.view.ShareKey, feed: s.view.Feed, mirror: s.query.Mirror}
	// Equality with a regex is a match against many values, so it has no key.
	if equal := s.view.Equal; equal != nil && equal.Value.Kind() != value.KindRegex {
		key.bucket = bucketKey{equal.Field, string(keys.AppendValue(nil, equal.Value))}
	}
	g := t.shared[key]
	if g == nil {
		g = t.addGroup(key)
	}
	g.members.add(s)
	s.group = g
}

func (t *table) addGroup(key groupKey) *group {
	g := &group{groupKey: key}
	if g.bucket != (bucketKey{}) {
		t.fields[g.bucket.field]++
	}
	if g.shareKey != "" {
		t.shared[key] = g
	}
	if g.mirror {
		t.mirrors++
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
	delete(t.shared, g.groupKey)
	if g.mirror {
		t.mirrors--
	}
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

// subscriptions may be called on a nil table.
func (t *table) subscriptions() (all []*Subscription) {
	if t == nil {
		return nil
	}
	for _, bucket := range t.buckets {
		for _, g := range *bucket {
			all = append(all, g.members...)
		}
	}
	return all
}

// appendMatches appends the groups that may want an event. key is scratch space.
func (t *table) appendMatches(groups []*group, key []byte, e *Event) ([]*group, []byte) {
	groups = append(groups, t.groups("", nil)...)
	for field := range t.fields {
		key = keys.AppendValue(key[:0], e.Row().Get(field))
		groups = append(groups, t.groups(field, key)...)
		if t.mirrors == 0 || e.Action != Update {
			continue
		}
		length := len(key)
		if key = keys.AppendValue(key, e.Before.Get(field)); !bytes.Equal(key[:length], key[length:]) {
			for _, g := range t.groups(field, key[length:]) {
				if g.mirror {
					groups = append(groups, g)
				}
			}
		}
	}
	return groups, key
}

func (t *table) groups(field string, key []byte) []*group {
	if bucket := t.buckets[bucketKey{field, string(key)}]; bucket != nil {
		return *bucket
	}
	return nil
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
