package backlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
)

// maxBehind is the weight of backlog at which writers wait for the keeper, so
// that searches stay fast however fast records arrive.
const maxBehind = 32 * MinStep

// Keeper folds the backlogs of one store's indexes in the background.
type Keeper struct {
	store  kv.Store
	log    *slog.Logger
	ctx    context.Context
	cancel context.CancelFunc
	runs   sync.WaitGroup

	mu      sync.Mutex // Guards indexes, their content, and the start of runs.
	indexes map[keys.Space]*progress
	stepped *sync.Cond
}

// progress estimates a backlog from what this node wrote and saw.
type progress struct {
	behind  int
	running bool
	again   bool // Entries arrived since the run took its last snapshot.
}

// NewKeeper returns a keeper, which must be closed before its store.
func NewKeeper(store kv.Store, log *slog.Logger) *Keeper {
	k := &Keeper{store: store, log: log, indexes: map[keys.Space]*progress{}}
	k.stepped = sync.NewCond(&k.mu)
	k.ctx, k.cancel = context.WithCancel(context.Background())
	return k
}

// Close waits for the steps under way. What is left stays in the backlogs.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.cancel()
	k.mu.Unlock()
	k.runs.Wait()
}

// Wrote tells the keeper that entries of the given weight have been committed.
// It waits while the keeper is far behind.
func (k *Keeper) Wrote(space keys.Space, index Folder, weight int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	p := k.progress(space)
	p.behind += weight
	k.start(p, index)
	for p.running && p.behind > maxBehind {
		k.stepped.Wait()
	}
}

// Saw tells the keeper that a search met a backlog of the given weight, which
// a restart or another node may have left. It does not wait.
func (k *Keeper) Saw(space keys.Space, index Folder, weight int) {
	if weight < MinStep {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if p := k.progress(space); !p.running {
		p.behind = max(p.behind, MinStep)
		k.start(p, index)
	}
}

func (k *Keeper) progress(space keys.Space) *progress {
	p := k.indexes[space]
	if p == nil {
		p = &progress{}
		k.indexes[space] = p
	}
	return p
}

func (k *Keeper) start(p *progress, index Folder) {
	p.again = true
	if !p.running && p.behind >= MinStep && k.ctx.Err() == nil {
		p.running = true
		k.runs.Go(func() { k.run(p, index) })
	}
}

func (k *Keeper) run(p *progress, index Folder) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for p.running {
		p.again = false
		seen := p.behind
		k.mu.Unlock()
		step, err := k.step(index)
		if err != nil && !errors.Is(err, errStale) && k.ctx.Err() == nil {
			k.log.Error("fold the backlog of a search index", "error", err)
		}
		k.mu.Lock()
		switch {
		case k.ctx.Err() != nil || err != nil:
			p.behind, p.running = 0, false
		case step != nil:
			p.behind = max(0, p.behind-step.weight)
		default: // What was counted before the snapshot is too little for a step.
			p.behind += min(seen, MinStep/2) - seen
			p.running = p.again && p.behind >= MinStep
		}
		k.stepped.Broadcast()
	}
}

// step prepares and commits one step, and returns nil if none is due.
func (k *Keeper) step(index Folder) (step *Step, err error) {
	defer Recover(&err)
	if step, err = k.prepare(index); step == nil || err != nil {
		return nil, err
	}
	return step, k.store.Update(k.ctx, step.apply)
}

// Recover, deferred in a goroutine that works on a step, turns a panic into an
// error: damaged bytes must not end the process.
func Recover(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
	}
}

func (k *Keeper) prepare(index Folder) (*Step, error) {
	snapshot, err := k.store.Snapshot()
	if err != nil {
		return nil, err
	}
	defer snapshot.Cancel()
	return index.Prepare(snapshot)
}
