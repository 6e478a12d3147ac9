package topk

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
)

func TestHeapKeepsWhatASortPutsFirst(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		items, k := rapid.SliceOf(rapid.IntRange(0, 20)).Draw(t, "items"), rapid.IntRange(0, 10).Draw(t, "k")
		h := New(k, cmp.Compare[int])
		for _, item := range items {
			h.Offer(item)
		}
		slices.Sort(items)
		if got, want := h.Sorted(), items[:min(k, len(items))]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
