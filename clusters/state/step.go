package state

import (
	"io/fs"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// An Action is a kind of step.
type Action string

// The actions.
const (
	// Apply puts a component's objects, awaits their health, then prunes.
	Apply Action = "Apply"
	// Rollback is Apply for the last healthy revision.
	Rollback Action = "Rollback"
	// Repair puts drifted objects back.
	Repair Action = "Repair"
	// Await gives a component that has turned unwell its timeout to recover.
	Await Action = "Await"
	// Observe records what another tool has made of a component.
	Observe Action = "Observe"
	// Remove deletes a component's objects, then its inventory.
	Remove Action = "Remove"
	// Tidy changes the inventory alone.
	Tidy Action = "Tidy"
	// Upgrade has a driver change a version. It goes task by task; see [Work].
	Upgrade Action = "Upgrade"
)

// A Step is one piece of work on one subject, with all that it takes.
type Step struct {
	Subject format.Subject
	Action  Action
	From    format.Version
	To      Target
	// Inputs is a digest of all that could change the step's outcome.
	Inputs    string
	Component Component
	Inventory Inventory
	// Live has the objects that the step names, as last seen.
	Live map[Ref]Object
	// Put are the manifests to apply.
	Put []Manifest
	// Share are objects that another component has already put in place.
	Share []Entry
	// Delete are objects to delete; Forget only leave the inventory.
	Delete, Forget []Ref
	Accepted       []format.Acceptance
	// Recovers means that the component has failed since it was last healthy, so that its soak starts again.
	Recovers bool
	// Work is the task in hand of an Upgrade, which uses none of the fields
	// from Component to Forget. Files is its commit, for a command with a Dir.
	Work  *Work
	Files fs.FS
	// Commit, Deadline and Resumed are set when the step starts. Resumed means
	// that it was in hand before, so that its command may have been started.
	Commit   string
	Deadline time.Time
	Resumed  bool
	// Replaceable reports whether a new upkeep could carry on, were this one's pod
	// evicted now. It would start without a cache, and the drain may have taken Git away.
	Replaceable func() bool
}

// A Result is what came of a step, whether it succeeded or not.
type Result struct {
	// Inventory is the one now stored; its zero value means that none is.
	Inventory Inventory
	// Live and Gone are what the step has learnt about objects.
	Live     map[Ref]Object
	Gone     []Ref
	Sighting Sighting
	// After a Repair, Changed has only the objects that came out different.
	Created, Changed, Deleted []Ref
	// Editors are the field managers whose changes a Repair undid.
	Editors []string
	// Pulled is set if images were pulled before anything was changed.
	Pulled  *Pulled
	Failure *Failure
	// Lost goes with the Failure of a command whose exit was never recorded,
	// and which is certainly over.
	Lost bool
}
