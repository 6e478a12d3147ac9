package server

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// relievePeriod is how often the watchdog looks. A request may keep its socket
// from being read for between one and two periods.
const relievePeriod = 5 * time.Millisecond

// watchdog lets a socket run a request on the goroutine that read it, which
// saves a hand-off and a timer for each. When one runs long, the watchdog starts
// another reader. It runs only while some socket is active.
type watchdog struct {
	running sync.WaitGroup

	mu      sync.Mutex // Guards watched, and each reader's seen.
	watched []*reader
}

// reader is what the watchdog knows of a socket.
type reader struct {
	// turn is odd while the reading goroutine runs a request. Whichever of it and
	// the watchdog makes turn even again decides who reads next.
	turn      atomic.Uint64
	isWatched atomic.Bool
	seen      uint64
	read      func()
}

// leave notes that r's goroutine stops reading to run a request.
func (w *watchdog) leave(r *reader) (turn uint64) {
	turn = r.turn.Add(1)
	if !r.isWatched.Load() {
		w.watch(r)
	}
	return turn
}

// resume reports whether the goroutine that left is still the reader.
func (r *reader) resume(turn uint64) bool { return r.turn.CompareAndSwap(turn, turn+1) }

func (w *watchdog) watch(r *reader) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.isWatched.Swap(true) {
		return
	}
	if w.watched = append(w.watched, r); len(w.watched) == 1 {
		w.running.Go(w.patrol)
	}
}

func (w *watchdog) patrol() {
	for active := true; active; {
		time.Sleep(relievePeriod)
		w.mu.Lock()
		w.watched = slices.DeleteFunc(w.watched, (*reader).check)
		active = len(w.watched) > 0
		w.mu.Unlock()
	}
}

// check relieves a reader that is stuck, and reports whether it has gone idle.
func (r *reader) check() (idle bool) {
	turn := r.turn.Load()
	if turn != r.seen {
		r.seen = turn
		return false
	}
	if turn%2 == 1 {
		if r.resume(turn) {
			go r.read()
		}
		return false
	}
	// A request that starts now either finds isWatched false, or is seen here.
	r.isWatched.Store(false)
	idle = r.turn.Load() == turn
	r.isWatched.Store(!idle)
	return idle
}
