// Package plan holds what "upkeep plan" prints, as plain data.
//
// Start at [Plan], which reconcile.Preview returns for each cluster, along with
// its [Impact]. Both come from the very decision that the loop acts on.
package plan

import (
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Plan is the way from what one cluster runs to what Git asks of it.
type Plan struct {
	// Steps change an object or a version. They are in an order in which they could run one after another.
	Steps []Step
	// Blockers keep a subject from starting; they include failed renders.
	Blockers []format.Finding
	// Failures are those of earlier steps that still stand.
	Failures []format.Finding
	Warnings []format.Finding
	// Unchecked are the findings that could not be ruled out, as without the cluster.
	Unchecked []format.Reason
	Next      *format.Next
	// Components includes those that are yet to be removed. It is nil if nothing could be decided.
	Components map[string]Standing
	// Kubernetes stands for the control plane and the pools. It is zero if they need nothing.
	Kubernetes Standing
	// Notes are for whoever reads the plan.
	Notes []string
}

// A Step is one change to one subject, and what holds it back.
type Step struct {
	Subject  format.Subject
	Action   state.Action
	From, To format.Version
	// Source is the digest of a component's inputs, as its status will have it.
	Source string
	// Installs means that the component has never run.
	Installs bool
	// Driver is set on a step of the control plane or a pool.
	Driver format.Driver
	// After are the subjects that must be healthy at their new version first.
	After   []format.Subject
	Blocked bool
	// Wait is why the step may not start, other steps aside, and At when it can, if that is known.
	Wait format.Reason
	At   time.Time
	// Why puts a wait for the calendar or for other clusters into words.
	Why string
	// Accepted are the blockers and waits that a reviewer has let through.
	Accepted []format.Acceptance
}

// A Standing is where a part of the cluster stands.
type Standing struct {
	Phase format.Phase
	// Message says what it waits for, or what else is worth knowing.
	Message string
}
