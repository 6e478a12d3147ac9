package backup

import (
	"path/filepath"

	"github.com/varodb/varo/kv/storedir"
)

// state is what a store remembers of its archive. It lies beside the log, and
// so outlasts the local disk if the log does.
type state struct {
	URL string
	// Timeline and Token name the timeline that the store writes, or that it was
	// restored from.
	Timeline int
	Token    string
	// Restored is the commit that a restore reached, until a timeline starts there.
	Restored *uint64 `json:",omitempty"`
	// Restoration is the store's kv.Restorable number, in case it loses its disk.
	Restoration uint64 `json:",omitempty"`
	// Claiming is the token of a timeline that the store may have created.
	Claiming string `json:",omitempty"`
	// Base is the last base whose files are this store's own.
	Base string `json:",omitempty"`
	// Listed is a segment before the last, where listing the timeline may start.
	Listed string `json:",omitempty"`
}

func statePath(layout storedir.Layout) string { return filepath.Join(layout.LogHome(), "BACKUP") }

func loadState(layout storedir.Layout) (s state, err error) {
	err = storedir.ReadJSON(statePath(layout), &s)
	return s, err
}

func (s state) save(layout storedir.Layout) error { return storedir.WriteJSON(statePath(layout), s) }
