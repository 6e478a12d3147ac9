package kv

import (
	"errors"
	"time"
)

// ErrUnavailable says that a shared store does not answer.
var ErrUnavailable = errors.New("the shared store is unavailable")

// ErrUnknownOutcome says that a shared store could not be asked whether a commit
// happened. It happens once or not at all.
var ErrUnknownOutcome = errors.New("it is unknown whether the transaction committed")

// Cluster is a Store that several nodes share.
type Cluster interface {
	// Nodes lists the nodes that are alive, this one too.
	Nodes() []Node

	// Leads reports whether this node holds the lease on background work, which
	// passes to another when it dies. Two may lead for a moment, so the work
	// still needs its transactions.
	Leads() bool

	// View runs attempt on a Snapshot, and costs fewer round trips. Like Update, it
	// may void an attempt and run it again, but not after BeforeEffect has succeeded.
	View(attempt func(Txn) error) error
}

// GetNew is Get for a key that the caller means to create. In an attempt of Update,
// a Cluster may answer nil at once and check all such keys later in one round trip.
// It runs the attempt again if one exists, so nothing that outlives the attempt may
// rest on the answer before BeforeEffect.
func GetNew(tx Txn, key []byte) ([]byte, error) {
	if guesser, ok := tx.(interface{ GetNew([]byte) ([]byte, error) }); ok {
		return guesser.GetNew(key)
	}
	return tx.Get(key)
}

// Node is one process of a Cluster.
type Node struct {
	ID   [16]byte // A UUID.
	Seen time.Time
}
