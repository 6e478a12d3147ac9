// Package spill holds a query's values within a memory budget. Lists and sorters
// move to a scratch file when they outgrow their share, and give back the same
// values in the same order either way. What cannot move is refused.
//
// Scratch files have no name, so neither an error nor a crash leaves one behind.
package spill

import (
	"os"
	"slices"

	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql/value"
)

// freeBytes is what each holder may keep without asking the pool, so that a
// small query touches nothing shared.
const freeBytes = 64 << 10

// Space is what the queries of one engine share.
type Space struct {
	Pool *budget.Pool
	// ShareBytes is the most that one list, sort or grouping keeps in memory.
	ShareBytes int64
	// Dir is where scratch files go. It is made when first needed.
	Dir string
}

// Unlimited is a space that never spills or refuses.
var Unlimited = &Space{Pool: budget.Unlimited(), ShareBytes: 1 << 58}

// Workspace is the memory of one request. It belongs to one goroutine.
//
// Values that expressions make are counted like a stack: Made adds to it, and
// Rewind drops all since a Mark, once a row or a turn of a loop is done. What
// outlives those has a Claim.
type Workspace struct {
	space       *Space
	interrupted func() error
	// ReadBytes counts the stored bytes that have passed. A row refers to the
	// block that it was read from, so kept rows may pin as much.
	ReadBytes int64
	madeBytes int64
	made      budget.Account
	claims    []*Claim
}

// Workspace returns an empty workspace. Its long work stops once interrupted fails.
func (s *Space) Workspace(interrupted func() error) Workspace {
	return Workspace{space: s, interrupted: interrupted, made: s.Pool.Account()}
}

// Footprint is that of v, counted no further than could matter.
func (w *Workspace) Footprint(v value.Value) int64 { return v.Footprint(w.space.Pool.Size()) }

// CheckSize refuses a value that would not fit even in an empty pool.
func (w *Workspace) CheckSize(v value.Value) error {
	if bytes := w.Footprint(v); bytes > w.space.Pool.Size() {
		return w.space.Pool.Refusal(bytes)
	}
	return nil
}

// Mark is a height of the stack of made values.
type Mark int64

// Mark returns the present height.
func (w *Workspace) Mark() Mark { return Mark(w.madeBytes) }

// Made counts bytes until the next Rewind past them.
func (w *Workspace) Made(bytes int64) error {
	if w.madeBytes += bytes; w.madeBytes <= freeBytes+w.made.Held() {
		return nil
	}
	// Taking the free bytes too spares the pool most calls.
	return w.take(&w.made, w.madeBytes-w.made.Held())
}

// take adds to one of the workspace's accounts. A refusal counts them all, to
// tell a query that is too large from one that came at a bad time.
func (w *Workspace) take(account *budget.Account, bytes int64) error {
	if account.Take(bytes) == nil {
		return nil
	}
	total := bytes + w.made.Held()
	for _, c := range w.claims {
		total += c.account.Held()
	}
	return w.space.Pool.Refusal(total)
}

// Rewind forgets the values made since mark.
func (w *Workspace) Rewind(mark Mark) {
	if w.madeBytes != int64(mark) {
		w.rewind(mark)
	}
}

func (w *Workspace) rewind(mark Mark) {
	w.madeBytes = int64(mark)
	w.made.ShrinkTo(w.madeBytes)
}

// Checkpoint is a state that a workspace can go back to.
type Checkpoint struct {
	Mark   Mark
	claims int
}

// Checkpoint returns the present state. The zero Checkpoint is the empty state.
func (w *Workspace) Checkpoint() Checkpoint { return Checkpoint{w.Mark(), len(w.claims)} }

// Restore gives up all that was made or claimed since c. So code that fails need
// not close its holders.
func (w *Workspace) Restore(c Checkpoint) {
	for w.Rewind(c.Mark); len(w.claims) > c.claims; {
		w.claims[len(w.claims)-1].Close()
	}
}

// Claim is the memory, and perhaps the file, of one holder. Nil claims nothing.
type Claim struct {
	owner   *Workspace
	account budget.Account
	file    *os.File
}

func (w *Workspace) claim() *Claim {
	c := &Claim{owner: w, account: w.space.Pool.Account()}
	w.claims = append(w.claims, c)
	return c
}

// Hold claims bytes until the claim is closed.
func (w *Workspace) Hold(bytes int64) (*Claim, error) {
	if bytes <= freeBytes {
		return nil, nil
	}
	c := w.claim()
	return c, w.take(&c.account, bytes)
}

// Detach lets the claim outlive its workspace. The caller must close it.
func (c *Claim) Detach() {
	if c != nil && c.owner != nil {
		at := slices.Index(c.owner.claims, c)
		c.owner.claims, c.owner = slices.Delete(c.owner.claims, at, at+1), nil
	}
}

// Close frees the memory and the file. It may be called again.
func (c *Claim) Close() {
	if c == nil {
		return
	}
	c.Detach()
	c.account.Close()
	if c.file != nil {
		_ = c.file.Close() // Its contents are no longer wanted.
		c.file = nil
	}
}
