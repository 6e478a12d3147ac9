package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/varodb/varo/kv/backup/backuptest"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sdk"
)

const (
	modelWriters = 3
	modelSlots   = 13
	// At this step, writer 0 commits more than a small server holds in memory.
	bulkStep, bulkRows = 5, 300
)

// history is when each of one writer's steps was sent, and known to be committed.
type history struct{ sent, acknowledged []time.Time }

// stepText is a writer's nth transaction. Its state follows from n alone.
func stepText(writer, n int) string {
	text := fmt.Sprintf("BEGIN; UPSERT head:%d SET n = %d; DELETE row:[%[1]d, %[3]d]; UPSERT row:[%[1]d, %[4]d] SET writer = %[1]d, n = %[2]d;",
		writer, n, n*5%modelSlots, n%modelSlots)
	if writer == 0 && n == bulkStep {
		text += fmt.Sprintf("FOR $i IN 0..%d { CREATE bulk SET pad = string::repeat('x', 40000) RETURN NONE };", bulkRows)
	}
	return text + "COMMIT"
}

func rowsAfter(steps int) (rows []int) {
	var slots [modelSlots]int
	for n := 1; n <= steps; n++ {
		slots[n*5%modelSlots] = 0
		slots[n%modelSlots] = n
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(slots[:])), func(n int) bool { return n == 0 })
}

// resume learns whether the step that a kill cut off was committed.
func (h *history) resume(t *testing.T, db *sdk.Client, writer int) {
	done, err := sdk.Query[int](t.Context(), db, fmt.Sprintf("head:%d.n ?? 0", writer), nil)
	if check(t, err); done < len(h.acknowledged) {
		t.Fatalf("writer %d has lost steps %d to %d", writer, done+1, len(h.acknowledged))
	}
	if h.sent = h.sent[:done]; done > len(h.acknowledged) {
		h.acknowledged = append(h.acknowledged, time.Now())
	}
}

func (h *history) step(ctx context.Context, db *sdk.Client, writer int) error {
	h.sent = append(h.sent, time.Now())
	_, err := sdk.Query[any](ctx, db, stepText(writer, len(h.sent)), nil)
	if err == nil {
		h.acknowledged = append(h.acknowledged, time.Now())
	}
	return err
}

func countBefore(times []time.Time, at time.Time) int {
	n, _ := slices.BinarySearchFunc(times, at, time.Time.Compare)
	return n
}

func TestRestoresEqualTheModel(t *testing.T) {
	forms := map[string]string{"mem": "mem://%s/hot"}
	if open.HasRocksDB {
		forms["rocksdb"] = "rocksdb://%s/hot"
		forms["tiered"] = "rocksdb://%s/hot?cold=%[1]s/cold&hot-size=16MiB&wal=%[1]s/wal"
	}
	for name, form := range forms {
		t.Run(name, func(t *testing.T) { runModel(t, form) })
	}
}

func runModel(t *testing.T, form string) {
	place, dir, random := backuptest.New(t), t.TempDir(), rand.New(rand.NewPCG(8, 8))
	pause := func() { time.Sleep(time.Duration(20+random.IntN(100)) * time.Millisecond) }
	t.Setenv("SURREAL_BACKUP", place.URL)
	var histories [modelWriters]history
	var began time.Time
	const kills = 4
	for round := 0; ; round++ {
		p := startProcess(t, dir, place.Env, "--unauthenticated", "--memory-limit=256MiB", "--backup", place.URL, "--restore-if-empty",
			"--backup-interval=10ms", "--backup-base-interval=100ms", fmt.Sprintf(form, dir))
		db, err := sdk.Connect(t.Context(), strings.TrimPrefix(p.endpoint, "--endpoint="), sdk.Options{Namespace: "main", Database: "main"})
		check(t, err)
		if round == 0 {
			_, err := sdk.Query[any](t.Context(), db, "DEFINE TABLE head; DEFINE TABLE bulk; DEFINE INDEX byStep ON row FIELDS writer, n", nil)
			check(t, err)
			began = time.Now()
			for i := range bulkStep * modelWriters {
				check(t, histories[i%modelWriters].step(t.Context(), db, i%modelWriters))
			}
		}
		for writer := range histories {
			histories[writer].resume(t, db, writer)
		}
		if strings.Contains(form, "cold=") {
			expectMetric(t, p.endpoint, "varo_cold_reads_total")
		}
		if round == kills {
			db.Close()
			p.stop()
			break
		}
		ctx, cancel := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		for writer := range histories {
			writers.Go(func() {
				for histories[writer].step(ctx, db, writer) == nil {
					time.Sleep(time.Millisecond)
				}
			})
		}
		pause()
		place.Interrupt()
		pause()
		killedInOutage := round%2 == 1
		if !killedInOutage {
			place.Resume()
			pause()
		}
		p.kill()
		cancel()
		writers.Wait()
		if db.Close(); killedInOutage {
			place.Resume()
		}
		if round == 1 && strings.Contains(form, "wal=") {
			check(t, os.RemoveAll(filepath.Join(dir, "hot")))
		}
	}

	// Moments fall among the writes, and not where the server was down.
	moments := []time.Time{time.Now()}
	for range 5 {
		sent := histories[random.IntN(modelWriters)].sent
		moments = append(moments, sent[random.IntN(len(sent))].Add(time.Duration(random.IntN(1000))*time.Microsecond))
	}
	slices.SortFunc(moments, time.Time.Compare)
	for i, at := range append([]time.Time{began}, moments...) {
		if i%2 == 1 {
			mustRun(t, "backup", "prune", "--retain", (time.Since(at) + 1500*time.Millisecond).String())
		}
		expectMoment(t, fmt.Sprintf(form, t.TempDir()), at, histories[:])
	}
	mustRun(t, "backup", "verify")
}

func expectMetric(t *testing.T, endpoint, name string) {
	t.Helper()
	reply, err := http.Get(strings.Replace(endpoint, "--endpoint=ws", "http", 1) + "/metrics")
	check(t, err)
	metrics, err := io.ReadAll(reply.Body)
	check(t, err)
	if check(t, reply.Body.Close()); !strings.Contains(string(metrics), "\n"+name+" ") {
		t.Errorf("%s is not among the metrics", name)
	}
}

func mustRun(t *testing.T, args ...string) string {
	t.Helper()
	out, err := run(t, "", args...)
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return out
}

func expectMoment(t *testing.T, store string, at time.Time, histories []history) {
	mustRun(t, "restore", "--time", at.Format(time.RFC3339Nano), store)
	mustRun(t, "check", store)
	out, err := run(t, fmt.Sprintf(`array::range(0, %d).map(|$w| {
		steps: type::record('head', $w).n ?? 0, bulk: count(SELECT id FROM bulk), rows: (SELECT VALUE n FROM row WHERE writer = $w).sort()
	})`, modelWriters), "sql", "--json", "--endpoint", store)
	check(t, err)
	var states []struct {
		Steps, Bulk int
		Rows        []int
	}
	if err := json.Unmarshal([]byte(out), &states); err != nil || len(states) != modelWriters {
		t.Fatalf("%s: %v", out, err)
	}
	for writer, got := range states {
		least, most := countBefore(histories[writer].acknowledged, at), countBefore(histories[writer].sent, at)
		if got.Steps < least || got.Steps > most || !slices.Equal(got.Rows, rowsAfter(got.Steps)) {
			t.Errorf("at %v writer %d has %+v, want the rows of a step from %d to %d", at, writer, got, least, most)
		}
	}
	if got := states[0]; got.Bulk != min(got.Steps/bulkStep, 1)*bulkRows {
		t.Errorf("at step %d there are %d bulk rows", got.Steps, got.Bulk)
	}
}

func TestEncryptedMemoryServerRestoresItself(t *testing.T) {
	place, dir := backuptest.New(t), t.TempDir()
	key := filepath.Join(dir, "key")
	check(t, os.WriteFile(key, []byte(strings.Repeat("0f", 32)+"\n"), 0o600))
	args := []string{"--unauthenticated", "--backup", place.URL, "--backup-key-file", key, "--restore-if-empty", "memory"}
	first := startProcess(t, dir, place.Env, args...)
	expectOutput(t, "[{ id: t:1 }]\n", "CREATE t:1", "sql", first.endpoint)
	expectMetric(t, first.endpoint, "varo_backup_lag_seconds")
	first.stop()

	second := startProcess(t, dir, place.Env, args...)
	expectOutput(t, "[{ id: t:1 }]\n", "SELECT * FROM t", "sql", second.endpoint)
	second.stop()
	if list := mustRun(t, "backup", "list", "--from", place.URL, "--backup-key-file", key); !strings.Contains(list, "of timeline 1") {
		t.Errorf("the list has no second timeline:\n%s", list)
	}
	expectError(t, "no key file", "", "backup", "verify", "--from", place.URL)
	expectError(t, "mem://DIR", "", "restore", "--from", place.URL, "--backup-key-file", key, "rocksdb://"+t.TempDir())
}

func TestRestoreExpiresLiveCursors(t *testing.T) {
	place, dir := backuptest.New(t), t.TempDir()
	var cursor string
	for _, store := range []string{"mem://first", "mem://first", "mem://restored"} {
		p := startProcess(t, dir, place.Env, "--unauthenticated", "--backup", place.URL, "--restore-if-empty", store)
		db, err := sdk.Connect(t.Context(), strings.TrimPrefix(p.endpoint, "--endpoint="), sdk.Options{Namespace: "main", Database: "main"})
		check(t, err)
		if cursor == "" {
			cursor = firstCursor(t, db)
		}
		_, err = sdk.Query[any](t.Context(), db, "LIVE SELECT * FROM fed SINCE $cursor", sdk.Vars{"cursor": cursor})
		if expired := err != nil && strings.Contains(err.Error(), "expired"); expired != (store == "mem://restored") || err != nil && !expired {
			t.Errorf("resuming on %s: %v", store, err)
		}
		db.Close()
		p.stop()
	}
}

func firstCursor(t *testing.T, db *sdk.Client) string {
	_, err := sdk.Query[any](t.Context(), db, "DEFINE TABLE fed CHANGEFEED 1h", nil)
	check(t, err)
	changes, err := sdk.Live[any](t.Context(), db, "LIVE SELECT * FROM fed SINCE NONE", nil)
	check(t, err)
	defer changes.Close()
	_, err = sdk.Query[any](t.Context(), db, "CREATE fed", nil)
	check(t, err)
	for {
		change, err := changes.Next(t.Context())
		if check(t, err); change.Cursor != "" {
			return change.Cursor
		}
	}
}

func TestBackupCommandsRefuseBadInput(t *testing.T) {
	archive := "file://" + t.TempDir()
	for args, part := range map[string]string{
		"start --bind 127.0.0.1:0 --restore-if-empty memory":              "needs --backup",
		"start --bind 127.0.0.1:0 --backup ftp://x memory":                "file://DIR",
		"start --bind 127.0.0.1:0 --backup @ --backup-interval 0s memory": "positive",
		"start --bind 127.0.0.1:0 --backup @ postgres:///x":               "its own tools",
		"restore mem://x":                           "--from",
		"restore --from @ memory":                   "keeps nothing",
		"restore --from @ --time yesterday mem://x": "RFC 3339",
		"backup prune --from @":                     "--retain",
		"backup prune --from @ --retain 7d":         "no backup",
		"backup list --from @/missing":              "out of reach",
		"backup lsit":                               "unknown command",
	} {
		expectError(t, part, "", strings.Fields(strings.ReplaceAll(args, "@", archive))...)
	}
}
