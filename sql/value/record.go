package value

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"sync"
)

// RecordKey returns v as the key of a record id. A record id gives its key, and
// a whole number an int.
func RecordKey(v Value) (Value, error) {
	switch v.kind {
	case KindInt, KindString, KindUUID, KindArray, KindObject:
		return v, nil
	case KindRecord:
		return v.Record().Key, nil
	case KindFloat, KindDecimal:
		if n, whole := v.AsInt(); whole {
			return Int(n), nil
		}
	case KindRange:
		begin, beginOK := keyBound(v.Range().Begin)
		end, endOK := keyBound(v.Range().End)
		if beginOK && endOK {
			return Range(begin, end), nil
		}
	}
	return None, fmt.Errorf("%s cannot be the key of a record id", brief(v))
}

func keyBound(b Bound) (Bound, bool) {
	if b.Kind == Unbounded {
		return b, true
	}
	key, err := RecordKey(b.Value)
	return Bound{b.Kind, key}, err == nil && key.kind != KindRange
}

// keySources are cryptographically strong, since applications rely on record ids
// being hard to guess.
var keySources = sync.Pool{New: func() any {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // It never fails.
	return mathrand.New(mathrand.NewChaCha8(seed))
}}

// RandomKey returns a key of 20 characters from a-z and 0-9.
func RandomKey() Value {
	const (
		alphabet  = "0123456789abcdefghijklmnopqrstuvwxyz"
		tenDigits = 36 * 36 * 36 * 36 * 36 * 36 * 36 * 36 * 36 * 36
	)
	source := keySources.Get().(*mathrand.Rand)
	defer keySources.Put(source)
	var key [20]byte
	var n uint64
	for i := range key {
		if i%10 == 0 {
			n = source.Uint64N(tenDigits)
		}
		key[i], n = alphabet[n%36], n/36
	}
	return String(string(key[:]))
}
