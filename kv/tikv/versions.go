//go:build tikv

package tikv

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/shared"
)

// version is a commit's number and a cell, which is missing if the commit deleted the key.
type version []byte

const seqBytes = 8

func (v version) live() bool { return len(v) > seqBytes }

func (v version) seq() uint64 {
	if len(v) < seqBytes {
		return 0
	}
	return binary.BigEndian.Uint64(v)
}

func (v version) cell() cell { return cell(v[min(len(v), seqBytes):]) }

func (b *backend) newestKeys(keys [][]byte) [][]byte {
	stored := make([][]byte, len(keys))
	for i, key := range keys {
		stored[i] = b.key(newestKind, key)
	}
	return stored
}

func (b *backend) olderKey(key []byte, endedAt uint64) []byte {
	return b.key(olderKind, binary.AppendUvarint(nil, uint64(len(key))), key, number(endedAt))
}

// valueAt returns what key was at seq, given its newest version.
func (t *txn) valueAt(s *state, seq uint64, key []byte, v version) []byte {
	if v.seq() > seq {
		older := t.scan(kv.Range{Start: t.olderKey(key, seq+1), End: t.olderKey(key, math.MaxUint64)}, 1)
		if len(older) == 0 {
			return nil
		}
		v = older[0].Value
	}
	if at, cleared := s.clearedAt(key, v.seq()); v.seq() > seq || cleared && at <= seq {
		return nil
	}
	return t.unpack(v.cell())
}

func (b *backend) Get(ctx context.Context, seq uint64, keys, values [][]byte) (bounds shared.Bounds, err error) {
	err = b.transact(ctx, func(t *txn) error {
		s, newest := t.readState(b.newestKeys(keys)...)
		for i, key := range keys {
			values[i] = t.valueAt(&s, seq, key, newest[i])
		}
		bounds = s.bounds()
		return nil
	})
	return bounds, err
}

func (b *backend) Scan(ctx context.Context, seq uint64, r kv.Range, limit int) (entries []kv.Entry, bounds shared.Bounds, err error) {
	r.Start, r.End = b.key(newestKind, r.Start), b.key(newestKind, r.End)
	err = b.transact(ctx, func(t *txn) error {
		s, _ := t.readState()
		entries, bounds = t.scan(r, limit), s.bounds()
		for i, e := range entries {
			key := b.userKey(e.Key)
			entries[i] = kv.Entry{Key: key, Value: t.valueAt(&s, seq, key, e.Value)}
		}
		return nil
	})
	return entries, bounds, err
}

func (b *backend) userKey(newestKey []byte) []byte { return newestKey[len(b.prefix)+1:] }

// putVersions stores a round's writes. newest has what their keys held before it.
func (t *txn) putVersions(s *state, writes []shared.Version, newest [][]byte) {
	written, discards := map[string]version{}, uint64(0)
	discard := func(key []byte, at uint64) {
		discards++
		t.set(t.key(garbageKind, number(at), number(discards)), key)
	}
	for i, w := range writes {
		old, rewritten := written[string(w.Key)]
		if !rewritten {
			old = newest[i]
		}
		if old.live() {
			endedAt, cleared := s.clearedAt(w.Key, old.seq())
			if !cleared {
				endedAt = w.Seq
			}
			t.set(t.olderKey(w.Key, endedAt), old)
			discard(t.olderKey(w.Key, endedAt), w.Seq)
		}
		key, v := t.key(newestKind, w.Key), version(number(w.Seq))
		switch {
		case w.Value != nil:
			v = append(v, t.pack(w.Value)...)
		case old.live():
			discard(key, w.Seq)
		default:
			continue
		}
		t.set(key, v)
		written[string(w.Key)] = v
	}
}
