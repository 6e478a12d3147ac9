package builtin

import (
	"context"
	"time"

	"github.com/varodb/varo/sql/value"
)

// Functions of any value.
func init() {
	declare("count(value? any) int", "Counts the truthy elements of an array; any other value counts 1 when truthy. In a grouped SELECT it adds up over the rows.",
		"([1, 0, 'a']) => 2", func(_ Env, a []value.Value) (value.Value, error) {
			if len(a) == 0 {
				return value.Int(1), nil
			}
			items := a
			if a[0].Kind() == value.KindArray {
				items = a[0].Items()
			}
			truthy := 0
			for _, v := range items {
				if v.Truthy() {
					truthy++
				}
			}
			return count(truthy), nil
		})
	declare("not(value any) bool", "Whether the value is falsy.",
		"('') => true", func(_ Env, a []value.Value) (value.Value, error) { return value.Bool(!a[0].Truthy()), nil })
	declare("sleep(duration duration) none", "Waits, unless the statement is cancelled or times out first.",
		"(1ms) => NONE", func(env Env, a []value.Value) (value.Value, error) {
			select {
			case <-time.After(a[0].Dur().Std()):
				return value.None, nil
			case <-env.Context().Done():
				return value.None, context.Cause(env.Context())
			}
		}).volatile()
	declare("value::chain(value any, next function) any", "Passes the value to a closure. Only a method.",
		"'a'.chain(|$s| $s + 'b') => 'ab'", func(env Env, a []value.Value) (value.Value, error) {
			return env.Invoke(a[1], a[:1]...)
		}).methodOnly()
	declare("value::diff(before any, after any) array<object>", "The JSON Patch operations that turn one value into the other.",
		"({}, { a: 1 }) => [{ op: 'add', path: '/a', value: 1 }]", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Diff(a[0], a[1]), nil
		})
	declare("value::patch(value any, operations any) any", "Applies an array of JSON Patch operations.",
		"({}, [{ op: 'add', path: '/a', value: 1 }]) => { a: 1 }", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Patch(a[0], a[1])
		})
	declare("bytes::len(bytes bytes) int", "The number of bytes.",
		"(<bytes> 'é') => 2", func(_ Env, a []value.Value) (value.Value, error) { return count(len(a[0].Bytes())), nil })
}

// Functions of the database and the session.
func init() {
	declare("record::id(record record) any", "The key of a record id.",
		"(person:ada) => 'ada'", func(_ Env, a []value.Value) (value.Value, error) { return a[0].Record().Key, nil }).alias("meta::id")
	declare("record::table(record record) string", "The table of a record id.",
		"(person:ada) => 'person'", func(_ Env, a []value.Value) (value.Value, error) {
			return value.String(a[0].Record().Table), nil
		}).alias("record::tb").alias("meta::tb")
	declare("record::exists(record record) bool", "Whether the record exists and the caller may see it.",
		"CREATE person:ada; record::exists(person:ada) => true", func(env Env, a []value.Value) (value.Value, error) {
			record, err := env.Fetch(a[0])
			return value.Bool(record.Truthy()), err
		}).volatile()
	declare("record::is_edge(record record|string) bool", "Whether the record is a graph edge.",
		"RELATE a:1->likes:1->b:1; record::is_edge(likes:1) => true", func(env Env, a []value.Value) (value.Value, error) {
			id, err := value.Cast(a[0], &recordType)
			if err != nil {
				return value.None, err
			}
			edge, err := env.IsEdge(id)
			return value.Bool(edge), err
		}).volatile()
	declare("schema::table::exists(name string) bool", "Whether the table is defined.",
		"DEFINE TABLE person; schema::table::exists('person') => true", func(env Env, a []value.Value) (value.Value, error) {
			exists, err := env.TableExists(a[0].Str())
			return value.Bool(exists), err
		}).volatile()
	declare("sequence::nextval(name string) int", "Takes the next number of a sequence.",
		"DEFINE SEQUENCE ticket START 10; sequence::nextval('ticket') => 10", func(env Env, a []value.Value) (value.Value, error) {
			n, err := env.NextInSequence(a[0].Str())
			return value.Int(n), err
		}).writes()

	for _, s := range []struct{ signature, field, doc, example string }{
		{"ac() option<string>", "ac", "The access method that the session signed in with.", "() => NONE"},
		{"db() option<string>", "db", "The selected database.", "() == $session.db => true"},
		{"id() option<uuid>", "id", "The id of the session.", "() == $session.id => true"},
		{"ip() option<string>", "ip", "The address of the client.", "() == $session.ip => true"},
		{"ns() option<string>", "ns", "The selected namespace.", "() == $session.ns => true"},
		{"origin() option<string>", "or", "The Origin header of the client.", "() => NONE"},
		{"rd() option<record>", "rd", "The record that the session signed in as.", "() => NONE"},
		{"token() option<object>", "tk", "The claims of the session's token.", "() == $session.tk => true"},
	} {
		declare("session::"+s.signature, s.doc, s.example, func(env Env, _ []value.Value) (value.Value, error) {
			return env.Session().Get(s.field), nil
		}).volatile()
	}
}
