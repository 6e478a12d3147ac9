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
}

// Node is one process of a Cluster.
type Node struct {
	ID   [16]byte // A UUID.
	Seen time.Time
}
