//go:build tikv

package tikv

import (
	"bytes"
	"context"
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/shared"
)

// readLog gets entries by their numbers, as a scan would cross all that TiKV has yet to collect.
func (t *txn) readLog(s *state, after uint64, limit int) [][]byte {
	var keys [][]byte
	for seq := max(after+1, s.floor.Seq); seq <= s.head.Seq && len(keys) < limit; seq++ {
		keys = append(keys, t.key(logKind, number(seq)))
	}
	entries := t.get(keys...)
	for i, c := range entries {
		if entries[i] = t.unpack(c); c == nil {
			t.fail(fmt.Errorf("%w: an entry of the log is missing", kv.ErrCorrupt))
		}
	}
	return entries
}

func (b *backend) Last(ctx context.Context) (entry []byte, err error) {
	err = b.transact(ctx, func(t *txn) error {
		if s, _ := t.readState(); s.head.Seq > 0 {
			entry = t.readLog(&s, s.head.Seq-1, 1)[0]
		}
		return nil
	})
	return entry, err
}

func (b *backend) Log(ctx context.Context, after uint64, limit int) (entries [][]byte, err error) {
	err = b.transact(ctx, func(t *txn) error {
		s, _ := t.readState()
		entries = t.readLog(&s, after, limit)
		return nil
	})
	return entries, err
}

func (b *backend) Append(ctx context.Context, round *shared.Round, logLimit int) (reply shared.Reply, err error) {
	keys := make([][]byte, len(round.Versions))
	for i, v := range round.Versions {
		keys[i] = b.key(newestKind, v.Key)
	}
	err = b.transact(ctx, func(t *txn) error {
		s, newest := t.readState(keys...)
		if reply.Appended = bytes.Equal(s.head.ID, round.Follows); reply.Appended {
			t.append(&s, round, newest)
		} else {
			reply.Log = t.readLog(&s, round.First-1, logLimit)
		}
		return nil
	})
	if err == nil {
		reply.Notes, err = b.Notes(ctx, nil)
	}
	return reply, err
}

// append only records the ranges that a round deletes, so their size does not count.
func (t *txn) append(s *state, round *shared.Round, newest [][]byte) {
	t.save(t.key(headKind), nil, head{Seq: round.First + uint64(len(round.Entries)) - 1, ID: round.Ends})
	for i, entry := range round.Entries {
		t.set(t.key(logKind, number(round.First+uint64(i))), t.pack(entry))
	}
	for _, r := range round.Clears {
		s.clears = append(s.clears, shared.Clear{Range: r, Seq: round.First})
	}
	if len(round.Clears) > 0 {
		t.save(t.key(clearsKind), s.clearsCell, s.clears)
	}
	t.putVersions(s, round.Versions, newest)
	if len(round.Settled) > 0 {
		t.changeNotes(shared.Deletions(round.Settled))
	}
}
