package state

import (
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Sighted is a pool or the control plane as it was last seen, for telling what
// others have done to it.
type Sighted struct {
	// Nodes is the selection that the rest is about.
	Nodes format.Selection `json:"nodes"`
	// Oldest and Newest are how far its last and its first node have come. A
	// node that joins on an older version, or leaves, takes neither back.
	Oldest format.Version `json:"oldest,omitzero"`
	Newest format.Version `json:"newest,omitzero"`
	// Since is when it began to wait for someone else to upgrade it.
	Since time.Time `json:"since,omitzero"`
	// Old are the nodes that an upgrade may take away, or has.
	Old []string `json:"old,omitempty"`
	// Gone and Along are for the last event of its open rollout: those of Old
	// that have left, and the pools' nodes that its provider has moved too.
	Gone  []string `json:"gone,omitempty"`
	Along []string `json:"movedAlong,omitempty"`
}
