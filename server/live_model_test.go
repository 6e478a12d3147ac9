package server_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/varodb/varo/live"
	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql/value"
)

// The model test makes the same writes to the tables fed, which has a change
// feed, and bare. Each transaction draws a tick from one counter, so the test
// knows the commit order, and from that what each subscriber must hear.
const (
	modelKeys, modelRooms         = 24, 3
	modelWriters, modelTxnsEach   = 4, 250
	modelRestarts, modelListeners = 3, 12
	// The last transaction writes one row in each room, from this key on.
	closingKey = 1000
)

// write sets a row's room, or deletes the row if room is negative.
type write struct{ key, room int }

// modelRow is a row as the test tracks it. The zero value is no row.
type modelRow struct{ tick, room int }

// heard is a notification.
type heard struct {
	action string
	key    int
	row    modelRow
}

type world struct {
	*testing.T
	path string
	// up is held to restart the server, and shared by what must not be cut short.
	up   sync.RWMutex
	site *site

	mu        sync.Mutex
	committed map[int][]write // By tick.
	written   atomic.Bool
}

func (w *world) start() {
	w.site = serveStore(w.T, w.path, server.Options{Limits: server.Limits{BacklogBytes: 48 << 10}})
}

func TestLiveQueriesMatchTheModel(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runModel(t, seed) })
	}
}

func runModel(t *testing.T, seed uint64) {
	w := &world{T: t, path: "mem://" + t.TempDir(), committed: map[int][]write{}}
	w.start()
	setup := w.site.root()
	setup.query("DEFINE TABLE fed CHANGEFEED 1h; DEFINE TABLE bare; DEFINE INDEX room ON fed FIELDS room; CREATE clock:1 SET tick = 0")
	setup.query("LIVE SELECT * FROM fed SINCE NONE")
	beginning := setup.receive().Get("result").Get("cursor")
	check(t, setup.Close())

	var writers, readers sync.WaitGroup
	followers := make([]*follower, modelListeners)
	for i := range followers {
		f := &follower{world: w, random: rand.New(rand.NewPCG(seed, uint64(i))), table: "fed", room: i%(modelRooms+1) - 1}
		switch followers[i] = f; i / (modelRooms + 1) {
		case 0:
			f.cursor = beginning
		case 1:
			f.mirror = true
		default:
			f.mirror, f.table = true, "bare"
		}
		readers.Go(f.follow)
	}
	var visits []visit
	readers.Go(func() { visits = w.keepVisiting(rand.New(rand.NewPCG(seed, 100))) })
	for i := range uint64(modelWriters) {
		writers.Go(func() { w.keepWriting(rand.New(rand.NewPCG(seed, 200+i)), i == 0) })
	}
	writers.Wait()
	w.written.Store(true)
	var closing []write
	for room := range modelRooms {
		closing = append(closing, write{closingKey + room, room})
	}
	final := w.site.root()
	w.commit(final, closing, "COMMIT")
	readers.Wait()

	for _, f := range followers {
		f.verify(final)
	}
	all := w.expected(-1, false)
	for _, v := range visits {
		from := slices.IndexFunc(all, func(e ticked) bool { return e.tick > v.joined })
		to := slices.IndexFunc(all, func(e ticked) bool { return e.tick > v.left })
		if !holdsRun(all, v.heard, from, to) {
			t.Errorf("a visitor from tick %d to %d heard %v", v.joined, v.left, v.heard)
		}
	}
}

func (w *world) keepWriting(random *rand.Rand, restarts bool) {
	var p *peer
	var at *site
	for n := range modelTxnsEach {
		if restarts && n > 0 && n%(modelTxnsEach/(modelRestarts+1)+1) == 0 {
			func() {
				w.up.Lock()
				defer w.up.Unlock()
				w.site.stop()
				w.start()
			}()
		}
		writes := make([]write, 1+random.IntN([]int{2, 6, 40}[random.IntN(3)]))
		for i := range writes {
			writes[i] = write{random.IntN(modelKeys), random.IntN(modelRooms+1) - 1}
		}
		func() {
			w.up.RLock()
			defer w.up.RUnlock()
			if at != w.site {
				at, p = w.site, w.site.root()
			}
			w.commit(p, writes, []string{"COMMIT", "COMMIT", "COMMIT", "CANCEL", "THROW 'no'; COMMIT"}[random.IntN(5)])
		}()
	}
}

func (w *world) commit(p *peer, writes []write, ending string) {
	text := "BEGIN; UPDATE ONLY clock:1 SET tick += 1 RETURN VALUE tick; LET $tick = clock:1.tick;"
	for _, table := range []string{"fed", "bare"} {
		for _, op := range writes {
			if op.room < 0 {
				text += fmt.Sprintf("DELETE %s:%d;", table, op.key)
			} else {
				text += fmt.Sprintf("UPSERT %s:%d SET tick = $tick, room = %d, padding = string::repeat('x', 200) RETURN NONE;", table, op.key, op.room)
			}
		}
	}
	tick := p.call("query", value.String(text+ending).String()).Items()[1]
	if ok := tick.Get("status").Str() == "OK"; ok != (ending == "COMMIT") {
		w.Errorf("%s gave %s", ending, tick)
	} else if ok {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.committed[int(tick.Get("result").Int())] = writes
	}
}

// ticked is a notification and the tick of its commit.
type ticked struct {
	heard
	tick int
}

// expected returns all that a subscriber to a room, or to all, hears from the start.
func (w *world) expected(room int, mirror bool) (events []ticked) {
	matches := func(row modelRow) bool { return row != modelRow{} && (room < 0 || row.room == room) }
	rows := map[int]modelRow{}
	for _, tick := range slices.Sorted(maps.Keys(w.committed)) {
		old := maps.Clone(rows)
		var order []int
		for _, op := range w.committed[tick] {
			next := modelRow{}
			if op.room >= 0 {
				next = modelRow{tick, op.room}
			}
			if next != rows[op.key] && !slices.Contains(order, op.key) {
				order = append(order, op.key)
			}
			rows[op.key] = next
		}
		for _, key := range order {
			before, after := old[key], rows[key]
			switch {
			case matches(after) && (before == modelRow{} || mirror && !matches(before)):
				events = append(events, ticked{heard{live.Create, key, after}, tick})
			case matches(after):
				events = append(events, ticked{heard{live.Update, key, after}, tick})
			case matches(before) && (mirror || after == modelRow{}):
				events = append(events, ticked{heard{live.Delete, key, before}, tick})
			}
		}
	}
	return events
}

// holdsRun reports whether got is an unbroken run of all that covers all[from:to].
func holdsRun(all []ticked, got []heard, from, to int) bool {
	if len(got) == 0 {
		return from >= to
	}
	at := slices.IndexFunc(all, func(e ticked) bool { return e.heard == got[0] })
	return at >= 0 && at+len(got) <= len(all) && (from >= to || at <= from && at+len(got) >= to) &&
		slices.EqualFunc(all[at:at+len(got)], got, func(a ticked, b heard) bool { return a.heard == b })
}

func rowOf(v value.Value) modelRow {
	return modelRow{int(v.Get("tick").Int()), int(v.Get("room").Int())}
}

func heardOf(n value.Value) heard {
	return heard{n.Get("action").Str(), int(n.Get("record").Record().Key.Int()), rowOf(n.Get("result"))}
}

// visit is a plain subscription that lasted at least from one tick to another.
type visit struct {
	joined, left int
	heard        []heard
}

func (w *world) keepVisiting(random *rand.Rand) (visits []visit) {
	for !w.written.Load() {
		visits = append(visits, w.visit(time.Duration(random.IntN(20))*time.Millisecond))
	}
	return visits
}

func (w *world) visit(stay time.Duration) (v visit) {
	w.up.RLock()
	defer w.up.RUnlock()
	p, clock := w.site.root(), w.site.root()
	defer func() { _, _ = p.Close(), clock.Close() }()
	id := p.query("LIVE SELECT * FROM bare")
	v.joined = int(clock.query("RETURN clock:1.tick").Int())
	time.Sleep(stay)
	v.left = int(clock.query("RETURN clock:1.tick").Int())
	p.send("kill", "query", "'KILL $id', {id: "+id.String()+"}")
	for {
		switch n := p.receive().Get("result"); {
		case n.Kind() != value.KindObject:
		case n.Get("action").Str() != live.Killed:
			v.heard = append(v.heard, heardOf(n))
		case n.Get("reason").IsNone():
			return v
		default: // It fell behind, and was told.
			v.left = v.joined
			return v
		}
	}
}

// follower listens to the end, through its own hang-ups and the server's restarts.
type follower struct {
	*world
	random *rand.Rand
	table  string
	room   int
	mirror bool

	cursor  value.Value
	rows    map[int]modelRow
	runs    [][]heard // The changes that followed each fresh start.
	closing int       // How many closing rows it has seen.
}

func (f *follower) selection() string {
	if f.room < 0 {
		return "SELECT * FROM " + f.table
	}
	return fmt.Sprintf("SELECT * FROM %s WHERE room = %d", f.table, f.room)
}

func (f *follower) subscribe() *peer {
	f.up.RLock()
	defer f.up.RUnlock()
	text := "LIVE " + f.selection() + " SINCE " + f.cursor.String()
	if f.mirror {
		text = strings.Replace(text, " SINCE", " WITH SNAPSHOT SINCE", 1)
	}
	p := f.site.root()
	p.query(text)
	return p
}

func (f *follower) follow() {
	for !f.Failed() && !f.listen() {
		if f.random.IntN(3) == 0 {
			time.Sleep(time.Duration(f.random.IntN(30)) * time.Millisecond)
		}
	}
}

// listen serves one connection, and reports whether it saw the end.
func (f *follower) listen() bool {
	inSnapshot := f.cursor.IsNone()
	if inSnapshot || f.runs == nil {
		f.rows, f.runs, f.closing = map[int]modelRow{}, append(f.runs, nil), 0
	}
	p := f.subscribe()
	defer func() { _ = p.Close() }()
	for left := f.random.IntN(400); left > 0; left-- {
		_, data, err := p.ReadMessage()
		if err != nil {
			return false
		}
		message, err := value.DecodeCBOR(data)
		check(f, err)
		n := message.Get("result")
		switch {
		case n.Get("action").Str() == live.Killed:
			if f.table == "fed" {
				f.Errorf("a subscriber with a feed was cut off: %s", n)
			}
			return false
		case value.Same(n.Get("record"), live.ReadyRecord):
			inSnapshot = false
		default:
			f.apply(heardOf(n), inSnapshot)
		}
		f.cursor = n.Get("cursor")
		if !inSnapshot && (f.closing == modelRooms || f.closing == 1 && f.room >= 0) {
			return true
		}
		if f.random.IntN(200) == 0 {
			time.Sleep(20 * time.Millisecond)
		}
	}
	return false
}

func (f *follower) apply(h heard, inSnapshot bool) {
	if _, present := f.rows[h.key]; f.mirror && present == (h.action == live.Create) {
		f.Errorf("%s: %v does not fit the mirror %v", f.selection(), h, f.rows)
	}
	if f.rows[h.key] = h.row; h.action == live.Delete {
		delete(f.rows, h.key)
	}
	if last := len(f.runs) - 1; !inSnapshot {
		f.runs[last] = append(f.runs[last], h)
	}
	if h.key >= closingKey {
		f.closing++
	}
}

func (f *follower) verify(p *peer) {
	all := f.expected(f.room, f.mirror)
	for _, run := range f.runs {
		to := 0
		if !f.mirror {
			to = len(all)
		}
		if !holdsRun(all, run, 0, to) {
			f.Errorf("%s (mirror: %t): its %d changes are no unbroken run of the model's %d", f.selection(), f.mirror, len(run), len(all))
		}
	}
	selected := map[int]modelRow{}
	for _, row := range p.query(f.selection()).Items() {
		selected[int(row.Get("id").Record().Key.Int())] = rowOf(row)
	}
	if f.mirror && !maps.Equal(f.rows, selected) {
		f.Errorf("%s gives %v, but its mirror has %v", f.selection(), selected, f.rows)
	}
}
