package backlog

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/keys"
)

// discarding is an index whose steps only absorb entries.
type discarding struct{}

func (discarding) Prepare(tx kv.Txn) (*Step, error) {
	step, err := NewStep(tx, 7, 1000)
	if err == nil {
		step.SetHead([]byte("folded"))
	}
	return step, err
}

func TestAStepAllowsForWhatHappenedSinceItsSnapshot(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(kv.Txn) error
		err       error
		left      []string
	}{
		"nothing": {meanwhile: func(kv.Txn) error { return nil }},
		"a rewrite": {left: []string{"new"}, meanwhile: func(tx kv.Txn) error {
			_, err := Put(tx, 7, []byte{3}, []byte("new"))
			return err
		}},
		"another step": {err: errStale, meanwhile: func(tx kv.Txn) error {
			step, err := discarding{}.Prepare(tx)
			return errors.Join(err, step.apply(tx))
		}},
		"removal of the index": {err: errStale, meanwhile: func(tx kv.Txn) error {
			all := keys.SpaceRange(7)
			return tx.DeleteRange(all.Start, all.End)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			store, err := open.Store("memory", open.Options{})
			check(err)
			defer func() { check(store.Close()) }()
			update := func(work func(kv.Txn) error) error { return store.Update(context.Background(), work) }
			for n := range byte(MinStep) {
				check(update(func(tx kv.Txn) error {
					_, err := Put(tx, 7, []byte{n}, []byte("old"))
					return err
				}))
			}
			step, err := (&Keeper{store: store}).prepare(discarding{})
			check(err)
			check(update(c.meanwhile))
			if err := update(step.apply); !errors.Is(err, c.err) {
				t.Errorf("the step ends with %v, want %v", err, c.err)
			}
			var left []string
			check(update(func(tx kv.Txn) error {
				return Scan(tx, 7, func(_, entry []byte) (bool, error) {
					left = append(left, string(entry))
					return true, nil
				})
			}))
			if !slices.Equal(left, c.left) {
				t.Errorf("the backlog holds %q, want %q", left, c.left)
			}
		})
	}
}
