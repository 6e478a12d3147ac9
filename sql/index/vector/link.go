package vector

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/sql/index/backlog"
)

// maxLayer bounds a node's height, whatever LM says.
const maxLayer = 16

func (d *draft[T]) maxLinks(layer int) int {
	if layer == 0 {
		return d.def.M0
	}
	return d.def.M
}

// arrival is a node on its way into the graph.
type arrival[T element] struct {
	id uint32
	*node[T]
	nearest [][]candidate // By layer, from the graph before its group.
}

// groupSize is how many nodes search the graph at once. It does not depend on
// the number of processors, so neither does the graph.
const groupSize = 32

func (d *draft[T]) newArrival(id uint32, vector []T, record []byte) *arrival[T] {
	n := &node[T]{point: d.metric.point(vector), record: record, next: id, prev: id}
	if height := d.random.ExpFloat64() * d.def.LM; height >= 1 {
		n.upper = make([][]uint32, int(math.Min(height, maxLayer)))
	}
	d.set(id, &node[T]{}) // Until it is linked, an old link to its number must not find it.
	return &arrival[T]{id: id, node: n, nearest: make([][]candidate, len(n.upper)+1)}
}

// insert adds nodes to the graph, as Malkov and Yashunin describe. Their
// searches, which are most of the work, run in parallel.
func (d *draft[T]) insert(group []*arrival[T]) error {
	if d.Nodes > 0 {
		var searches errgroup.Group
		var taken atomic.Int64
		for range min(runtime.GOMAXPROCS(0), len(group)) {
			w := &walker[T]{index: d.index, header: d.header, tx: d.tx, txMu: d.txMu, version: d.version}
			searches.Go(func() (err error) {
				defer backlog.Recover(&err)
				for i := taken.Add(1); i <= int64(len(group)); i = taken.Add(1) {
					w.findNearest(group[i-1])
				}
				return w.err
			})
		}
		if err := searches.Wait(); err != nil {
			return err
		}
	}
	for i, a := range group {
		if d.attach(a, group[:i]); d.err != nil {
			return d.err
		}
	}
	return nil
}

func (w *walker[T]) findNearest(a *arrival[T]) {
	nearest := w.descend(&a.point, len(a.upper))
	for layer := min(len(w.node(w.Entry).upper), len(a.upper)); layer >= 0; layer-- {
		nearest = w.searchLayer(&a.point, slices.Clone(nearest), layer, max(w.def.EFC, w.def.M))
		a.nearest[layer] = nearest
	}
}

// attach links a node to the nearest that it found, and to its group's earlier nodes.
func (d *draft[T]) attach(a *arrival[T], earlier []*arrival[T]) {
	for layer, nearest := range a.nearest {
		for _, other := range earlier {
			if !other.isOn(layer) {
				continue
			}
			c := candidate{rank: d.metric.rank(&a.point, &other.point), id: other.id}
			if place := placeOf(nearest, c.rank); place < max(d.def.EFC, d.def.M) {
				nearest = slices.Insert(nearest, place, c)
			}
		}
		if a.nearest[layer] = nearest; d.def.ExtendCandidates {
			nearest = d.rankAll(a.id, &a.point, layer, d.withNeighbours(nearest, layer))
		}
		a.setLinks(layer, d.choose(nearest, d.maxLinks(layer)))
	}
	d.set(a.id, a.node)
	if d.Nodes++; d.Nodes == 1 || len(a.upper) > len(d.node(d.Entry).upper) {
		d.Entry = a.id
	}
	if d.Nodes == 1 {
		return
	}
	a.prev = a.nearest[0][0].id
	before := d.edit(a.prev)
	a.next, before.next = before.next, a.id
	d.edit(a.next).prev = a.id
	for layer := range a.nearest {
		for _, neighbour := range a.links(layer) {
			d.link(neighbour, a.id, layer)
		}
	}
}

func (d *draft[T]) withNeighbours(candidates []candidate, layer int) (ids []uint32) {
	for _, c := range candidates {
		if n := d.node(c.id); n.isOn(layer) {
			ids = append(append(ids, c.id), n.links(layer)...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// rankAll sorts by nearness to a node those of ids that are on a layer.
func (d *draft[T]) rankAll(self uint32, to *point[T], layer int, ids []uint32) []candidate {
	candidates := make([]candidate, 0, len(ids))
	for i, n := range d.gather(ids) {
		if n.isOn(layer) && ids[i] != self {
			candidates = append(candidates, candidate{rank: d.metric.rank(to, &n.point), id: ids[i]})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.rank, b.rank) })
	return candidates
}

// choose picks links from sorted candidates. It passes over one that is nearer
// to an earlier pick, or equal to it, so that the links point in all directions.
func (d *draft[T]) choose(candidates []candidate, most int) []uint32 {
	links := make([]uint32, 0, min(most, len(candidates)))
	picks := d.nodes[:0]
	var passed []uint32
	for _, c := range candidates {
		if len(links) == most {
			break
		}
		n := d.node(c.id)
		if !n.isOn(0) {
			continue
		}
		covered := slices.ContainsFunc(picks, func(pick *node[T]) bool {
			rank := d.metric.rank(&n.point, &pick.point)
			return rank < c.rank || slices.Equal(n.vector, pick.vector)
		})
		if !covered {
			links, picks = append(links, c.id), append(picks, n)
		} else if d.def.KeepPrunedConnections {
			passed = append(passed, c.id)
		}
	}
	d.nodes = picks
	return append(links, passed[:min(len(passed), most-len(links))]...)
}

// link adds a link, and chooses among the links again if there are too many.
func (d *draft[T]) link(from, to uint32, layer int) {
	n := d.edit(from)
	if !n.isOn(layer) || slices.Contains(n.links(layer), to) {
		return
	}
	links := slices.Concat(n.links(layer), []uint32{to})
	if len(links) > d.maxLinks(layer) {
		links = d.choose(d.rankAll(from, &n.point, layer, links), d.maxLinks(layer))
	}
	n.setLinks(layer, links)
}

// bypasses is how many links take the place of one to or from a removed node.
const bypasses = 2

// remove takes a node out, and links the nodes around it past the gap. Links to
// it that it does not find stay until their nodes next choose among their links.
func (d *draft[T]) remove(id uint32) {
	n := *d.node(id)
	d.set(id, &node[T]{})
	if d.Nodes--; d.Nodes == 0 || d.err != nil {
		return
	}
	d.edit(n.prev).next, d.edit(n.next).prev = n.next, n.prev
	if d.Entry == id {
		d.Entry = n.next
	}
	for layer := range len(n.upper) + 1 {
		around := d.rankAll(id, &n.point, layer, n.links(layer))
		if len(around) == 0 {
			continue
		}
		if len(d.node(d.Entry).upper) < layer {
			d.Entry = around[0].id
		}
		neighbours := make([]uint32, len(around))
		for i, c := range around {
			neighbours[i] = c.id
		}
		for _, other := range d.withNeighbours(around, layer) {
			o := d.node(other)
			if !o.isOn(layer) {
				continue
			}
			linksIn, linkedTo := slices.Index(o.links(layer), id), slices.Contains(neighbours, other)
			if linksIn < 0 && !linkedTo {
				continue
			}
			if linksIn >= 0 {
				d.edit(other).setLinks(layer, slices.Delete(slices.Clone(o.links(layer)), linksIn, linksIn+1))
			}
			nearest := d.rankAll(other, &o.point, layer, neighbours)
			for _, c := range nearest[:min(bypasses, len(nearest))] {
				if linksIn >= 0 {
					d.link(other, c.id, layer)
				}
				if linkedTo {
					d.link(c.id, other, layer)
				}
			}
		}
	}
}
