// Package vector finds a record's nearest neighbours in an HNSW graph that
// lives in the store, so it follows snapshots and needs no rebuild on a restart.
//
// Writers put a record's vector in the backlog (see package backlog), which
// searches compare one by one. Steps link the backlog into the graph. Beside its
// HNSW links, every node is on one ring through all nodes, next to a near one.
// So no insertion or deletion can cut a node off, and a wide enough search is exact.
//
//	'h'            → the header: a version's stamp, its entry point, its counts
//	'l' record key → the record's node
//	'v' node       → its vector and record key
//	'e' node       → its places on the ring, and its links on each layer
//	'f' node       → nothing; the number is free
//
// A Cache keeps decoded nodes under the stamp of the version that they belong to.
package vector

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Hit is a record, as its encoded key, and its distance from a query.
type Hit struct {
	Record   []byte
	Distance float64
}

// Index is an HNSW index. It is safe for concurrent use.
type Index interface {
	backlog.Folder

	// Put indexes a record's vector in place of any it had; NONE and NULL remove
	// it. It returns the weight added to the backlog.
	Put(tx kv.Txn, record []byte, vector value.Value) (int, error)

	// Search begins a search for the records nearest to a vector.
	Search(tx kv.Txn, query value.Value) (Search, error)

	// Entries visits each record with the vector that searches see, be it in the
	// backlog or the graph.
	Entries(tx kv.Txn, visit func(record, content []byte)) error

	// Verify checks that the parts of the graph agree with one another.
	Verify(tx kv.Txn) error
}

// Search is a search of the index as one transaction sees it. The transaction
// must not write to the index while it lasts.
type Search interface {
	// Backlog is the weight of the entries that the search had to read.
	Backlog() int

	// Nearest visits records in rounds until visit returns false or has seen them
	// all. The first round has the k nearest that a search of the given effort
	// finds, in order; each further round searches more widely.
	Nearest(k, effort int, visit func(Hit) (bool, error)) error

	// Distance measures a vector as if it were in the index, if it could be.
	Distance(vector value.Value) (distance float64, fits bool)
}

// element is what vectors are held as: the narrowest that loses nothing.
type element interface{ float32 | float64 }

type index[T element] struct {
	space  keys.Space
	def    *syntax.HNSWIndex
	metric measure[T]
	cache  *Cache
	// For a TYPE of whole numbers, the first one too large; else 0.
	intLimit float64
}

// Open returns the index that def describes.
func Open(space keys.Space, def *syntax.HNSWIndex, cache *Cache) (Index, error) {
	switch def.Type {
	case "F32":
		return open[float32](space, def, cache, 0)
	case "F64":
		return open[float64](space, def, cache, 0)
	case "I16":
		return open[float32](space, def, cache, 1<<15)
	case "I32":
		return open[float64](space, def, cache, 1<<31)
	case "I64":
		return open[float64](space, def, cache, 1<<63)
	}
	return nil, fmt.Errorf("there is no vector type %s", def.Type)
}

func open[T element](space keys.Space, def *syntax.HNSWIndex, cache *Cache, intLimit float64) (Index, error) {
	if def.Dimension < 1 || def.M < 1 || def.M0 < 1 {
		return nil, fmt.Errorf("DIMENSION, M and M0 of an HNSW index must be at least 1")
	}
	m, err := newMeasure[T](def.Distance)
	if own := floatMetric[T](def.Distance.Name); own != nil && intLimit == 0 {
		m.distance = own
	}
	return &index[T]{space: space, def: def, metric: m, cache: cache, intLimit: intLimit}, err
}

func (ix *index[T]) Put(tx kv.Txn, record []byte, v value.Value) (int, error) {
	if v.IsNullish() {
		return backlog.Put(tx, ix.space, record, nil)
	}
	vector, err := ix.convert(v)
	if err != nil {
		return 0, err
	}
	entry, err := binary.Append(nil, binary.LittleEndian, vector)
	if err != nil {
		return 0, err
	}
	return backlog.Put(tx, ix.space, record, entry)
}

// convert checks a value against the index's dimension and type.
func (ix *index[T]) convert(v value.Value) ([]T, error) {
	vector, err := ix.appendNumbers(make([]T, 0, ix.def.Dimension), v)
	if err == nil && len(vector) != ix.def.Dimension {
		err = fmt.Errorf("the vector has %d dimensions, and the index takes %d", len(vector), ix.def.Dimension)
	}
	return vector, err
}

func (ix *index[T]) appendNumbers(vector []T, v value.Value) (_ []T, err error) {
	if v.Kind() == value.KindArray {
		for _, item := range v.Items() {
			if vector, err = ix.appendNumbers(vector, item); err != nil {
				return nil, err
			}
		}
		return vector, nil
	}
	if !v.IsNumber() {
		return nil, fmt.Errorf("a vector holds numbers, not %s", v)
	}
	n := v.AsFloat()
	fits := !math.IsNaN(n) && !math.IsInf(float64(T(n)), 0)
	if ix.intLimit > 0 {
		n = math.Trunc(n)
		// The largest int rounds up to the limit of I64.
		fits = n >= -ix.intLimit && n < ix.intLimit || v.Kind() == value.KindInt && ix.intLimit == 1<<63
	}
	if !fits {
		return nil, fmt.Errorf("%s does not fit in a vector of type %s", v, ix.def.Type)
	}
	return append(vector, T(n)), nil
}

// decodeVector fills vector from the start of encoded, and returns the rest.
func decodeVector[T element](vector []T, encoded []byte) ([]byte, error) {
	size, err := binary.Decode(encoded, binary.LittleEndian, vector)
	if err != nil {
		return nil, fmt.Errorf("a vector in an index is cut short: %w", kv.ErrCorrupt)
	}
	return encoded[size:], nil
}
