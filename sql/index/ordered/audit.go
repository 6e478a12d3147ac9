package ordered

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
)

// Audit reads an index for a check of the store.
type Audit struct{ *catalog.Index }

// Entries visits what an index holds for each record, as far as the stored
// record alone decides it. So it leaves out the claims of strays.
func (a Audit) Entries(tx kv.Txn, visit func(record, content []byte)) error {
	ix := a.Index
	traits, err := ReadTraits(tx, ix)
	if err != nil {
		return err
	}
	sectionAt := len(AppendWhole(nil, ix)) - 1
	return kv.Each(tx, keys.SpaceRange(ix.Space), func(e kv.Entry) error {
		switch e.Key[sectionAt] {
		case sectionWhole, sectionElements:
			visit(e.Key[RecordKeyOffset(e):], e.Key)
		case sectionStrays, sectionMembers:
			visit(e.Key[sectionAt+1:], e.Key)
		case sectionClaims:
			if traits&HasStrays != 0 {
				noted, err := tx.Get(append(AppendStrays(nil, ix), e.Value...))
				if err != nil || slices.ContainsFunc(unpackClaims(noted), func(key []byte) bool { return bytes.Equal(key, e.Key) }) {
					return err
				}
			}
			visit(e.Value, e.Key)
		}
		return nil
	})
}

// Verify checks that the parts of an index agree with one another.
func (a Audit) Verify(tx kv.Txn) error {
	ix := a.Index
	if ix.Def.Count != nil {
		return verifyCount(tx, ix)
	}
	traits, err := ReadTraits(tx, ix)
	if err != nil {
		return err
	}
	strays := AppendStrays(nil, ix)
	return kv.Each(tx, kv.Prefix(strays), func(stray kv.Entry) error {
		if traits&HasStrays == 0 {
			return errors.New("it holds irregular rows that lookups do not look for")
		}
		for _, key := range unpackClaims(stray.Value) {
			if owner, err := tx.Get(key); err != nil {
				return err
			} else if !bytes.Equal(owner, stray.Key[len(strays):]) {
				return errors.New("a record has lost its claim to a unique value")
			}
		}
		return nil
	})
}

func verifyCount(tx kv.Txn, ix *catalog.Index) error {
	total, err := Count(tx, ix)
	if err != nil {
		return err
	}
	members, err := kv.Count(tx, kv.Prefix(AppendMembers(nil, ix)))
	if err == nil && int64(members) != total {
		err = fmt.Errorf("it counts %d rows but lists %d", total, members)
	}
	return err
}
