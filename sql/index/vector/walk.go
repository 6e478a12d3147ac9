package vector

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/varodb/varo/kv"
)

// candidate is a node and its rank, which is lower the nearer it is.
type candidate struct {
	rank     float64
	id       uint32
	expanded bool
}

// walker searches one version of a graph, and loads the nodes that it lacks.
// After an error it sees only free nodes, and err says why.
type walker[T element] struct {
	*index[T]
	header
	tx      kv.Txn
	txMu    *sync.Mutex // Guards tx among the walkers that share it.
	version *version[T]
	loaded  bool
	err     error

	// Buffers.
	ids   []uint32
	nodes []*node[T]
}

func (ix *index[T]) newWalker(tx kv.Txn) (*walker[T], error) {
	h, err := readHeader(tx, ix.space)
	if err != nil {
		return nil, err
	}
	return &walker[T]{index: ix, header: h, tx: tx, txMu: new(sync.Mutex), version: versionOf[T](ix.cache, ix.space, h, tx.Seq())}, nil
}

func (w *walker[T]) node(id uint32) *node[T] {
	if n := w.version.cached(id); n != nil {
		return n
	}
	var nodes [1]*node[T]
	w.load([]uint32{id}, nodes[:])
	return nodes[0]
}

// load fills in the nodes that are nil, with one request to the store.
func (w *walker[T]) load(ids []uint32, nodes []*node[T]) {
	var wanted [][]byte
	for i, id := range ids {
		if nodes[i] == nil {
			wanted = append(wanted, w.nodeKey(sectionVectors, id), w.nodeKey(sectionEdges, id))
		}
	}
	found := make([][]byte, len(wanted))
	if w.err == nil {
		w.txMu.Lock()
		w.err = w.tx.GetMany(wanted, found)
		w.txMu.Unlock()
	}
	for i, id := range ids {
		if nodes[i] != nil {
			continue
		}
		if w.err == nil {
			nodes[i], w.err = w.decodeNode(found[0], found[1])
			found = found[2:]
		}
		if w.err != nil {
			nodes[i] = &node[T]{}
		} else if w.version.bytes() <= w.cache.maxBytes && w.version.page(id).nodes[id%pageNodes].CompareAndSwap(nil, nodes[i]) {
			w.version.held.Add(nodes[i].bytes())
		}
	}
	w.loaded = true
}

// gather returns the nodes with the given numbers, in a buffer. Its loops have
// no step that waits for the one before, so the processor fetches many vectors
// from memory at once, where measuring them in turn would wait for each.
func (w *walker[T]) gather(ids []uint32) []*node[T] {
	nodes := w.nodes[:0]
	for _, id := range ids {
		nodes = append(nodes, w.version.cached(id))
	}
	if w.nodes = nodes; slices.Contains(nodes, nil) {
		w.load(ids, nodes)
	}
	for _, n := range nodes {
		prefetch(unsafe.Pointer(unsafe.SliceData(n.vector)), min(len(n.vector)*int(unsafe.Sizeof(T(0))), 512))
	}
	return nodes
}

// descend returns the nearest node that it finds on the way down to a layer.
func (w *walker[T]) descend(to *point[T], layer int) []candidate {
	entry := w.node(w.Entry)
	if !entry.isOn(0) {
		return nil
	}
	nearest := []candidate{{rank: w.metric.rank(to, &entry.point), id: w.Entry}}
	for above := len(entry.upper); above > layer; above-- {
		nearest = w.searchLayer(to, nearest, above, 1)
	}
	return nearest
}

// searchLayer widens nearest, which is sorted, to the nearest width nodes that
// it can find on a layer.
func (w *walker[T]) searchLayer(to *point[T], nearest []candidate, layer, width int) []candidate {
	seen := newVisits(w.Limit)
	defer seen.release()
	nearest = slices.Grow(nearest, min(width, int(w.Nodes)))
	for i := range nearest {
		nearest[i].expanded = false
		seen.add(nearest[i].id)
	}
	for next := 0; next < len(nearest); {
		if nearest[next].expanded {
			next++
			continue
		}
		nearest[next].expanded = true
		from := w.node(nearest[next].id)
		if !from.isOn(layer) {
			continue
		}
		if ahead := next + 1; ahead < len(nearest) { // It is likely the next to expand.
			if n := w.version.cached(nearest[ahead].id); n != nil {
				prefetch(unsafe.Pointer(unsafe.SliceData(n.base)), 4*len(n.base))
			}
		}
		ids := w.ids[:0]
		for _, id := range from.links(layer) {
			if seen.add(id) {
				ids = append(ids, id)
			}
		}
		if layer == 0 && seen.add(from.next) {
			ids = append(ids, from.next)
		}
		w.ids = ids
		for i, n := range w.gather(ids) {
			if !n.isOn(layer) {
				continue
			}
			rank := w.metric.rank(to, &n.point)
			if len(nearest) < width {
				nearest = append(nearest, candidate{})
			} else if rank >= nearest[len(nearest)-1].rank {
				continue
			}
			place := placeOf(nearest[:len(nearest)-1], rank)
			copy(nearest[place+1:], nearest[place:])
			nearest[place] = candidate{rank: rank, id: ids[i]}
			next = min(next, place)
		}
	}
	return nearest
}

// placeOf returns the position of the first candidate that is farther than rank.
func placeOf(sorted []candidate, rank float64) int {
	low, high := 0, len(sorted)
	for low < high {
		if middle := (low + high) / 2; sorted[middle].rank <= rank {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// visits is a set of nodes that is cleared in the time it took to fill.
type visits struct {
	bits []uint64
	ids  []uint32
}

var visitsPool = sync.Pool{New: func() any { return new(visits) }}

func newVisits(limit uint32) *visits {
	v := visitsPool.Get().(*visits)
	if words := int(limit/64) + 1; len(v.bits) < words {
		v.bits = make([]uint64, words+words/4)
	}
	return v
}

// add reports whether id is new to the set.
func (v *visits) add(id uint32) bool {
	word, bit := &v.bits[id/64], uint64(1)<<(id%64)
	if *word&bit != 0 {
		return false
	}
	*word |= bit
	v.ids = append(v.ids, id)
	return true
}

func (v *visits) release() {
	for _, id := range v.ids {
		v.bits[id/64] = 0
	}
	v.ids = v.ids[:0]
	visitsPool.Put(v)
}
