package vector

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/keys"
)

const (
	sectionLocations = 'l'
	sectionVectors   = 'v'
	sectionEdges     = 'e'
	sectionFree      = 'f'
)

// header describes one version of a graph.
type header struct {
	Stamp uint64 // Random, so that no two versions share it, even after a rollback.
	Entry uint32 // Where searches start.
	Nodes uint32
	Limit uint32 // Every node's number is below it.
}

func readHeader(tx kv.Txn, space keys.Space) (h header, err error) {
	head, err := backlog.Head(tx, space)
	if head != nil {
		_, err = binary.Decode(head, binary.LittleEndian, &h)
	}
	return h, err
}

// node is a record in the graph. It is immutable once its version is published.
// A link may lead to a number that is free, or that another node has taken.
type node[T element] struct {
	point[T]            // Its vector is nil if the number is free.
	next, prev uint32   // On the ring.
	base       []uint32 // The links on layer 0.
	upper      [][]uint32
	record     []byte
}

func (n *node[T]) links(layer int) []uint32 {
	if layer == 0 {
		return n.base
	}
	return n.upper[layer-1]
}

func (n *node[T]) setLinks(layer int, links []uint32) {
	if layer == 0 {
		n.base = links
	} else {
		n.upper[layer-1] = links
	}
}

// isOn reports whether the node exists and reaches up to a layer.
func (n *node[T]) isOn(layer int) bool { return n.vector != nil && layer <= len(n.upper) }

func (n *node[T]) bytes() int64 {
	size := int(unsafe.Sizeof(*n)) + len(n.vector)*int(unsafe.Sizeof(T(0))) + len(n.record) + 4*cap(n.base)
	for _, links := range n.upper {
		size += 24 + 4*cap(links)
	}
	return int64(size)
}

func (ix *index[T]) nodeKey(section byte, id uint32) []byte {
	return binary.BigEndian.AppendUint32(keys.AppendSpace(make([]byte, 0, 16), ix.space, section), id)
}

// encodeEdges gives next, prev, and for each layer a count and the links.
func (n *node[T]) encodeEdges() []byte {
	put := binary.LittleEndian.AppendUint32
	edges := put(put(make([]byte, 0, 12+4*len(n.base)), n.next), n.prev)
	for layer := range len(n.upper) + 1 {
		edges = put(edges, uint32(len(n.links(layer))))
		for _, id := range n.links(layer) {
			edges = put(edges, id)
		}
	}
	return edges
}

func (ix *index[T]) decodeNode(content, edges []byte) (*node[T], error) {
	if content == nil {
		return &node[T]{}, nil
	}
	vector := make([]T, ix.def.Dimension)
	record, err := decodeVector(vector, content)
	if err != nil {
		return nil, err
	}
	words := make([]uint32, len(edges)/4)
	if len(words) < 3 {
		return nil, fmt.Errorf("a node of a vector index has no links: %w", kv.ErrCorrupt)
	}
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(edges[4*i:])
	}
	n := &node[T]{point: ix.metric.point(vector), next: words[0], prev: words[1], record: bytes.Clone(record)}
	for layer, rest := 0, words[2:]; len(rest) > 0; layer++ {
		if layer > 0 {
			n.upper = append(n.upper, nil)
		}
		end := 1 + rest[0]
		n.setLinks(layer, rest[1:end:end])
		rest = rest[end:]
	}
	return n, nil
}
