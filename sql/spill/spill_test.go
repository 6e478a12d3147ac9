package spill

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql/value"
)

func workspace(dir string, shareBytes int64) *Workspace {
	space := &Space{Pool: budget.NewPool("tests", 64<<20), ShareBytes: shareBytes, Dir: dir}
	return new(space.Workspace(func() error { return nil }))
}

func byFirst(a, b []value.Value) int { return value.Compare(a[0], b[0]) }

func TestSorterEqualsAStableSort(t *testing.T) {
	dir := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		w := workspace(dir, rapid.SampledFrom([]int64{1, 500, 4000, 1 << 20}).Draw(t, "share"))
		keep := rapid.SampledFrom([]int{0, 1, 5, 40}).Draw(t, "keep")
		sorter := w.Sorter(2, keep, &Order{Compare: byFirst})
		var want, got [][]value.Value
		for i := range rapid.IntRange(0, 200).Draw(t, "count") {
			tuple := []value.Value{value.String(rapid.StringMatching("[a-e]{0,2}").Draw(t, "key")), value.Int(int64(i))}
			w.ReadBytes += rapid.SampledFrom([]int64{0, 0, 1 << 20}).Draw(t, "read")
			if want = append(want, tuple); sorter.Add(tuple) != nil {
				t.Fatal("a tuple was refused")
			}
		}
		err := sorter.Drain(func(tuple []value.Value) (bool, error) {
			got = append(got, slices.Clone(tuple))
			return len(got) != keep, nil
		})
		if slices.SortStableFunc(want, byFirst); keep > 0 {
			want = want[:min(keep, len(want))]
		}
		if err != nil || !slices.EqualFunc(got, want, func(a, b []value.Value) bool { return slices.EqualFunc(a, b, value.Identical) }) {
			t.Fatalf("got %v, %v\nwant %v", got, err, want)
		}
		if len(w.claims) > 0 || w.space.Pool.Used() > 0 {
			t.Fatalf("%d claims and %d bytes are left", len(w.claims), w.space.Pool.Used())
		}
	})
}

func TestRadixSortEqualsAStableSort(t *testing.T) {
	order := &Order{byFirst, func(dst []byte, tuple []value.Value) []byte { return append(append(dst, tuple[0].Str()...), 1) }}
	property.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		prefixes := rapid.SliceOfN(rapid.StringMatching("[ab]{0,3}(c{70})?[ab]{0,12}"), 1, 4).Draw(t, "prefixes")
		sorter, digits := workspace("", 1<<20).Sorter(2, 0, order), rapid.IntRange(0, 12).Draw(t, "bits")
		var want, got []value.Value
		for i := range rapid.IntRange(0, 1000).Draw(t, "count") {
			key := value.String(prefixes[random.IntN(len(prefixes))] + strconv.Itoa(random.IntN(1<<digits)))
			if want = append(want, value.Array([]value.Value{key, value.Int(int64(i))})); sorter.Add(want[i].Items()) != nil {
				t.Fatal("a tuple was refused")
			}
		}
		err := sorter.Drain(func(tuple []value.Value) (bool, error) {
			got = append(got, value.Array(slices.Clone(tuple)))
			return true, nil
		})
		if slices.SortFunc(want, value.Compare); err != nil || !slices.EqualFunc(got, want, value.Identical) {
			t.Fatalf("got %v, %v\nwant %v", got, err, want)
		}
	})
}

func TestLongSortStops(t *testing.T) {
	const count = 100_000
	w, random, comparisons := workspace(t.TempDir(), 16<<20), rand.New(rand.NewPCG(1, 2)), 0
	sorter := w.Sorter(1, 0, &Order{Compare: func(a, b []value.Value) int { comparisons++; return byFirst(a, b) }})
	for range count {
		if err := sorter.AddOwned(value.Int(random.Int64())); err != nil {
			t.Fatal(err)
		}
	}
	w.interrupted = func() error { return context.Canceled }
	if err := sorter.Drain(nil); !errors.Is(err, context.Canceled) || comparisons > comparisonsPerCheck {
		t.Errorf("%v, after %d comparisons", err, comparisons)
	}
}

func TestSparseRowsLetGoOfTheirBlocks(t *testing.T) {
	w := workspace(t.TempDir(), 1<<20)
	list, block := w.List(true), strings.Repeat("x", 128<<10)
	for range 100 {
		if w.ReadBytes += int64(len(block)); list.Add(value.String(block[:10])) != nil {
			t.Fatal("a row was refused")
		}
	}
	pinning := 0
	for _, row := range list.Values() {
		if unsafe.StringData(row.Str()) == unsafe.StringData(block) {
			pinning++
		}
	}
	if list.Spilled() || pinning*len(block) > 1<<20+len(block) {
		t.Errorf("%d rows pin a block; spilled: %v", pinning, list.Spilled())
	}
}

func fill(list *List) error {
	return errors.Join(list.Add(value.String("one")), list.Add(value.String("two")), list.Finish())
}

func TestDamagedFileGivesAnError(t *testing.T) {
	list := workspace(t.TempDir(), 1).List(true)
	if err := fill(&list); err != nil {
		t.Fatal(err)
	}
	defer list.Claim().Close()
	if _, err := list.Claim().file.WriteAt([]byte("0"), blockHeadBytes+itemHeadBytes+1); err != nil {
		t.Fatal(err)
	}
	if err := list.Batches(1, nil); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestUnusableDirectoryGivesAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	w := workspace(path, 1)
	list := w.List(true)
	err := errors.Join(list.Add(value.String("one")), list.Add(value.String("two")))
	if err == nil || !strings.Contains(err.Error(), "scratch file failed") || strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
	if w.Restore(Checkpoint{}); w.space.Pool.Used() > 0 {
		t.Errorf("%d bytes are left", w.space.Pool.Used())
	}
}
