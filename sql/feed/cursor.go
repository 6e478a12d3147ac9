package feed

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Cursor is a place between two of a table's net changes: just before change
// number Index of the commit Seq.
type Cursor struct {
	// Feed names one unbroken run of a table's feed. It is 0 in a Cursor that is none.
	Feed       uint64
	Seq, Index uint64
}

// CursorAfter returns the place that follows all of a commit.
func CursorAfter(feed, seq uint64) Cursor { return Cursor{Feed: feed, Seq: seq + 1} }

// tagBytes is the length of what a cursor's text has in place of its Feed.
const tagBytes = 8

// Value returns the text that clients keep, or NONE. It begins with a digest
// keyed by Feed, which clients never learn, so that nobody can make up a cursor
// and read a table's past from before they could see it.
func (c Cursor) Value() value.Value {
	if c.Feed == 0 {
		return value.None
	}
	b := binary.BigEndian.AppendUint64(make([]byte, 0, tagBytes+2*binary.MaxVarintLen64), c.Feed)
	b = binary.AppendUvarint(binary.AppendUvarint(b, c.Seq), c.Index)
	digest := sha256.Sum256(b)
	copy(b, digest[:tagBytes])
	return value.String(base64.RawURLEncoding.EncodeToString(b))
}

// ParseCursor reads what Value gave. The cursor has no Feed unless it is one of feed's.
func ParseCursor(v value.Value, feed uint64) (Cursor, error) {
	if v.Kind() == value.KindString {
		if b, err := base64.RawURLEncoding.DecodeString(v.Str()); err == nil && len(b) > tagBytes {
			seq, seqWidth := binary.Uvarint(b[tagBytes:])
			index, indexWidth := binary.Uvarint(b[tagBytes+max(seqWidth, 0):])
			if seqWidth > 0 && indexWidth > 0 && tagBytes+seqWidth+indexWidth == len(b) {
				c := Cursor{feed, seq, index}
				if subtle.ConstantTimeCompare([]byte(c.Value().RawString()), []byte(v.Str())) != 1 {
					c.Feed = 0
				}
				return c, nil
			}
		}
	}
	return Cursor{}, cursorError("CursorInvalid", fmt.Sprintf("SINCE needs the cursor of a notification, but found %.80s", v))
}

func cursorError(detail, message string) error {
	return &fault.Error{Kind: fault.KindValidation, Code: fault.CodeGeneral, Detail: detail, Message: message}
}

// Check reports why a table's feed, whose present run is feed, cannot give all
// that follows the cursor.
func (c Cursor) Check(tx kv.Txn, table keys.Space, feed uint64) error {
	trimmed, err := Trimmed(tx, table)
	var reason string
	switch {
	case err != nil:
		return err
	case feed == 0:
		reason = "the table has no CHANGEFEED"
	case feed != c.Feed:
		reason = "it belongs to another table, or the table was replaced, restored or had its CHANGEFEED switched off since"
	case c.Seq > tx.Seq()+1:
		reason = "it is ahead of the store"
	case c.Seq <= trimmed.Seq():
		reason = "the changes that follow it have outlived the table's CHANGEFEED"
	default:
		return nil
	}
	return cursorError("CursorExpired", "the cursor has expired: "+reason)
}
