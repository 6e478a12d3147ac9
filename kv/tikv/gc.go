//go:build tikv

package tikv

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"strconv"
	"time"

	"github.com/tikv/client-go/v2/oracle"
	client "github.com/tikv/client-go/v2/tikv"

	"github.com/varodb/varo/kv"
)

// gcPolicy says when Varo moves the safe point, below which TiKV drops the versions
// of its own that a write has replaced. There is one for the whole cluster.
type gcPolicy string

const (
	// gcIfAlone leaves a cluster that has others' keys, as they may need older versions.
	gcIfAlone gcPolicy = "auto"
	gcAlways  gcPolicy = "on"
	gcNever   gcPolicy = "off"
)

const (
	// gcLifetime is TiDB's default, and far longer than a call of the backend may take.
	gcLifetime = 10 * time.Minute
	gcInterval = 10 * time.Minute
	// gcService is the name under which PD expects whoever collects. It must never expire.
	gcService = "gc_worker"
)

var errNotAlone = errors.New("the cluster has keys that are not Varo's: set gc=off if their owner collects old versions, or gc=on if Varo may")

func (b *backend) keepCollecting(ctx context.Context, policy gcPolicy, log *slog.Logger) {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		now, err := b.now(ctx)
		if err == nil {
			err = b.collect(ctx, policy, oracle.GetTimeFromTS(now))
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("TiKV's old versions were not collected", "error", err)
		}
	}
}

// collect moves the safe point, unless another node has lately. now is PD's time.
func (b *backend) collect(ctx context.Context, policy gcPolicy, now time.Time) error {
	var due, alone bool
	err := b.transact(ctx, func(t *txn) error {
		var last time.Time
		t.load(t.get(t.key(collectedKind))[0], &last)
		if due = now.Sub(last) >= gcInterval; due {
			t.save(t.key(collectedKind), nil, now)
			alone = policy == gcAlways || t.alone()
		}
		return nil
	})
	if err != nil || !due {
		return err
	} else if !alone {
		return errNotAlone
	}
	// Backups and change feeds hold the safe point back through PD.
	goal := oracle.GoTimeToTS(now.Add(-gcLifetime))
	held, err := b.cluster.GetPDClient().UpdateServiceGCSafePoint(ctx, gcService, math.MaxInt64, goal)
	if err != nil {
		return err
	}
	goal = min(goal, held)
	// Clients read this to refuse a snapshot that may have been collected.
	if err := b.cluster.GetSafePointKV().Put(client.GcSavedSafePoint, strconv.FormatUint(goal, 10)); err != nil {
		return err
	}
	_, err = b.cluster.GC(ctx, goal)
	return err
}

func (t *txn) alone() bool {
	ours := kv.Prefix([]byte(allStores))
	return len(t.scan(kv.Range{End: ours.Start}, 1))+len(t.scan(kv.Range{Start: ours.End}, 1)) == 0
}
