package state

import (
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// The Journal is upkeep's memory in a cluster. A step starts only after a
// write to it, and one write both ends a step and numbers its event.
type Journal struct {
	// Cluster is the name that the cluster goes by in the repository.
	Cluster string `json:"cluster"`
	// Commit is the one last acted on.
	Commit string `json:"commit"`
	// LastEvent is the highest number given out.
	LastEvent int                        `json:"lastEvent"`
	Events    []format.Event             `json:"events,omitempty"`
	InHand    map[format.Subject]InHand  `json:"inHand,omitempty"`
	Failures  map[format.Subject]Failure `json:"failures,omitempty"`
	// Repairs sums up each subject's repeated drift while Git is unavailable. They get their numbers on its return.
	Repairs map[format.Subject]format.Event `json:"repairs,omitempty"`
	// Blocked holds the blockers that have had their event.
	Blocked  map[format.Subject][]format.Finding `json:"blocked,omitempty"`
	Rollouts map[format.Subject]Rollout          `json:"rollouts,omitempty"`
	Progress Progress                            `json:"progress,omitzero"`
	// Hopped is when the control plane last arrived at a version.
	Hopped time.Time `json:"lastHopFinished,omitzero"`
	// Driven is the version that each pool was last given, which is all that tells of an empty one.
	Driven map[string]format.Version `json:"driven,omitempty"`
	// Pause stands from "upkeep pause" to "upkeep resume".
	Pause   *format.Pause              `json:"pause,omitempty"`
	Sighted map[format.Subject]Sighted `json:"lastSeen,omitempty"`
	Stored  Stored                     `json:"-"`
}

// Clone returns a copy that can be changed, with all its maps made.
func (j Journal) Clone() Journal {
	j.Events, j.Repairs = slices.Clone(j.Events), copyOf(j.Repairs)
	j.InHand, j.Failures, j.Blocked = copyOf(j.InHand), copyOf(j.Failures), copyOf(j.Blocked)
	j.Rollouts, j.Driven, j.Sighted = copyOf(j.Rollouts), copyOf(j.Driven), copyOf(j.Sighted)
	return j
}

func copyOf[K comparable, V any](m map[K]V) map[K]V {
	c := make(map[K]V, len(m))
	maps.Copy(c, m)
	return c
}

// InHand is a step that has started and not ended.
type InHand struct {
	Action Action         `json:"action"`
	From   format.Version `json:"from,omitzero"`
	To     format.Version `json:"to,omitzero"`
	Inputs string         `json:"inputs"`
	// Task and Run are those of an Upgrade.
	Task Task `json:"task,omitempty"`
	Run  Run  `json:"run,omitzero"`
	// By is the reconciler that works on it.
	By       string         `json:"by"`
	Request  format.Request `json:"request,omitzero"`
	Started  time.Time      `json:"started"`
	Deadline time.Time      `json:"deadline"`
	// Announced means that it needs no Started event, or has had it.
	Announced bool `json:"announced,omitempty"`
	// Resumed means that an earlier attempt may have done part of it.
	Resumed bool `json:"resumed,omitempty"`
}

// A Failure stands until its subject succeeds, its inputs change, or someone retries it.
type Failure struct {
	format.Finding
	Action Action `json:"action"`
	Inputs string `json:"inputs"`
	// Culprit is the object at fault. With the reason it tells a repeated
	// failure from a new one, since a server's words may vary.
	Culprit  Ref           `json:"object,omitzero"`
	Rollback RollbackState `json:"rollback,omitempty"`
}

// RollbackState says how far the undoing of a failed step has come.
type RollbackState string

// A failure with either state is not tried again by itself.
const (
	RollbackDue  RollbackState = "Due"
	RollbackOver RollbackState = "Over"
)
