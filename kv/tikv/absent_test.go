//go:build !tikv

package tikv_test

import (
	"strings"
	"testing"

	"github.com/varodb/varo/kv/open"
)

func TestURLNamesTheTag(t *testing.T) {
	if _, err := open.Store("tikv://127.0.0.1:2379", open.Options{}); err == nil || !strings.Contains(err.Error(), "-tags tikv") {
		t.Fatalf("got %v", err)
	}
}
