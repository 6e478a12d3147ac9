//go:build rocksdb && linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/varodb/varo/bench/internal/harness"
	"github.com/varodb/varo/kv/backup"
)

// restore compares a restore with an import of the same rows, and shows how
// much a base uploads after some of them change.
func (o *options) restore(ctx context.Context) (err error) {
	path := filepath.Join(o.Dir, "rows.surql")
	rows, err := writeRows(path, o.dataMB*1e6)
	if err != nil {
		return err
	}
	plain, err := o.startVaro(ctx, "", 0)
	if err != nil {
		return err
	}
	syscall.Sync() // Neither timing pays for what was written before it.
	began := time.Now()
	err = importFile(ctx, plain, path)
	imported := time.Since(began)
	if err := errors.Join(err, plain.Stop()); err != nil {
		return err
	}

	archiveURL := o.newArchiveURL()
	varo, err := o.startVaro(ctx, archiveURL, 2*time.Second)
	if err != nil {
		return err
	}
	fmt.Printf("\n%d MB of text holds %d rows.\n\n| Rows changed | Size of the base | New files uploaded |\n|---|---|---|\n", o.dataMB, rows)
	if err := errors.Join(changeAndWatch(ctx, varo, archiveURL, path, rows), varo.Stop()); err != nil {
		return err
	}
	syscall.Sync()
	began = time.Now()
	if out, err := exec.CommandContext(ctx, o.Varo, "restore", "--from", archiveURL, "rocksdb://"+o.Dir+"/restored").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	restored := time.Since(began)
	if err := o.checkRowCount(ctx, "rocksdb://"+o.Dir+"/restored", varo.Namespace(), rows); err != nil {
		return err
	}
	fmt.Printf("\nThe import took %.2f s, and the restore %.2f s: %.1fx.\n", imported.Seconds(), restored.Seconds(), imported.Seconds()/restored.Seconds())
	return nil
}

func (o *options) checkRowCount(ctx context.Context, storeURL, namespace string, rows int) error {
	count := exec.CommandContext(ctx, o.Varo, "sql", "--json", "--endpoint", storeURL, "--namespace", namespace, "--database", harness.Database)
	count.Stdin = strings.NewReader("(SELECT count() FROM note GROUP ALL)[0].count")
	if out, err := count.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != strconv.Itoa(rows) {
		return errors.Join(fmt.Errorf("the restored store should have %d rows: %s", rows, out), err)
	}
	return nil
}

func changeAndWatch(ctx context.Context, varo *harness.Varo, archiveURL, path string, rows int) error {
	archive, err := backup.OpenArchive(archiveURL, "")
	if err != nil {
		return err
	}
	client, err := varo.Connect(ctx, harness.AsRoot)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := importFile(ctx, varo, path); err != nil {
		return err
	}
	seen := 0
	for _, percent := range []int{0, 1, 2, 4} {
		// The last, tiny write asks for a base once the compactions are done.
		err := client.Send(ctx, harness.SurrealQL("UPDATE note:0..%d SET edits += 1 RETURN NONE", rows*percent/100))
		harness.AwaitIdle(ctx, varo.PID())
		if err := errors.Join(err, client.Send(ctx, harness.SurrealQL("UPSERT note:0 SET round = %d", percent))); err != nil {
			return err
		}
		metrics, err := readMetrics(varo)
		if err != nil {
			return err
		}
		bases, err := awaitBase(ctx, archive, uint64(metrics["varo_commits_total"]))
		if err != nil {
			return err
		}
		var uploaded int64
		for _, base := range bases[seen:] {
			uploaded += base.NewBytes
		}
		if seen = len(bases); percent > 0 {
			fmt.Printf("| %d%% | %.1f MB | %.1f MB |\n", percent, float64(bases[seen-1].Bytes)/1e6, float64(uploaded)/1e6)
		}
	}
	return nil
}

// awaitBase returns the first timeline's bases once one has the given commit.
func awaitBase(ctx context.Context, archive *backup.Archive, seq uint64) (bases []backup.Base, err error) {
	err = await(ctx, func() (bool, error) {
		timelines, err := archive.List(ctx)
		if err != nil {
			return false, err
		}
		bases = timelines[0].Bases
		return len(bases) > 0 && bases[len(bases)-1].Seq >= seq, nil
	})
	return bases, err
}

func writeRows(path string, bytes int) (rows int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	for statement := []byte("OPTION IMPORT;\n"); bytes > 0; statement = statement[:0] {
		statement = append(statement, "INSERT INTO note ["...)
		for range 1000 {
			statement = fmt.Appendf(statement, "{ id: %d, author: user:%d, likes: %d, tags: ['%s', '%s'], body: '%s' },",
				rows, random.IntN(1e5), random.IntN(1e3), text(random, 1), text(random, 1), text(random, 300))
			rows++
		}
		written, _ := out.Write(append(statement, "];\n"...)) // Flush reports an error.
		if bytes -= written; written == 0 {
			break
		}
	}
	return rows, errors.Join(out.Flush(), file.Close())
}

func importFile(ctx context.Context, varo *harness.Varo, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(varo.Post(ctx, "/import", io.NopCloser(file), func(reply io.Reader) error {
		var failures []struct{ Result any }
		if err := cbor.NewDecoder(reply).Decode(&failures); err != nil || len(failures) == 0 {
			return err
		}
		return fmt.Errorf("%v", failures[0].Result)
	}), file.Close())
}
