package fault_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

func TestFrom(t *testing.T) {
	_, arithmetic := value.Add(value.Int(1), value.String("a"))
	for want, err := range map[string]error{
		"Internal -32000 NONE":                                                    errors.New("other"),
		"Validation -32000 NONE":                                                  arithmetic,
		"Thrown -32006 NONE":                                                      fault.Thrown("text"),
		"NotFound -32000 NONE":                                                    fault.NotFound("index", "i"),
		"Query -32009 { kind: 'TransactionConflict' }":                            fmt.Errorf("commit: %w", kv.ErrConflict),
		"Query -32004 { details: { duration: 1s }, kind: 'TimedOut' }":            fault.TimedOut(time.Second),
		"NotFound -32601 { details: { name: 'm' }, kind: 'Method' }":              fault.NotFound("method", "m"),
		"AlreadyExists -32000 { details: { id: 't:1' }, kind: 'Record' }":         fmt.Errorf("insert: %w", fault.AlreadyExists("record", "t:1")),
		"NotAllowed -32002 { details: { kind: 'InvalidAuth' }, kind: 'Auth' }":    fault.Auth("InvalidAuth", "no"),
		"NotAllowed -32000 { details: { kind: 'SessionExpired' }, kind: 'Auth' }": fault.Auth("SessionExpired", "no"),
	} {
		e := fault.From(err)
		if got := fmt.Sprint(e.Kind, " ", e.Code, " ", e.Details()); got != want || !errors.Is(e, err) {
			t.Errorf("%v is %s, want %s", err, got, want)
		}
	}
}
