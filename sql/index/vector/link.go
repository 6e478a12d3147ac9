package vector

import (
	"cmp"
	"math"
	"slices"
)

// maxLayer bounds a node's height, whatever LM says.
const maxLayer = 16

func (d *draft[T]) maxLinks(layer int) int {
	if layer == 0 {
		return d.def.M0
	}
	return d.def.M
}

// insert adds a node to the graph, as Malkov and Yashunin describe.
func (d *draft[T]) insert(id uint32, n *node[T]) {
	if height := d.random.ExpFloat64() * d.def.LM; height >= 1 {
		n.upper = make([][]uint32, int(math.Min(height, maxLayer)))
	}
	n.next, n.prev = id, id
	if d.Nodes++; d.Nodes == 1 {
		d.Entry = id
		d.set(id, n)
		return
	}

	// The node stays out of the graph during the searches, where an old link to
	// its number would lead to it.
	d.set(id, &node[T]{})
	top := len(d.node(d.Entry).upper)
	nearest := d.descend(&n.point, len(n.upper))
	for layer := min(top, len(n.upper)); layer >= 0; layer-- {
		nearest = d.searchLayer(&n.point, nearest, layer, max(d.def.EFC, d.def.M))
		candidates := nearest
		if d.def.ExtendCandidates {
			candidates = d.rankAll(id, &n.point, layer, d.withNeighbours(nearest, layer))
		}
		n.setLinks(layer, d.choose(candidates, d.maxLinks(layer)))
	}
	if d.err != nil {
		return
	}
	d.set(id, n)

	before := d.edit(nearest[0].id)
	n.prev, n.next = nearest[0].id, before.next
	before.next, d.edit(n.next).prev = id, id
	for layer := range len(n.upper) + 1 {
		for _, neighbour := range n.links(layer) {
			d.link(neighbour, id, layer)
		}
	}
	if len(n.upper) > top {
		d.Entry = id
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
