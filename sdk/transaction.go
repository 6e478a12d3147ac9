package sdk

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"uuid"
)

// ErrTxDone says that a transaction has already been committed or cancelled.
var ErrTxDone = errors.New("the transaction has ended")

// Tx is a serializable transaction. It lives on one connection: if that breaks
// before Commit is sent, nothing is written, and calls fail with [ErrDisconnected].
type Tx struct {
	conn  *connection
	id    uuid.UUID
	ended atomic.Bool
	// abandoned says that a call's context ended before its reply, so nobody knows
	// what a commit would write.
	abandoned atomic.Bool
}

// Begin starts a transaction, which the caller must commit or cancel.
// [Client.Transact] does that, and retries conflicts too.
func (c *Client) Begin(ctx context.Context) (*Tx, error) {
	tx := new(Tx)
	// Whichever of the reply and the caller's leaving comes second cancels.
	var settled atomic.Bool
	_, err := c.send(ctx, request{method: "begin", then: func(conn *connection, result []byte) error {
		tx.conn = conn
		err := unmarshal(result, &tx.id)
		if settled.Swap(true) {
			tx.Cancel()
		}
		return err
	}})
	if err != nil {
		if settled.Swap(true) {
			tx.Cancel()
		}
		return nil, withoutEffect(err)
	}
	return tx, nil
}

// withoutEffect drops the doubt from the error of a call that can have written nothing.
func withoutEffect(err error) error {
	if doubt, ok := err.(unknownOutcome); ok {
		return doubt.cause
	}
	return err
}

// Query is [Client.Query] inside the transaction.
func (tx *Tx) Query(ctx context.Context, text string, vars Vars) ([]Result, error) {
	return decodeResults(tx.send(ctx, queryRequest(text, vars)))
}

func (tx *Tx) send(ctx context.Context, r request) ([]byte, error) {
	if tx.ended.Load() {
		return nil, ErrTxDone
	}
	r.txn = &tx.id
	result, err := tx.conn.roundTrip(ctx, r)
	if errors.Is(err, ErrOutcomeUnknown) && !tx.conn.isBroken() {
		tx.abandoned.Store(true)
	}
	return result, withoutEffect(err)
}

// Commit makes the transaction's writes durable. After [ErrConflict] nothing is
// written, and the transaction can be run again.
func (tx *Tx) Commit(ctx context.Context) error {
	if tx.abandoned.Load() && !tx.ended.Load() {
		tx.Cancel()
		return fmt.Errorf("%w: the context of one of its calls ended", ErrTxDone)
	}
	if tx.ended.Swap(true) {
		return ErrTxDone
	}
	_, err := tx.conn.roundTrip(ctx, request{method: "commit", params: []any{tx.id}})
	if err != nil && !isRefusal(err) && !errors.Is(err, ErrOutcomeUnknown) {
		tx.conn.notify("cancel", tx.id)
	}
	return err
}

// Cancel discards the transaction's writes, without waiting for the server. It
// does nothing after Commit, so it can be deferred.
func (tx *Tx) Cancel() {
	if !tx.ended.Swap(true) {
		tx.conn.notify("cancel", tx.id)
	}
}

// Transact runs work in a transaction, and commits it unless work fails or
// panics. On a conflict it starts over, so work should have no effect but through tx.
func (c *Client) Transact(ctx context.Context, work func(tx *Tx) error) error {
	pauses := newBackoff(time.Millisecond, 250*time.Millisecond)
	for attempt := 1; ; attempt++ {
		err := c.attempt(ctx, work)
		if !errors.Is(err, ErrConflict) || attempt == c.options.TransactionAttempts {
			return err
		}
		if ended := sleep(ctx, pauses.NextBackOff()); ended != nil {
			return errors.Join(err, ended)
		}
	}
}

func (c *Client) attempt(ctx context.Context, work func(*Tx) error) error {
	tx, err := c.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Cancel()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit(ctx)
}
