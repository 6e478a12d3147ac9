package commitlog

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFrameRoundTrip(t *testing.T) {
	op := rapid.Custom(func(t *rapid.T) Op {
		field := rapid.SliceOfN(rapid.Byte(), 0, 200)
		op := Op{Kind: Kind(rapid.ByteRange(1, 3).Draw(t, "kind")), Key: field.Draw(t, "key")}
		if op.Kind != Delete {
			op.Value = field.Draw(t, "value")
		}
		return op
	})
	property.Check(t, func(t *rapid.T) {
		want := Frame{rapid.Uint64().Draw(t, "seq"), rapid.Int64().Draw(t, "time"), rapid.SliceOfN(op, 1, 5).Draw(t, "ops")}
		data := want.Append(nil)
		var got Frame
		err := ReadFrames(bytes.NewReader(data), int64(len(data)), func(f Frame) error { got = f; return nil })
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func appendCommit(t *testing.T, l *Log, valueBytes int) {
	t.Helper()
	frame := Frame{Seq: l.written + 1, Ops: []Op{{Put, []byte("k"), make([]byte, valueBytes)}}}
	must(t, l.Append(frame.Append(nil), frame.Seq))
}

// reopen returns the log in dir and the number of commits it replays.
func reopen(opts Options, saved uint64) (l *Log, replayed int, err error) {
	l, err = Open(opts, saved, func(Frame) error { replayed++; return nil })
	return l, replayed, err
}

func TestEveryTornTailKeepsWholeCommits(t *testing.T) {
	opts := Options{Dir: t.TempDir()}
	l, _, err := reopen(opts, 0)
	must(t, err)
	appendCommit(t, l, 5)
	firstEnd := l.offset
	appendCommit(t, l, 5)
	must(t, l.Close())
	data, err := os.ReadFile(l.current.path)
	must(t, err)
	for cut := int64(segmentHeaderBytes); cut <= l.offset; cut++ {
		must(t, os.WriteFile(l.current.path, data[:cut], 0o600))
		replayed := new(Log)
		must(t, replayed.replaySegment(segment{path: l.current.path, first: 1, end: 3}, func(Frame) error { return nil }))
		want := uint64(min(cut/firstEnd, 1) + cut/l.offset)
		if replayed.written != want {
			t.Fatalf("cut at %d: replayed %d commits, want %d", cut, replayed.written, want)
		}
	}
}

func TestRecycledSegmentHidesItsOldCommits(t *testing.T) {
	opts := Options{Dir: t.TempDir(), Lazy: true}
	l, _, err := reopen(opts, 0)
	must(t, err)
	for len(l.sealed) < 3 {
		appendCommit(t, l, 1<<20)
		must(t, l.Prepare())
	}
	saved := l.written
	must(t, l.Release(saved))
	if len(l.spares) != 1 || l.SealedBytes() != 0 {
		t.Fatalf("after release there are %d spares and %d sealed bytes", len(l.spares), l.SealedBytes())
	}
	for len(l.spares) > 0 {
		appendCommit(t, l, 1<<20)
	}
	must(t, l.Close())

	again, replayed, err := reopen(opts, saved)
	must(t, err)
	must(t, again.Close())
	if want := int(l.written - saved); replayed != want {
		t.Fatalf("replayed %d commits, want %d", replayed, want)
	}
	if _, _, err := reopen(opts, 0); !errors.Is(err, kv.ErrCorrupt) {
		t.Fatalf("a log without its start opened with %v", err)
	}
}
