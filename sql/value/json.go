package value

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// AppendJSON appends v as JSON. What JSON has no type for becomes a string, and
// NONE, NaN and the infinities become null.
func AppendJSON(dst []byte, v Value) []byte {
	switch v.kind {
	case KindNone, KindNull:
		return append(dst, "null"...)
	case KindBool, KindInt:
		return AppendText(dst, v)
	case KindFloat:
		return appendJSONFloat(dst, v.Float())
	case KindString, KindTable:
		return appendJSONString(dst, v.Str())
	case KindArray, KindSet:
		return appendJSONList(dst, '[', v.Items(), ']', AppendJSON)
	case KindBytes:
		return appendJSONList(dst, '[', v.Bytes(), ']', func(dst []byte, b byte) []byte {
			return strconv.AppendUint(dst, uint64(b), 10)
		})
	case KindObject:
		return appendJSONList(dst, '{', v.Fields(), '}', func(dst []byte, f Field) []byte {
			return AppendJSON(append(appendJSONString(dst, f.Name), ':'), f.Value)
		})
	case KindGeometry:
		return AppendJSON(dst, GeometryObject(v))
	}
	return appendJSONString(dst, v.RawString())
}

func appendJSONList[T any](dst []byte, open byte, items []T, end byte, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, open)
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, end)
}

// appendJSONFloat always writes a point or an exponent, so that the number reads
// back as a float.
func appendJSONFloat(dst []byte, f float64) []byte {
	if !isFinite(f) {
		return append(dst, "null"...)
	}
	if size := math.Abs(f); size >= 1e16 || size < 1e-5 && size != 0 {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, f, 'f', -1, 64); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(dst, s[start:i]...), i+1
		switch c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n', '\r', '\t':
			dst = append(dst, escapes[c]...)
		default:
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(append(dst, s[start:]...), '"')
}
