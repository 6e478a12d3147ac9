package sdk

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/fxamacker/cbor/v2"
)

// RecordID names a record. The zero RecordID is sent as NONE, so that a struct
// with an id field can be created without one.
type RecordID struct {
	Table string
	// Key is an int64, a string, a uuid.UUID, a []any, a map[string]any or a Range.
	Key any
}

// ID returns the id of a table's record. An integer key becomes an int64, so the
// id is == to the same id from the server.
func ID(table string, key any) RecordID {
	if v := reflect.ValueOf(key); v.CanInt() {
		key = v.Int()
	} else if v.CanUint() && int64(v.Uint()) >= 0 {
		key = int64(v.Uint())
	}
	return RecordID{table, key}
}

// IsZero reports whether id names nothing.
func (id RecordID) IsZero() bool { return id.Table == "" && id.Key == nil }

type recordParts struct {
	_     struct{} `cbor:",toarray"`
	Table string
	Key   any
}

// MarshalCBOR implements cbor.Marshaler.
func (id RecordID) MarshalCBOR() ([]byte, error) {
	if id.IsZero() {
		return None, nil
	}
	return encoding.Marshal(cbor.Tag{Number: tagRecord, Content: recordParts{Table: id.Table, Key: id.Key}})
}

// UnmarshalCBOR implements cbor.Unmarshaler.
func (id *RecordID) UnmarshalCBOR(data []byte) error {
	if isNothing(data) {
		*id = RecordID{}
		return nil
	}
	h, ok := readHead(data)
	if !ok || h.major != majorTag || h.argument != tagRecord {
		return fmt.Errorf("cannot decode a value that is not a record id as a %T", *id)
	}
	var parts recordParts
	err := decoding.Unmarshal(data[h.size:], &parts)
	*id = RecordID{parts.Table, parts.Key}
	return err
}

// String returns the id as SurrealQL writes it, such as user:1 or user:`a b`.
func (id RecordID) String() string {
	if id.IsZero() {
		return ""
	}
	table := keyText(id.Table)
	if '0' <= table[0] && table[0] <= '9' { // Only a key may start with a digit.
		table = quote(id.Table, "`")
	}
	return table + ":" + keyText(id.Key)
}

// MarshalText implements encoding.TextMarshaler, so an id is a string in JSON.
func (id RecordID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is the zero id.
func (id *RecordID) UnmarshalText(text []byte) (err error) {
	if *id = (RecordID{}); len(text) > 0 {
		*id, err = ParseRecordID(string(text))
	}
	return err
}

const namePattern = `\w+|` + "`(?:[^`\\\\]|\\\\[`\\\\nrtf0])*`"

var (
	recordPattern = regexp.MustCompile(`^(` + namePattern + `):(?:(-?\d+)|u['"]([-\w]{36})['"]|(` + namePattern + `))$`)
	// barePattern matches the words that do not read as a number.
	barePattern = regexp.MustCompile(`^\w*[A-Za-z]\w*$`)

	escaper   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\f", `\f`, "\x00", `\0`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\f`, "\f", `\0`, "\x00", "\\`", "`")
)

// ParseRecordID reads the text of an id whose key is an integer, a string or a UUID.
func ParseRecordID(text string) (id RecordID, err error) {
	parts := recordPattern.FindStringSubmatch(text)
	switch {
	case parts == nil:
		return id, fmt.Errorf("%q is not a record id with an integer, string or UUID key", text)
	case parts[2] != "":
		id.Key, err = strconv.ParseInt(parts[2], 10, 64)
	case parts[3] != "":
		id.Key, err = uuid.Parse(parts[3])
	default:
		id.Key = unquoteName(parts[4])
	}
	if err != nil {
		return RecordID{}, fmt.Errorf("read the record id %q: %w", text, err)
	}
	id.Table = unquoteName(parts[1])
	return id, nil
}

func unquoteName(name string) string {
	if name[0] != '`' {
		return name
	}
	return unescaper.Replace(name[1 : len(name)-1])
}

func quote(text, mark string) string {
	return mark + strings.ReplaceAll(escaper.Replace(text), mark, `\`+mark) + mark
}

func keyText(key any) string {
	switch key := key.(type) {
	case string:
		if barePattern.MatchString(key) && key != "NaN" && key != "Infinity" {
			return key
		}
		return quote(key, "`")
	case Range:
		return rangeText(key, keyText)
	}
	return literal(key)
}

func rangeText(r Range, text func(any) string) string {
	var begin, end string
	if r.Begin.Value != nil {
		if begin = text(r.Begin.Value); r.Begin.Excluded {
			begin += ">"
		}
	}
	if r.End.Value != nil {
		if end = text(r.End.Value); !r.End.Excluded {
			end = "=" + end
		}
	}
	return begin + ".." + end
}

// literal writes a part of a record's key.
func literal(v any) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "NULL"
	case string:
		return quote(v, "'")
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64) + "f"
	case Decimal:
		return string(v) + "dec"
	case uuid.UUID:
		return "u'" + v.String() + "'"
	case time.Time:
		return "d'" + v.UTC().Format(time.RFC3339Nano) + "'"
	case time.Duration:
		return strconv.FormatInt(int64(v), 10) + "ns"
	case Range:
		return rangeText(v, literal)
	case []any:
		for _, item := range v {
			parts = append(parts, literal(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, quote(name, `"`)+": "+literal(v[name]))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return fmt.Sprint(v)
}
