package vector

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/keys"
)

const maxStepWeight = 1 << 10

// draft is the next version of a graph while a step builds it. Nobody else sees
// it, so its changed nodes stay in their pages until it is published.
type draft[T element] struct {
	*walker[T]
	step    *backlog.Step
	changed map[uint32]*node[T]
	free    []uint32 // Numbers to use again.
	random  *rand.Rand
}

// Prepare links a part of the backlog into a new version of the graph.
func (ix *index[T]) Prepare(tx kv.Txn) (*backlog.Step, error) {
	step, err := backlog.NewStep(tx, ix.space, maxStepWeight)
	if err != nil || len(step.Entries) == 0 {
		return nil, err
	}
	w, err := ix.newWalker(tx)
	if err != nil {
		return nil, err
	}
	if int64(w.Limit)+int64(len(step.Entries)) > math.MaxUint32 {
		return nil, errors.New("the vector index is full")
	}
	base := w.version
	d := &draft[T]{walker: w, step: step, changed: map[uint32]*node[T]{}}
	d.random = rand.New(rand.NewPCG(uint64(w.Limit), uint64(w.Nodes))) // The same writes give the same graph.
	d.Stamp = rand.Uint64() | 1
	d.version = base.derive(d.Stamp, d.Limit+uint32(len(step.Entries)))
	if err := d.absorb(); err != nil {
		return nil, err
	}
	head, err := binary.Append(nil, binary.LittleEndian, d.header)
	if err != nil {
		return nil, err
	}
	step.SetHead(head)
	d.version.shared = nil
	ix.cache.publish(ix.space, d.version, base, tx.Seq())
	ix.cache.trim()
	return step, nil
}

// absorb applies the step's entries, and adds the writes for them to the step.
func (d *draft[T]) absorb() error {
	entries := d.step.Entries
	locationKeys, locations := make([][]byte, len(entries)), make([][]byte, len(entries))
	for i, e := range entries {
		locationKeys[i] = append(keys.AppendSpace(nil, d.space, sectionLocations), e.Key...)
	}
	if err := d.tx.GetMany(locationKeys, locations); err != nil {
		return err
	}
	if err := d.readFree(len(entries)); err != nil {
		return err
	}
	for i, location := range locations {
		if location != nil {
			id := binary.BigEndian.Uint32(location)
			if d.remove(id); d.err != nil {
				return d.err
			}
			d.step.Delete(locationKeys[i])
			d.step.Delete(d.nodeKey(sectionVectors, id))
			d.step.Put(d.nodeKey(sectionFree, id), []byte{})
		}
	}
	var arrivals []*arrival[T]
	// Records in key order may be in order of place too, which makes poor graphs.
	for _, i := range d.random.Perm(len(entries)) {
		e := entries[i]
		if len(e.Value) == 0 {
			continue
		}
		vector := make([]T, d.def.Dimension)
		if _, err := decodeVector(vector, e.Value); err != nil {
			return err
		}
		id := d.takeNumber()
		arrivals = append(arrivals, d.newArrival(id, vector, bytes.Clone(e.Key)))
		d.step.Put(locationKeys[i], binary.BigEndian.AppendUint32(nil, id))
		d.step.Put(d.nodeKey(sectionVectors, id), slices.Concat(e.Value, e.Key))
	}
	for group := range slices.Chunk(arrivals, groupSize) {
		if err := d.insert(group); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.changed)) {
		n := d.changed[id]
		if d.version.held.Add(n.bytes()); n.isOn(0) {
			d.step.Put(d.nodeKey(sectionEdges, id), n.encodeEdges())
		} else {
			d.step.Delete(d.nodeKey(sectionEdges, id))
		}
	}
	return nil
}

func (d *draft[T]) readFree(most int) error {
	numbers := kv.Prefix(keys.AppendSpace(nil, d.space, sectionFree))
	numbers.Expect = most
	return d.tx.Scan(numbers, func(batch []kv.Entry) (bool, error) {
		for _, e := range batch {
			d.free = append(d.free, binary.BigEndian.Uint32(e.Key[len(numbers.Start):]))
		}
		return len(d.free) < most, nil
	})
}

func (d *draft[T]) takeNumber() uint32 {
	if len(d.free) == 0 {
		d.Limit++
		return d.Limit - 1
	}
	id := d.free[0]
	d.free = d.free[1:]
	d.step.Delete(d.nodeKey(sectionFree, id))
	return id
}

// set puts a node of the draft's own under a number.
func (d *draft[T]) set(id uint32, n *node[T]) {
	old := d.version.ownPage(id).nodes[id%pageNodes].Swap(n)
	if old != nil && d.changed[id] == nil {
		d.version.held.Add(-old.bytes())
	}
	d.changed[id] = n
}

// edit returns a node that may be changed, though not inside its lists of links.
func (d *draft[T]) edit(id uint32) *node[T] {
	n := d.changed[id]
	if n == nil {
		n = new(*d.node(id))
		n.upper = slices.Clone(n.upper)
		d.set(id, n)
	}
	return n
}
