package value

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unsafe"
	"uuid"
)

// Set returns a set. It sorts items and drops their duplicates in place.
func Set(items []Value) Value {
	slices.SortStableFunc(items, Compare)
	return list(KindSet, slices.CompactFunc(items, Same))
}

// UUID returns a UUID.
func UUID(id uuid.UUID) Value { return Value{kind: KindUUID, ptr: unsafe.Pointer(&id)} }

// UUID returns a UUID.
func (v Value) UUID() uuid.UUID {
	v.expect(v.kind == KindUUID)
	return *(*uuid.UUID)(v.ptr)
}

// ParseUUID reads a UUID.
func ParseUUID(s string) (Value, error) {
	id, err := uuid.Parse(s)
	if err != nil {
		return None, fmt.Errorf("%s is not a UUID", brief(String(s)))
	}
	return UUID(id), nil
}

type file struct{ bucket, key string }

// File returns a pointer to a file. Its key gains a leading slash if it has none.
func File(bucket, key string) Value {
	if !strings.HasPrefix(key, "/") {
		key = "/" + key
	}
	return Value{kind: KindFile, ptr: unsafe.Pointer(&file{bucket, key})}
}

// File returns the parts of a file pointer.
func (v Value) File() (bucket, key string) {
	v.expect(v.kind == KindFile)
	f := (*file)(v.ptr)
	return f.bucket, f.key
}

// ParseFile reads bucket:/key, in which a backslash escapes any character.
func ParseFile(s string) (Value, error) {
	bucket, rest, ok := cutFilePart(s, "-_.")
	if ok && bucket != "" && strings.HasPrefix(rest, ":/") {
		if key, rest, ok := cutFilePart(rest[1:], "-_./"); ok && rest == "" {
			return File(bucket, key), nil
		}
	}
	return None, fmt.Errorf("%s is not a file pointer of the form bucket:/key", brief(String(s)))
}

func cutFilePart(s, punctuation string) (part, rest string, ok bool) {
	var out strings.Builder
	escaped := false
	for i, r := range s {
		switch {
		case !escaped && r == '\\':
			escaped = true
		case escaped || plainInFile(r, punctuation):
			out.WriteRune(r)
			escaped = false
		default:
			return out.String(), s[i:], true
		}
	}
	return out.String(), "", !escaped
}

func plainInFile(r rune, punctuation string) bool {
	return r < 0x80 && isWordByte(byte(r)) || strings.ContainsRune(punctuation, r)
}

// Regex compiles a regular expression.
func Regex(pattern string) (Value, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return None, err
	}
	return Value{kind: KindRegex, ptr: unsafe.Pointer(re)}, nil
}

// Regex returns a regular expression.
func (v Value) Regex() *regexp.Regexp {
	v.expect(v.kind == KindRegex)
	return (*regexp.Regexp)(v.ptr)
}

// AsFloat returns the float nearest to any number, and NaN for other kinds.
func (v Value) AsFloat() float64 {
	switch v.kind {
	case KindFloat:
		return v.Float()
	case KindInt:
		return float64(v.Int())
	case KindDecimal:
		f, _ := v.Decimal().Float64() // Every decimal is within the range of floats.
		return f
	}
	return math.NaN()
}

// AsInt returns any whole number that an int can hold.
func (v Value) AsInt() (int64, bool) {
	switch v.kind {
	case KindInt:
		return v.Int(), true
	case KindFloat:
		if f := v.Float(); f == math.Trunc(f) && f >= -0x1p63 && f < 0x1p63 {
			return int64(f), true
		}
	case KindDecimal:
		n, err := v.Decimal().Int64()
		return n, err == nil
	}
	return 0, false
}

// Truthy reports whether v passes as a condition.
func (v Value) Truthy() bool {
	if v.kind == KindBool {
		return v.num != 0
	}
	return v.truthy()
}

func (v Value) truthy() bool {
	switch v.kind {
	case KindInt, KindString, KindArray, KindSet, KindBytes:
		return v.num != 0
	case KindFloat:
		return v.Float() != 0
	case KindDecimal:
		return !v.Decimal().IsZero()
	case KindDuration:
		return v.num != 0 || v.aux != 0
	case KindObject:
		return v.Len() != 0
	case KindDatetime, KindUUID, KindGeometry, KindRecord:
		return true
	}
	return false
}
