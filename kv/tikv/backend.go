//go:build tikv

package tikv

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/oracle"
	client "github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/txnkv/transaction"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/shared"
)

// allStores begins every key of every Varo store in a cluster.
const allStores = "varo/"

// The kinds of key.
const (
	headKind      = 'h'
	floorKind     = 'f'
	clearsKind    = 'c'
	logKind       = 'l'
	newestKind    = 'd'
	olderKind     = 'o'
	garbageKind   = 'g'
	notesKind     = 'n'
	pieceKind     = 'p'
	collectedKind = 't'
)

type backend struct {
	cluster   *client.KVStore
	prefix    []byte
	stop      context.CancelFunc
	collector sync.WaitGroup
}

// join takes over cluster, and closes it if it fails.
func join(cluster *client.KVStore, s settings, log *slog.Logger) (shared.Backend, error) {
	ctx, stop := context.WithCancel(context.Background())
	b := &backend{cluster: cluster, prefix: []byte(allStores + s.name + "/"), stop: stop}
	if err := b.transact(ctx, (*txn).prepare); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	if s.gc != gcNever {
		b.collector.Go(func() { b.keepCollecting(ctx, s.gc, log) })
	}
	return b, nil
}

func (b *backend) Close() error {
	b.stop()
	b.collector.Wait()
	return b.cluster.Close()
}

func (b *backend) key(kind byte, parts ...[]byte) []byte {
	return slices.Concat(append([][]byte{b.prefix, {kind}}, parts...)...)
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// transact commits what work writes, and runs it again if another's write came first.
func (b *backend) transact(ctx context.Context, work func(*txn) error) error {
	const longestPause = 50 * time.Millisecond
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		// The client sleeps 50 ms or more on another's lock, which is usually gone sooner.
		// Only waiting for it ends one whose owner has died.
		onLock := transaction.NoResolvePolicy
		if pause == longestPause {
			onLock = transaction.TryResolvePolicy
		}
		err := b.attempt(ctx, onLock, work)
		if _, retryable := errors.AsType[*tikverr.ErrRetryable](err); !retryable && !tikverr.IsErrWriteConflict(err) {
			return classify(err)
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return classify(err)
		}
	}
}

func (b *backend) attempt(ctx context.Context, onLock transaction.PrewriteEncounterLockPolicy, work func(*txn) error) error {
	start, err := b.now(ctx)
	if err != nil {
		return err
	}
	begun, err := b.cluster.Begin(client.WithStartTS(start))
	if err != nil {
		return err
	}
	begun.SetPrewriteEncounterLockPolicy(onLock)
	t := &txn{backend: b, ctx: ctx, tikv: begun}
	if err := errors.Join(work(t), t.failure); err != nil || begun.IsReadOnly() {
		_ = begun.Rollback() // Nothing has been sent.
		return err
	}
	return begun.Commit(ctx)
}

// now asks PD for a timestamp. Unlike Begin, it gives up when ctx ends.
func (b *backend) now(ctx context.Context) (uint64, error) {
	const maxBackoffMillis = 15_000
	return b.cluster.GetTimestampWithRetry(client.NewBackoffer(ctx, maxBackoffMillis), oracle.GlobalTxnScope)
}

var errFormat = errors.New("the store has another format")

// classify takes all of the client's errors to be passing, since no key or value
// comes near TiKV's limits. That includes a commit whose result is undetermined:
// the repeated call finds the head moved, or rolls the first one back.
func classify(err error) error {
	if err == nil || errors.Is(err, kv.ErrCorrupt) || errors.Is(err, errFormat) {
		return err
	}
	return fmt.Errorf("%w: %w", kv.ErrUnavailable, err)
}
