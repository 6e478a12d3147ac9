package kvtest

import (
	"errors"
	"testing"

	"github.com/varodb/varo/kv"
)

// nodesSeeAcknowledged changes a key that another node has cached, and has that
// node use it in each way that could keep the old value from being noticed.
func nodesSeeAcknowledged(t *testing.T, nodes [3]*node) {
	reader, errSeen := nodes[0], errors.New("seen")
	var seen, effects []int
	get := func(txn kv.Txn) error {
		value, err := txn.Get([]byte("n"))
		seen = append(seen, decode(value))
		return err
	}
	n := 0
	for name, rest := range map[string]func(kv.Txn) error{
		"alone":                    func(kv.Txn) error { return nil },
		"then fails":               func(kv.Txn) error { return errSeen },
		"then gets":                func(txn kv.Txn) error { _, err := txn.Get(numbered("absent", n)); return err },
		"then scans":               func(txn kv.Txn) error { _, err := collect(txn, kv.Prefix([]byte("absent"))); return err },
		"then asks for the commit": func(txn kv.Txn) error { txn.Seq(); return nil },
		"then has an effect": func(txn kv.Txn) error {
			err := txn.BeforeEffect()
			if err == nil {
				effects = append(effects, seen[len(seen)-1]-n)
			}
			return err
		},
	} {
		for _, run := range []func(func(kv.Txn) error) error{reader.View, func(attempt func(kv.Txn) error) error { return update(reader, attempt) }} {
			wantEqual(t, "cached value", counter(t, reader, "n"), n)
			must(t, increment(nodes[1], "n"))
			n++
			var last error
			err := run(func(txn kv.Txn) error {
				last = errors.Join(get(txn), rest(txn))
				return last
			})
			if err != last || err != nil && !errors.Is(err, errSeen) {
				t.Fatalf("%s: got %v from an attempt that returned %v", name, err, last)
			}
			wantEqual(t, name, seen[len(seen)-1], n)
		}
	}
	wantEqual(t, "how outdated the effects were", effects, []int{0, 0})
}

func viewMovesPastUnrelatedCommits(t *testing.T, nodes [3]*node) {
	must(t, errors.Join(increment(nodes[0], "n"), put(nodes[1], "unrelated", "")))
	attempts := 0
	must(t, nodes[0].View(func(txn kv.Txn) error {
		attempts++
		_, err := txn.Get([]byte("n"))
		wantEqual(t, "commit", txn.Seq(), 2)
		return err
	}))
	wantEqual(t, "attempts", attempts, 1)
}

func newKeysAreCheckedTogether(t *testing.T, nodes [3]*node) {
	const rows = 500
	errExists := errors.New("exists")
	create := func(prefix string) func(kv.Txn) error {
		return func(txn kv.Txn) error {
			for i := range rows {
				if old, err := kv.GetNew(txn, numbered(prefix, i)); err != nil {
					return err
				} else if old != nil {
					return errExists
				}
				must(t, txn.Put(numbered(prefix, i), encode(i)))
			}
			return nil
		}
	}
	must(t, update(nodes[0], create("a")))
	wantEqual(t, "reads of the backend", nodes[0].backend.gets.Load(), 1)

	must(t, put(nodes[1], string(numbered("b", rows/2)), "taken"))
	counter(t, nodes[0], "n") // The node is not behind, so only the check can find the key.
	wantError(t, update(nodes[0], create("b")), errExists)
	wantError(t, update(nodes[2], func(txn kv.Txn) error {
		if err := create("b")(txn); err != nil {
			return err
		}
		if err := txn.BeforeEffect(); err != nil {
			return err
		}
		t.Error("an effect rested on a wrong guess")
		return nil
	}), errExists)
	stored, err := kv.Count(begin(t, nodes[1].Snapshot), kv.Prefix([]byte("b")))
	must(t, err)
	wantEqual(t, "keys", stored, 1)
}
