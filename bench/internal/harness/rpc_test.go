package harness

import (
	"context"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

func TestSendSeesEveryFailure(t *testing.T) {
	statement := func(status string, result any) map[string]any {
		return map[string]any{"result": []any{map[string]any{"status": status, "result": result, "time": "1ms"}}}
	}
	for want, reply := range map[string]any{
		"":         statement("OK", []any{map[string]any{"bio": strings.Repeat("x", 1000)}}),
		"conflict": statement("ERR", "conflict"),
		"refused":  map[string]any{"error": map[string]any{"message": "refused"}},
	} {
		c := &rpcClient{}
		c.exchange = func(context.Context) error { return cbor.MarshalToBuffer(reply, &c.in) }
		if err := c.Send(t.Context(), SurrealQL("RETURN 1")); (err == nil) != (want == "") || err != nil && err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
