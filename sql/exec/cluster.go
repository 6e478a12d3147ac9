package exec

import (
	"context"
	"sync"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
)

const (
	// eventInterval is how soon the leading node sees an event that another has queued.
	eventInterval = 100 * time.Millisecond
	// stallInterval is how long a build stands still before the leading node takes it over.
	stallInterval = 2 * time.Second
)

// shareUpkeep starts the background work, which runs while this node holds the lease.
func (e *Engine) shareUpkeep() {
	leased := func(work func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			if !e.cluster.Leads() {
				return nil
			}
			return work(ctx)
		}
	}
	e.repeat(leased(e.runQueuedEvents), eventInterval, e.eventsQueued)
	e.repeat(leased(e.trimFeeds), upkeepInterval, nil)
	e.repeat(leased((&buildAdopter{engine: e}).adoptStalled), stallInterval, nil)
}

// buildAdopter finishes the builds whose nodes have died. To take over one that
// is merely slow is harmless, since each step goes on from the stored progress.
type buildAdopter struct {
	engine  *Engine
	rows    map[keys.Space]int64 // How far each build was at the last look.
	adopted sync.Map             // The spaces whose builds run here.
}

func (a *buildAdopter) adoptStalled(ctx context.Context) error {
	before := a.rows
	a.rows = map[keys.Space]int64{}
	return a.engine.eachBuild(ctx, func(t *Tx, build indexBuild) error {
		progress, err := readProgress(t.txn, build.space)
		if err != nil {
			return err
		}
		a.rows[build.space] = progress.rows
		if rows, seen := before[build.space]; !seen || rows != progress.rows {
			return nil
		}
		if _, running := a.adopted.LoadOrStore(build.space, true); !running {
			a.engine.background(func(ctx context.Context) error {
				defer a.adopted.Delete(build.space)
				return a.engine.finishBuild(ctx, build)
			})
		}
		return nil
	})
}

func (e schemaEnv) Nodes() []kv.Node {
	if cluster, ok := e.engine.store.(kv.Cluster); ok {
		return cluster.Nodes()
	}
	return nil
}
