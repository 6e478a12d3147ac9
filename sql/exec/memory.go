package exec

import (
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/value"
)

// This file counts a request's values against the memory budget. Code that makes
// a value of any size calls made. Code that repeats, for each row or each turn of
// a loop, rewinds t.work to where it began. What outlives that is in a holder
// from package spill, which counts for itself.

const (
	// idBytes is about what a record id in a list takes.
	idBytes = 96
	// minPinnedBytes is the size below which a record is not worth copying a field out of.
	minPinnedBytes = 256
	// streamedBytes is the size from which a result is better sent in parts.
	streamedBytes = 4 << 20
)

// made counts a new value.
func (t *Tx) made(v value.Value, err error) (value.Value, error) {
	if v.Kind() < value.KindString || err != nil {
		return v, err
	}
	return v, t.work.Made(t.work.Footprint(v))
}

// counted compiles code whose value is new.
func counted(eval evalFunc) evalFunc {
	return func(t *Tx) (value.Value, error) { return t.made(eval(t)) }
}

// assembled compiles code that makes an array, an object or a range of values
// that exist. Two parts may be the same one, so repeating it can double a value's
// size at no cost, until it could never be printed or compared.
func assembled(eval evalFunc) evalFunc {
	return func(t *Tx) (value.Value, error) {
		v, err := eval(t)
		if err != nil {
			return value.None, err
		}
		if v.Branches() {
			if err := t.work.CheckSize(v); err != nil {
				return value.None, err
			}
		}
		return v, t.work.Made(2 * value.Size * int64(v.Len()))
	}
}

// keepOnly forgets what was made since mark, except for v. Its inputs are counted
// already, so only growth beyond them is: a fold does not pay for each step.
func (t *Tx) keepOnly(mark spill.Mark, v value.Value, inputs ...value.Value) error {
	made := int64(t.work.Mark() - mark)
	if made <= 0 {
		return nil
	}
	t.work.Rewind(mark)
	bytes := min(made, v.Footprint(made))
	for i := 0; i < len(inputs) && bytes > 0; i++ {
		bytes -= inputs[i].Footprint(bytes)
	}
	return t.work.Made(max(bytes, 0))
}

// shaped returns a statement's rows as an array or, under ONLY, as its one row.
// Many rows of a list that may spill are left in t.listed instead.
func (t *Tx) shaped(rows *spill.List, only bool, err error) (value.Value, error) {
	if err == nil {
		err = rows.Finish()
	}
	switch {
	case err != nil:
		return value.None, err
	case only && rows.Len() > 1:
		return value.None, errNotSingle
	case !only && rows.Spills() && rows.Claim() != nil:
		t.listed = new(*rows)
		return value.None, nil
	}
	rows.Claim().Close()
	if err := t.work.Made(rows.Bytes()); err != nil {
		return value.None, err
	}
	if !only {
		return value.Array(rows.Values()), nil
	}
	if rows.Len() == 0 {
		return value.None, nil
	}
	return rows.Values()[0], nil
}

// takeListed returns the rows that the statement just run left there, or nil.
func (t *Tx) takeListed() *spill.List {
	rows := t.listed
	t.listed = nil
	return rows
}

// holdResult ends a top-level statement that began at start: of all that it made,
// only its result or its variable still counts.
func (t *Tx) holdResult(result *Result, start spill.Checkpoint, binds bool) {
	rows := t.takeListed()
	if result.Err == nil && binds {
		return
	}
	if result.Err == nil && !t.quiet {
		t.work.Rewind(start.Mark)
		if result.Err = t.hold(result, rows); result.Err == nil {
			return
		}
	}
	result.Value, result.Rows, result.claim = value.None, nil, nil
	t.work.Restore(start)
}

func (t *Tx) hold(result *Result, rows *spill.List) (err error) {
	if rows == nil {
		bytes := t.work.Footprint(result.Value)
		if bytes > streamedBytes && t.session.StreamsResults && result.Value.Kind() == value.KindArray {
			rows = new(t.work.List(true))
			if err := forEach(result.Value, rows.Add); err != nil {
				return err
			}
			if err := rows.Finish(); err != nil {
				return err
			}
		} else if result.claim, err = t.work.Hold(bytes); result.claim != nil {
			return err
		} else {
			return t.work.Made(bytes)
		}
	}
	if t.session.StreamsResults && rows.Len() > 1 && (rows.Spilled() || rows.Bytes() > streamedBytes) {
		result.Value, result.Rows = value.None, rows
	} else if err = rows.Load(); err == nil {
		result.Value = value.Array(rows.Values())
	}
	result.claim = rows.Claim()
	return err
}

// handOver lets results outlive the request, if its caller will close them.
func (t *Tx) handOver(results Results) Results {
	for i := range results {
		if t.session.StreamsResults {
			results[i].claim.Detach()
		} else {
			results[i].claim = nil
		}
	}
	return results
}
