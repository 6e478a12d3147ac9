package plan

import (
	"bytes"
	"slices"

	"github.com/varodb/varo/kv"
)

const (
	// maxGatheredBytes bounds the memory that a gather takes. Past it, the table
	// is scanned, which for so many rows is hardly slower.
	maxGatheredBytes = 16 << 20
	sliceHeaderBytes = 24
	// For a LIMIT, the table and the index race in rounds, of headRows rows and
	// then four times as many each. A broad condition fills the limit from the head
	// of the table, and only a narrow one is cheap to gather.
	headRows = 512
	// racedEntryBytes is the room that the index gets for each row of the table.
	racedEntryBytes = 32
)

// gather yields the rows of spans that are not in id order, in id order.
func (a *Access) gather(tx kv.Txn, f *fetcher) error {
	r, rest := &a.route, a.plan.records
	rows := maxGatheredBytes
	if a.want > 0 && r.ordered {
		rows = min(max(headRows, a.want), rows)
	}
	found, complete, err := a.collect(tx, min(rows*racedEntryBytes, maxGatheredBytes))
	for err == nil && !complete && rows*racedEntryBytes < maxGatheredBytes {
		if rest, err = scanHead(tx, rest, r.idsDown, rows, f); err != nil || f.stopped || bytes.Equal(rest.start, rest.end) {
			return err
		}
		rows *= 4
		found, complete, err = a.collect(tx, min(rows*racedEntryBytes, maxGatheredBytes))
	}
	if err != nil {
		return err
	}
	if !complete {
		return f.stream(&rest, r.idsDown)
	}

	slices.SortFunc(found, bytes.Compare)
	found = slices.CompactFunc(found, bytes.Equal)
	// The head, if it was scanned, has yielded its rows.
	if len(rest.start) > rest.idAt {
		first, _ := slices.BinarySearchFunc(found, rest.start[rest.idAt:], bytes.Compare)
		found = found[first:]
	}
	if !bytes.Equal(rest.end, a.plan.records.end) {
		end, _ := slices.BinarySearchFunc(found, rest.end[rest.idAt:], bytes.Compare)
		found = found[:end]
	}
	if r.idsDown {
		slices.Reverse(found)
	}
	for _, recordKey := range found {
		if more, err := f.add(recordKey); !more || err != nil {
			return err
		}
	}
	return nil
}

// collect returns the record keys of the route, unless they take more than room
// bytes or do not fit.
func (a *Access) collect(tx kv.Txn, room int) (found [][]byte, complete bool, err error) {
	r, fits, allowed := &a.route, a.Fits, room
	found = slices.Clone(r.listed)
	for i := 0; i < len(r.spans) && room >= 0 && err == nil; i++ {
		s := &r.spans[i]
		err = tx.Scan(kv.Range{Start: s.start, End: s.end}, func(batch []kv.Entry) (bool, error) {
			for _, e := range batch {
				found = append(found, e.Key[s.recordKeyOffset(e):])
				room -= sliceHeaderBytes + len(e.Key) + len(e.Value)
			}
			if fits != nil && !fits(int64(allowed-room)) {
				room = -1
			}
			return room >= 0, nil
		})
	}
	return found, room >= 0, err
}

// scanHead visits the first count rows of table, and returns the span of the others.
func scanHead(tx kv.Txn, table span, reverse bool, count int, f *fetcher) (rest span, err error) {
	rest = table
	rest.start = rest.end
	rows := 0
	err = tx.Scan(kv.Range{Start: table.start, End: table.end, Reverse: reverse, Expect: f.size}, func(batch []kv.Entry) (bool, error) {
		batch = batch[:min(len(batch), count-rows)]
		if rows += len(batch); rows == count {
			rest = table
			rest.passOver(batch[len(batch)-1].Key, reverse)
		}
		more, err := f.deliverEntries(batch)
		return more && rows < count, err
	})
	return rest, err
}

// passOver narrows s to the keys that a scan meets after key.
func (s *span) passOver(key []byte, reverse bool) {
	if reverse {
		s.end = key
	} else {
		s.start = append(slices.Clip(key), 0)
	}
}
