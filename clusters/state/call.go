package state

import "github.com/upkeep-sh/upkeep/source/format"

// Calls are the deprecated APIs that clients have called.
type Calls struct {
	// Known is false if no API server has told.
	Known bool
	APIs  []Call
	// Reported are the warnings that the status file has of them already. Each API
	// server counts for itself, so the one that answers may not know of those.
	Reported []format.Finding
}

// A Call is a resource that was asked for in a version that will be removed.
type Call struct {
	// APIVersion is "policy/v1beta1", and Resource "poddisruptionbudgets".
	APIVersion, Resource string
	Removed              format.Version
}
