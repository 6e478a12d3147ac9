package ordered

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Duplicate is the violation of a unique index.
type Duplicate struct {
	Index  string
	Values value.Value // The one column's value, or an array of the columns' values.
	Record value.Value // The id of the record that has them.
}

// Error keeps a fixed form: the wire has no kind for this error, so apps parse its text.
func (d *Duplicate) Error() string {
	return fmt.Sprintf("Database index `%s` already contains %s, with record `%s`", d.Index, d.Values, d.Record)
}

// A value whose key is longer than maxClaimedBytes is claimed by its SHA-256,
// as is a claim that grows too long. No value's key begins with hashedMark.
const (
	maxClaimedBytes = 256
	hashedMark      = 0x00
)

// claim is one combination of values that a record holds alone.
type claim struct {
	key    []byte
	values []value.Value
}

// claimsOf returns, sorted, every combination of the columns' values without
// NONE or NULL. An array stands for each of its elements, unless its column is
// written with a trailing "...".
func claimsOf(ix *catalog.Index, values []value.Value) ([]claim, error) {
	if values == nil {
		return nil, nil
	}
	claims := []claim{{key: keys.AppendSpace(nil, ix.Space, sectionClaims)}}
	prefixBytes := len(claims[0].key)
	for i, v := range values {
		choices := values[i : i+1]
		if v.Kind() == value.KindArray && !isFlattened(ix.Columns[i]) {
			choices = v.Items()
		}
		if len(claims)*len(choices) > MaxEntries {
			return nil, tooManyEntries(ix)
		}
		var longer []claim
		for _, choice := range choices {
			if choice.IsNullish() {
				continue
			}
			part := shorten(keys.AppendValue(nil, choice), 0, maxClaimedBytes)
			for _, c := range claims {
				key := shorten(slices.Concat(c.key, part), prefixBytes, CutBytes)
				longer = append(longer, claim{key, append(slices.Clip(c.values), choice)})
			}
		}
		claims = longer
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return bytes.Compare(a.key, b.key) })
	return claims, nil
}

// shorten replaces all but the first keep bytes of a key over limit by a hash.
func shorten(key []byte, keep, limit int) []byte {
	if len(key) <= limit {
		return key
	}
	sum := sha256.Sum256(key)
	return append(append(key[:keep:keep], hashedMark), sum[:]...)
}

func isFlattened(p *syntax.Path) bool {
	_, flattened := p.Parts[len(p.Parts)-1].(*syntax.FlattenPart)
	return flattened
}

// moveClaims gives up what only was claims and takes what only is claims. It
// returns the keys of all that is claims.
func moveClaims(tx kv.Txn, ix *catalog.Index, id value.Value, recordKey []byte, was, is state) ([][]byte, error) {
	held, err := heldClaims(tx, ix, recordKey, was)
	if err != nil {
		return nil, err
	}
	claims, err := claimsOf(ix, is.values)
	if err != nil {
		return nil, err
	}
	wanted := claimKeys(claims)
	for i, c := range claims {
		if i > 0 && bytes.Equal(c.key, wanted[i-1]) {
			return nil, duplicate(ix, c, id)
		}
		if holds(held, c.key) {
			continue
		}
		owner, err := kv.GetNew(tx, c.key)
		if err != nil {
			return nil, err
		}
		if owner != nil && !bytes.Equal(owner, recordKey) {
			key, _, err := keys.DecodeRecordKey(owner)
			if err != nil {
				return nil, fmt.Errorf("index %s: %w", ix.Name, err)
			}
			return nil, duplicate(ix, c, value.Record(id.Record().Table, key))
		}
	}
	for _, key := range held {
		if !holds(wanted, key) {
			if err := tx.Delete(key); err != nil {
				return nil, err
			}
		}
	}
	for _, key := range wanted {
		if !holds(held, key) {
			if err := tx.Put(key, recordKey); err != nil {
				return nil, err
			}
		}
	}
	return wanted, nil
}

// heldClaims returns the keys of the claims that a record in state s has, sorted.
func heldClaims(tx kv.Txn, ix *catalog.Index, recordKey []byte, s state) ([][]byte, error) {
	if s.stray {
		packed, err := tx.Get(append(AppendStrays(nil, ix), recordKey...))
		return unpackClaims(packed), err
	}
	// A row over the limit was never indexed, and must be free to shrink or go.
	claims, _ := claimsOf(ix, s.values)
	if !ix.Building {
		return claimKeys(claims), nil
	}
	// The builder may not have come to this row, and another may hold its values.
	var held [][]byte
	for _, c := range claims {
		owner, err := tx.Get(c.key)
		if err != nil {
			return nil, err
		}
		if bytes.Equal(owner, recordKey) {
			held = append(held, c.key)
		}
	}
	return held, nil
}

func claimKeys(claims []claim) [][]byte {
	list := make([][]byte, len(claims))
	for i, c := range claims {
		list[i] = c.key
	}
	return list
}

func duplicate(ix *catalog.Index, c claim, owner value.Value) error {
	if len(c.values) == 1 {
		return &Duplicate{ix.Name, c.values[0], owner}
	}
	return &Duplicate{ix.Name, value.Array(c.values), owner}
}

func packClaims(claims [][]byte) []byte {
	packed := []byte{}
	for _, key := range claims {
		packed = append(binary.BigEndian.AppendUint16(packed, uint16(len(key))), key...)
	}
	return packed
}

func unpackClaims(packed []byte) (claims [][]byte) {
	for len(packed) > 0 {
		end := 2 + int(binary.BigEndian.Uint16(packed))
		claims, packed = append(claims, packed[2:end]), packed[end:]
	}
	return claims
}
