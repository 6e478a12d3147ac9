package shared

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/varodb/varo/kv"
)

// An attempt of View or Update saves round trips by assuming two things: that the
// node's head is the store's, and that the keys given to GetNew are absent. Both
// are checked before anything comes of the attempt, which is run again if one was
// wrong. The first check rides on the first read of the backend, or on the commit.
type assumptions struct {
	// mayBeBehind is set until the snapshot is known to hold all that was committed
	// before the attempt's caller asked.
	mayBeBehind bool
	mayGuess    bool
	guesses     [][]byte // Not yet checked.
	// void is why the attempt's result must not be used: errBehind, errWrongGuess,
	// or a failure to find out.
	void error
}

var (
	errBehind     = errors.New("the attempt read an outdated value, and is run again")
	errWrongGuess = errors.New("the attempt took a key to be new, and is run again")
)

// View runs attempt on a snapshot of the latest commit of any node, once or twice.
func (s *Store) View(attempt func(kv.Txn) error) error {
	run := func(mayBeBehind bool) error {
		t := s.atHead()
		defer t.Cancel()
		t.readOnly, t.mayBeBehind = true, mayBeBehind
		return t.stand(attempt(t))
	}
	if err := run(true); err != errBehind {
		return err
	}
	return run(false)
}

// GetNew is Get, but may answer nil without asking the backend.
func (t *txn) GetNew(key []byte) ([]byte, error) {
	if _, drafted := t.drafts.Get(string(key)); drafted || !t.mayGuess || cleared(t.clears, key) || t.usable() != nil {
		return t.Get(key)
	}
	var value [1][]byte
	t.noteRead(point(key))
	missed, err := t.readCached([][]byte{key}, value[:], []int{0})
	if len(missed) > 0 {
		t.guesses = append(t.guesses, bytes.Clone(key))
	}
	return value[0], err
}

// stand checks the assumptions, and returns outcome if they held.
func (t *txn) stand(outcome error) error {
	t.checkGuesses()
	if t.catchUp(); t.void != nil {
		return t.void
	}
	return outcome
}

// checkGuesses reads on after a wrong guess, so that the next attempt finds the keys cached.
func (t *txn) checkGuesses() {
	if len(t.guesses) == 0 || t.void != nil {
		return
	}
	slices.SortFunc(t.guesses, bytes.Compare)
	values, err := t.readStored(t.guesses)
	if err == nil && slices.ContainsFunc(values, func(value []byte) bool { return value != nil }) {
		err = errWrongGuess
	}
	if t.guesses = nil; err == errSnapshotGone && t.mayBeBehind {
		t.catchUp()
	}
	t.void = cmp.Or(t.void, err)
}

func (t *txn) catchUp() {
	switch {
	case !t.mayBeBehind || t.void != nil:
	case errors.Is(t.failure, kv.ErrUnavailable):
		t.void = t.failure // The caller has waited long enough.
	default:
		if t.void = t.store.sync(); t.void == nil {
			t.advance()
		}
	}
}

// catchUpTo is catchUp for one who has just seen the backend's head.
func (t *txn) catchUpTo(head uint64) {
	if t.mayBeBehind && head <= t.store.last().Seq {
		t.advance()
	}
	t.catchUp()
}

// advance moves the snapshot to the node's head, unless that changes what was read.
func (t *txn) advance() {
	t.mayBeBehind = false
	s := t.store
	s.mu.RLock()
	current := s.head.Seq == t.seq && s.era == t.era
	s.mu.RUnlock()
	if current {
		return
	}
	latest := s.atHead()
	defer latest.Cancel()
	t.reads = t.reads.merged()
	if latest.era != t.era || t.failure == errSnapshotGone || s.checkUpTo(&proposal{Base: t.seq, Reads: t.reads}, latest.seq) != nil {
		t.void = errBehind
		return
	}
	t.seq, latest.seq = latest.seq, t.seq // And so their pins.
}
