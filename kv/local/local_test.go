package local

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
)

func numbered(prefix string, n int) []byte { return fmt.Appendf(nil, "%s%06d", prefix, n) }

func TestFoldKeepsEveryKey(t *testing.T) {
	key := rapid.SliceOfN(rapid.ByteRange(0, 3), 1, 4)
	property.Check(t, func(t *rapid.T) {
		var set spanSet
		var added []Span
		for _, start := range rapid.SliceOfN(key, 1, 40).Draw(t, "starts") {
			span := Span{start, key.Draw(t, "end")}
			if span.empty() {
				span.End = successor(start)
			}
			set.add(span)
			added = append(added, span)
		}
		limit := rapid.IntRange(1, 40).Draw(t, "limit")
		folded := set.fold(limit)
		if len(folded) > limit {
			t.Fatalf("%d spans remain", len(folded))
		}
		for _, span := range added {
			if rest := folded.from(span.Start); !folded.contains(span.Start) || less(rest[0].End, span.End) {
				t.Fatalf("%v is not within %v", span, folded)
			}
		}
	})
}

func TestCoarseningStaysWithinTables(t *testing.T) {
	var set spanSet
	for i := range 3 * maxSpans {
		set.addKey(numbered([]string{"a", "c"}[i%2], i))
	}
	if len(set.spans) >= maxSpans || set.fold(2).contains([]byte("b")) {
		t.Fatalf("the set has %d spans, the first %q", len(set.spans), set.spans[0])
	}
}

func TestPointCacheKeepsHotKeysWithinBudget(t *testing.T) {
	var c cache
	c.init(300 << 10)
	read := func(key []byte) (hit bool) {
		value, hit := c.points.get(key, hashKey(key), 0)
		if !hit {
			c.fillPoint(key, hashKey(key), key, 0)
		} else if string(value) != string(key) {
			t.Fatalf("%s has the value %s", key, value)
		}
		return hit
	}
	misses := 0
	for i := range 20_000 {
		if !read(numbered("hot", i%100)) {
			misses++
		}
		read(numbered("cold", i))
		read(numbered("cold", i))
	}
	if misses > 200 || c.points.bytes.Load() > c.budgetBytes {
		t.Fatalf("hot keys missed %d times, and the cache holds %d bytes", misses, c.points.bytes.Load())
	}
}

func TestHugeScanLeavesTheCache(t *testing.T) {
	var c cache
	c.init(1 << 20)
	spanOf := func(prefix string, i int) Span { return Span{numbered(prefix, i), numbered(prefix, i+1)} }
	scan := func(prefix string, leaves int) (hits int) {
		allowance := c.leaves.shareBytes / 8
		for i := range leaves {
			if span := spanOf(prefix, i); c.leaves.get(span, false, 0) != nil {
				hits++
			} else {
				evicted, _ := c.fillLeaf(newLeaf(span, []kv.Entry{{Key: span.Start, Value: make([]byte, 4000)}}, 0), allowance)
				allowance -= evicted
			}
		}
		return hits
	}
	scan("hot", 100)
	scan("hot", 100)
	scan("cold", 5000)
	if hits := scan("hot", 100); hits < 100 || c.leaves.bytes.Load() > c.budgetBytes {
		t.Fatalf("%d hot leaves remain, and the cache holds %d bytes", hits, c.leaves.bytes.Load())
	}
}

func TestPatchSplitsAGrowingLeaf(t *testing.T) {
	var c cache
	c.init(16 << 20)
	all := Span{[]byte("k"), []byte("l")}
	c.fillLeaf(newLeaf(all, nil, 0), 0)
	c.leaves.get(all, false, 0)
	var batch Batch
	for i := range 5 * maxLeafEntries {
		batch.Entries = append(batch.Entries, kv.Entry{Key: numbered("k", i), Value: []byte{}})
	}
	c.advance(batch, 1)
	if c.leaves.get(all, false, 0) != nil {
		t.Fatal("an older base was given a patched leaf")
	}
	entries := 0
	for !all.empty() {
		l := c.leaves.get(all, false, 1)
		if l == nil || l.len() > 2*maxLeafEntries {
			t.Fatalf("the leaf at %q is missing or too large", all.Start)
		}
		entries, all.Start = entries+l.len(), l.span.End
	}
	if entries != len(batch.Entries) {
		t.Fatalf("the leaves hold %d entries", entries)
	}
}

func TestSkiplistTakesAscendingRuns(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var list skiplist
		runs := make([][]*node, 4)
		runOf := rapid.SliceOfN(rapid.IntRange(0, len(runs)-1), 1, 300).Draw(t, "runs")
		for i, run := range runOf {
			runs[run] = append(runs[run], &node{key: numbered("k", i)})
		}
		for _, run := range runs {
			list.insert(run...)
		}
		for level := range maxHeight {
			for n := list.head[level].Load(); n != nil; n = n.next[level].Load() {
				if next := n.next[level].Load(); next != nil && !less(n.key, next.key) {
					t.Fatalf("%s comes before %s on level %d", n.key, next.key, level)
				}
			}
		}
		for i := range runOf {
			if n := list.floor(numbered("k", i)); n == nil || string(n.key) != string(numbered("k", i)) {
				t.Fatalf("key %d is not found", i)
			}
		}
	})
}
