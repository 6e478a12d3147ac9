package fulltext

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/keys"
)

// Entries visits what searches see of each record: its length, and each term
// with its count. It does not matter whether that is in the backlog or a segment.
func (ix Index) Entries(tx kv.Txn, visit func(record, content []byte)) error {
	var content []byte
	emit := func(record, term []byte, count, length uint32) {
		content = append(binary.AppendUvarint(binary.AppendUvarint(content[:0], uint64(length)), uint64(count)), term...)
		visit(record, content)
	}
	err := backlog.Scan(tx, ix.Space, func(record, entry []byte) (bool, error) {
		if d := decoder(entry); len(d) > 0 {
			length := uint32(d.uint())
			for emit(record, nil, 0, length); len(d) > 0; {
				term := d.sized()
				emit(record, term, uint32(d.uint()), length)
			}
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	b, err := openBody(tx, ix.Space)
	for i := 0; err == nil && i < len(b.segments); i++ {
		current := make([][]byte, b.segments[i].docs)
		err = b.eachLive(i, func(doc int, record []byte, length uint32) error {
			overridden, err := backlog.Overrides(tx, ix.Space, record)
			if !overridden {
				current[doc] = record
				emit(record, nil, 0, length)
			}
			return err
		})
		if err != nil {
			break
		}
		err = b.eachList(&b.segments[i], func(term []byte, l list) error {
			for at := range l.size {
				if record := current[l.doc(at)]; record != nil {
					count, length := l.at(at)
					emit(record, term, count, length)
				}
			}
			return nil
		})
	}
	return err
}

// Verify checks that the parts of the index agree with one another.
func (ix Index) Verify(tx kv.Txn) error {
	b, err := openBody(tx, ix.Space)
	if err != nil {
		return err
	}
	documents, parts, total := 0, 0, uint64(0)
	for i := range b.segments {
		s, live := &b.segments[i], 0
		err := b.eachLive(i, func(_ int, _ []byte, length uint32) error {
			live, total = live+1, total+uint64(length)
			return nil
		})
		if err == nil && live != s.live() {
			err = fmt.Errorf("a segment has %d documents where the manifest says %d", live, s.live())
		}
		if err == nil {
			err = b.eachList(s, verifyList)
		}
		if err != nil {
			return err
		}
		documents, parts = documents+live, parts+s.chunks()+s.pages+s.lists+min(s.dead, 1)
	}
	if total != b.length {
		return fmt.Errorf("its documents have %d terms where the manifest says %d", total, b.length)
	}
	for section, want := range map[byte]int{sectionLocations: documents, sectionSegments: parts} {
		if n, err := kv.Count(tx, kv.Prefix(keys.AppendSpace(nil, ix.Space, section))); err != nil {
			return err
		} else if n != want {
			return fmt.Errorf("its section '%c' has %d keys where the manifest accounts for %d", section, n, want)
		}
	}
	return nil
}

// eachLive visits the documents of a segment that no later one has replaced.
func (b *body) eachLive(at int, visit func(doc int, record []byte, length uint32) error) error {
	records, numbers, err := b.renumber(b.segments[at : at+1])
	if err != nil {
		return err
	}
	for doc, number := range numbers[0] {
		if number < 0 {
			continue
		}
		location, err := b.tx.Get(b.locationKey(records[number]))
		if err != nil {
			return err
		}
		if location == nil {
			return errors.New("a document has no location")
		}
		segment, located, length := b.locate(location)
		if segment != at || located != doc {
			return errors.New("a document is not where its location says")
		}
		if err := visit(doc, records[number], length); err != nil {
			return err
		}
	}
	return nil
}

func (b *body) eachList(s *segment, visit func(term []byte, l list) error) error {
	for n := range s.pages {
		page, err := b.part(s, partTerms, n)
		for err == nil && len(page) > 0 {
			term, encoded, apart := nextTerm(&page)
			if s.pageOf(termHash(term)) != n {
				return fmt.Errorf("the term %q is on the wrong page", term)
			}
			var l list
			if l, err = b.resolve(s, encoded, apart); err == nil {
				err = visit(term, l)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// verifyList checks what lets a search skip postings: their order and their peaks.
func verifyList(term []byte, l list) error {
	postings := make([]posting, l.size)
	for i := range postings {
		count, length := l.at(i)
		if postings[i] = newPosting(l.doc(i), count, length); i > 0 && l.doc(i) <= l.doc(i-1) {
			return fmt.Errorf("the postings of %q are out of order", term)
		}
	}
	if !bytes.Equal(decodeList(appendList(nil, postings)).peaks, l.peaks) {
		return fmt.Errorf("the bounds on the scores of %q are wrong", term)
	}
	return nil
}
