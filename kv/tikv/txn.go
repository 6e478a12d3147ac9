//go:build tikv

package tikv

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/tikv/client-go/v2/txnkv/transaction"

	"github.com/varodb/varo/kv"
)

const (
	// pieceBytes keeps a write far below TiKV's raft-entry-max-size, 8 MiB by default.
	// The client splits a transaction into requests, but never a value.
	pieceBytes = 256 << 10
	// scanBatch is the most entries that one request of a scan asks for.
	scanBatch = 1024
)

// txn is a transaction of TiKV. Its first failure makes later reads come back empty,
// and is what it ends with.
type txn struct {
	*backend
	ctx     context.Context
	tikv    *transaction.KVTxn
	failure error
}

func (t *txn) fail(err error) { t.failure = cmp.Or(t.failure, err) }

func (t *txn) set(key, value []byte) { t.fail(t.tikv.Set(key, value)) }
func (t *txn) delete(key []byte)     { t.fail(t.tikv.Delete(key)) }

// get and scan do not see the transaction's own writes.
func (t *txn) get(keys ...[]byte) [][]byte {
	values := make([][]byte, len(keys))
	if len(keys) == 0 || t.failure != nil {
		return values
	}
	found, err := t.tikv.GetSnapshot().BatchGet(t.ctx, slices.Clone(keys))
	t.fail(err)
	for i, key := range keys {
		values[i] = found[string(key)].Value
	}
	return values
}

// scan returns the first entries of r. An empty End has no bound.
func (t *txn) scan(r kv.Range, limit int) (entries []kv.Entry) {
	if t.fail(t.ctx.Err()); t.failure != nil {
		return nil
	}
	snapshot := t.tikv.GetSnapshot()
	snapshot.SetScanBatchSize(min(max(limit, 2), scanBatch)) // The client takes 1 to mean its default.
	open, from, to := snapshot.Iter, r.Start, r.End
	if r.Reverse {
		open, from, to = snapshot.IterReverse, r.End, r.Start
	}
	it, err := open(from, to)
	for ; err == nil && it.Valid(); err = it.Next() {
		if entries = append(entries, kv.Entry{Key: it.Key(), Value: it.Value()}); len(entries) == limit {
			break
		}
	}
	t.fail(err)
	return entries
}

// A cell is a stored value of any size: a tag, and then the value or the id and
// the count of its pieces. A missing cell is a nil value. TiKV stores no empty one.
type cell []byte

const (
	wholeCell  = 1
	piecedCell = 2
	pieceID    = 16
)

func (t *txn) pack(value []byte) cell {
	if len(value) <= pieceBytes {
		return append(cell{wholeCell}, value...)
	}
	c := make(cell, 1+pieceID)
	c[0] = piecedCell
	_, _ = rand.Read(c[1:]) // It never fails.
	pieces := slices.Collect(slices.Chunk(value, pieceBytes))
	c = binary.BigEndian.AppendUint32(c, uint32(len(pieces)))
	for i, key := range t.piecesOf(c) {
		t.set(key, pieces[i])
	}
	return c
}

func (t *txn) piecesOf(c cell) (keys [][]byte) {
	if len(c) == 1+pieceID+4 && c[0] == piecedCell {
		for i := range binary.BigEndian.Uint32(c[1+pieceID:]) {
			keys = append(keys, t.key(pieceKind, c[1:1+pieceID], number(uint64(i))))
		}
	}
	return keys
}

func (t *txn) unpack(c cell) []byte {
	switch {
	case len(c) == 0:
		return nil
	case c[0] == wholeCell:
		return c[1:]
	}
	pieces := t.get(t.piecesOf(c)...)
	if len(pieces) == 0 || slices.ContainsFunc(pieces, func(piece []byte) bool { return piece == nil }) {
		t.fail(fmt.Errorf("%w: a piece of a value is missing", kv.ErrCorrupt))
	}
	return bytes.Join(pieces, nil)
}

// release deletes the pieces of a cell that is being overwritten or deleted.
func (t *txn) release(c cell) {
	for _, key := range t.piecesOf(c) {
		t.delete(key)
	}
}

// load decodes c into v, which it leaves alone if c is missing.
func (t *txn) load(c cell, v any) {
	if encoded := t.unpack(c); encoded != nil && t.failure == nil {
		if err := cbor.Unmarshal(encoded, v); err != nil {
			t.fail(fmt.Errorf("%w: %w", kv.ErrCorrupt, err))
		}
	}
}

// save stores v under key, in place of old.
func (t *txn) save(key []byte, old cell, v any) {
	encoded, err := cbor.Marshal(v)
	t.fail(err)
	t.release(old)
	t.set(key, t.pack(encoded))
}
