package shared

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/tidwall/btree"

	"github.com/varodb/varo/kv"
)

const (
	firstPage = 64
	maxPage   = 4096
	// pageBytes is the size that pages grow towards.
	pageBytes = 2 << 20
)

func (t *txn) Scan(r kv.Range, visit func([]kv.Entry) (bool, error)) error {
	r.Start, r.End = append([]byte{}, r.Start...), bytes.Clone(r.End)
	drafts, clears := t.drafts.Copy(), slices.Clone(t.clears).merged()
	for limit := min(cmp.Or(r.Expect, firstPage), maxPage); ; {
		if err := t.usable(); err != nil || bytes.Compare(r.Start, r.End) >= 0 {
			return err
		}
		var page []kv.Entry
		head, err := t.read(func(ctx context.Context) (bounds Bounds, err error) {
			page, bounds, err = t.store.backend.Scan(ctx, t.seq, r, limit)
			return bounds, err
		})
		if err != nil {
			return err
		}
		covered := span{Start: r.Start, End: r.End}
		switch {
		case len(page) < limit:
			r.Start = r.End
		case r.Reverse:
			r.End = page[limit-1].Key
			covered.Start = r.End
		default:
			r.Start = justAfter(page[limit-1].Key)
			covered.End = r.Start
		}
		t.noteRead(covered)
		if t.catchUpTo(head); t.void != nil {
			return t.void
		}
		size := 1
		for _, e := range page {
			size += len(e.Key) + len(e.Value)
		}
		limit = max(1, min(4*limit, maxPage, limit*pageBytes/size))
		for batch := range slices.Chunk(overlay(page, drafts, clears, covered, r.Reverse), maxPage) {
			if more, err := visit(batch); !more || err != nil {
				return err
			}
		}
	}
}

// overlay applies a transaction's writes to the stored entries of a span.
func overlay(page []kv.Entry, drafts *btree.Map[string, draft], clears spans, covered span, reverse bool) []kv.Entry {
	page = slices.DeleteFunc(page, func(e kv.Entry) bool {
		_, drafted := drafts.Get(string(e.Key))
		return drafted || e.Value == nil || clears.contain(e.Key)
	})
	stored := len(page)
	drafts.Ascend(string(covered.Start), func(key string, d draft) bool {
		if key < string(covered.End) && d.value != nil {
			page = append(page, kv.Entry{Key: []byte(key), Value: d.value})
		}
		return key < string(covered.End)
	})
	if len(page) > stored {
		slices.SortFunc(page, func(a, b kv.Entry) int { return bytes.Compare(a.Key, b.Key) })
		if reverse {
			slices.Reverse(page)
		}
	}
	return page
}
