//go:build rocksdb && linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/bench/internal/harness"
)

const sampleInterval = 110 * time.Millisecond // Out of step with the archive's interval.

// text is made of few words, so that it compresses as records do.
func text(random *rand.Rand, bytes int) string {
	var out []byte
	for len(out) < bytes {
		out = append(strconv.AppendUint(out, uint64(random.IntN(4096))*2654435761%1e9, 36), ' ')
	}
	return string(out)
}

func (o *options) sustained(ctx context.Context) error {
	fmt.Printf("\n%d clients create records for %v.\n\n", o.clients, o.duration)
	fmt.Println("| Backup | Writes a second | Lag p50 | Lag p99 | Peak resident MiB, by quarter | Peak virtual MiB |\n|---|---|---|---|---|---|")
	for _, archiveURL := range []string{"", o.newArchiveURL()} {
		varo, err := o.startVaro(ctx, archiveURL, o.baseInterval)
		if err != nil {
			return err
		}
		writes, samples, err := o.sustain(ctx, varo)
		if err := errors.Join(err, varo.Stop()); err != nil {
			return err
		}
		resident := samples["process_resident_memory_bytes"]
		var quarters []int
		for quarter := range slices.Chunk(resident, (len(resident)+3)/4) {
			quarters = append(quarters, int(slices.Max(quarter))>>20)
		}
		row := fmt.Sprintf("| None | %.0f | | |", float64(writes)/o.duration.Seconds())
		if lags := slices.Sorted(slices.Values(samples["varo_backup_lag_seconds"])); archiveURL != "" {
			scheme, _, _ := strings.Cut(archiveURL, ":")
			row = fmt.Sprintf("| %s | %.0f | %.2f s | %.2f s |", scheme, float64(writes)/o.duration.Seconds(), lags[len(lags)/2], lags[len(lags)*99/100])
		}
		fmt.Println(row, quarters, "|", int(slices.Max(samples["process_virtual_memory_bytes"]))>>20, "|")
	}
	return nil
}

func (o *options) sustain(ctx context.Context, varo *harness.Varo) (int64, map[string][]float64, error) {
	var writes atomic.Int64
	end, samples := time.Now().Add(o.duration), make(map[string][]float64)
	group, ctx := errgroup.WithContext(ctx)
	for i := range o.clients {
		group.Go(func() error {
			client, err := varo.Connect(ctx, harness.AsRoot)
			if err != nil {
				return err
			}
			defer client.Close()
			for random := rand.New(rand.NewPCG(uint64(i), 0)); err == nil && time.Now().Before(end); {
				err = client.Send(ctx, harness.SurrealQL("CREATE note:%d SET body = $body RETURN NONE", writes.Add(1)).With(map[string]any{"body": text(random, 300)}))
			}
			return err
		})
	}
	group.Go(func() error {
		for {
			metrics, err := readMetrics(varo)
			for _, name := range []string{"varo_backup_lag_seconds", "process_resident_memory_bytes", "process_virtual_memory_bytes"} {
				samples[name] = append(samples[name], metrics[name])
			}
			if time.Sleep(sampleInterval); err != nil || ctx.Err() != nil || time.Now().After(end) {
				return err
			}
		}
	})
	err := group.Wait()
	return writes.Load(), samples, err
}

func readMetrics(varo *harness.Varo) (map[string]float64, error) {
	reply, err := http.Get("http://" + varo.Address() + "/metrics")
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(reply.Body)
	metrics := make(map[string]float64)
	for line := range strings.Lines(string(body)) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			metrics[name] = value
		}
	}
	return metrics, errors.Join(err, reply.Body.Close())
}
