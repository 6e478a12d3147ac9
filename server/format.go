package server

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// format is an encoding of values on the wire.
type format uint8

const (
	formatJSON format = iota
	formatCBOR
)

const (
	mediaJSON   = "application/json"
	mediaCBOR   = "application/cbor"
	mediaText   = "text/plain"
	mediaBinary = "application/octet-stream"
)

func (f format) mediaType() string { return [...]string{mediaJSON, mediaCBOR}[f] }

// decode reads a client's value, which may alias data.
func (f format) decode(data []byte) (value.Value, error) {
	if f == formatCBOR {
		return value.DecodeCBOR(data)
	}
	return syntax.ParseJSON(data)
}

// salvageID finds the id of a request whose parameters do not decode, so that
// the client's call fails instead of waiting for ever.
func (f format) salvageID(data []byte) value.Value {
	var envelope struct {
		JSON json.RawMessage `json:"id" cbor:"-"`
		CBOR cbor.RawMessage `json:"-" cbor:"id"`
	}
	var raw []byte
	if f == formatJSON && json.Unmarshal(data, &envelope) == nil {
		raw = envelope.JSON
	}
	if f == formatCBOR && lenientCBOR().Unmarshal(data, &envelope) == nil {
		raw = envelope.CBOR
	}
	if id, err := f.decode(raw); err == nil && isRequestID(id) {
		return id
	}
	return value.None
}

var lenientCBOR = sync.OnceValue(func() cbor.DecMode {
	mode, err := cbor.DecOptions{MaxNestedLevels: 10_000, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()
	if err != nil {
		panic(err)
	}
	return mode
})

// encoder appends a message in either format, without building it as a value.
type encoder struct {
	format format
	buf    []byte
	// sendPart sends what is in buf and empties it. Only rows need it.
	sendPart func() error
	// broken is why the message cannot be finished, after a part has left.
	broken error
}

// CBOR's major types, and its headers for a count of one and of four bytes.
const (
	cborText, cborArray, cborMap = 0x60, 0x80, 0xA0
	cborCount8, cborCount32      = 24, 26
)

// object opens an object with fewer than 24 fields.
func (e *encoder) object(fields int) {
	if e.format == formatCBOR {
		e.buf = append(e.buf, cborMap|byte(fields))
	} else {
		e.buf = append(e.buf, '{')
	}
}

func (e *encoder) array(items int) {
	switch {
	case e.format == formatJSON:
		e.buf = append(e.buf, '[')
	case items < cborCount8:
		e.buf = append(e.buf, cborArray|byte(items))
	default:
		e.buf = binary.BigEndian.AppendUint32(append(e.buf, cborArray|cborCount32), uint32(items))
	}
}

// mark writes punctuation, which only JSON has.
func (e *encoder) mark(punctuation byte) {
	if e.format == formatJSON {
		e.buf = append(e.buf, punctuation)
	}
}

// key starts a field. The name is shorter than 24 bytes and needs no escapes.
func (e *encoder) key(name string) {
	if e.format == formatJSON && (len(e.buf) == 0 || e.buf[len(e.buf)-1] != '{') {
		e.buf = append(e.buf, ',')
	}
	appendWord(e, name)
	e.mark(':')
}

// appendWord writes a string that is shorter than 24 bytes and needs no escapes.
func appendWord[T string | []byte](e *encoder, word T) {
	if e.format == formatCBOR {
		e.buf = append(append(e.buf, cborText|byte(len(word))), word...)
	} else {
		e.buf = append(append(append(e.buf, '"'), word...), '"')
	}
}

// value writes v, or nothing if the format cannot hold it.
func (e *encoder) value(v value.Value) error {
	if e.format == formatJSON {
		e.buf = value.AppendJSON(e.buf, v)
		return nil
	}
	encoded, err := value.AppendReplyCBOR(e.buf, v)
	if err != nil {
		return fault.Serialization(err)
	}
	e.buf = encoded
	return nil
}

// field writes a field whose value is plain data that every format can hold.
func (e *encoder) field(name string, v value.Value) {
	e.key(name)
	if err := e.value(v); err != nil {
		panic(err)
	}
}

// optionalField is field, except that NONE is left out. present counts it.
func (e *encoder) optionalField(name string, v value.Value) {
	if !v.IsNone() {
		e.field(name, v)
	}
}

func present(v value.Value) int {
	if v.IsNone() {
		return 0
	}
	return 1
}

// reply writes the answer to a request.
func (e *encoder) reply(id, session value.Value, a *answer) {
	e.object(1 + present(id) + present(session))
	e.optionalField("id", id)
	e.optionalField("session", session)
	start, err := len(e.buf), a.err
	if err == nil {
		e.key("result")
		err = e.answer(a)
	}
	if err != nil {
		e.buf = e.buf[:start]
		e.key("error")
		e.failure(fault.From(err))
	}
	e.mark('}')
}

func (e *encoder) answer(a *answer) error {
	if !a.isResults {
		return e.valueOrRows(a.value, a.rows)
	}
	e.results(a.results)
	return nil
}

func (e *encoder) failure(f *fault.Error) {
	details := f.Details()
	e.object(4 + present(details))
	e.field("cause", value.None)
	e.field("code", value.Int(int64(f.Code)))
	e.optionalField("details", details)
	e.field("kind", value.String(f.Kind))
	e.field("message", safeString(f.Message))
	e.mark('}')
}

func (e *encoder) results(results sql.Results) {
	e.array(len(results))
	for i := range results {
		if i > 0 {
			e.mark(',')
		}
		e.result(&results[i])
	}
	e.mark(']')
}

func (e *encoder) result(r *sql.Result) {
	start, err, status := len(e.buf), r.Err, "OK"
	if err == nil {
		e.object(4)
		e.key("result")
		err = e.valueOrRows(r.Value, r.Rows)
	}
	if err != nil {
		f := fault.From(err)
		details := f.Details()
		e.buf, status = e.buf[:start], "ERR"
		e.object(5 + present(details))
		e.optionalField("details", details)
		e.field("kind", value.String(f.Kind))
		e.field("result", safeString(f.Message))
	}
	e.key("status")
	appendWord(e, status)
	e.key("time")
	var text [24]byte
	appendWord(e, appendElapsed(text[:0], r.Time))
	e.field("type", optionalString(r.Type))
	e.mark('}')
}

// appendElapsed writes one number and one unit, which is all that SDKs read.
func appendElapsed(dst []byte, d time.Duration) []byte {
	thousandths, unit := max(int64(d), 0), "µs"
	switch {
	case d >= time.Second:
		thousandths, unit = d.Milliseconds(), "s"
	case d >= time.Millisecond:
		thousandths, unit = d.Microseconds(), "ms"
	}
	dst = strconv.AppendInt(dst, thousandths/1000, 10)
	dst = append(dst, '.', '0'+byte(thousandths/100%10), '0'+byte(thousandths/10%10), '0'+byte(thousandths%10))
	return append(dst, unit...)
}

// buffer is pooled memory for an outgoing message.
type buffer struct {
	encoder
	start int // Where the bytes to send begin.
	pool  *sync.Pool
}

// Replies and small queued messages have separate pools, so that thousands of
// subscribers do not each hold a buffer that once grew for a large result.
var replyBuffers, chunkBuffers sync.Pool

const maxPooledBytes = 4 << 20

func newBuffer(pool *sync.Pool, f format) *buffer {
	b, ok := pool.Get().(*buffer)
	if !ok {
		b = &buffer{buf: make([]byte, 0, 1024), pool: pool}
	}
	b.encoder, b.start = encoder{format: f, buf: b.buf[:0]}, 0
	return b
}

func (b *buffer) bytes() []byte { return b.buf[b.start:] }

func (b *buffer) release() {
	if b.sendPart = nil; cap(b.buf) <= maxPooledBytes {
		b.pool.Put(b)
	}
}
