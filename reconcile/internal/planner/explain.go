package planner

import (
	"fmt"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// standing sums a verdict up for the status file.
func (d *decision) standing(v *verdict, known queues) Standing {
	s := Standing{Desired: v.desired, Health: v.health, Phase: format.PhaseWaiting}
	step := v.step
	if step != nil && step.Action == state.Tidy {
		step = nil
	}
	switch {
	case len(v.blockers) > 0:
		s.Phase = v.blockers[0].Reason.Phase()
	case v.failure != nil:
		s.Phase = format.PhaseFailed
	case v.pausedAt != "" && (step == nil || step.Wait == format.Paused):
		s.Phase, s.Message = format.PhasePaused, "paused by "+v.pausedAt
	case v.external != "":
		s.Message = "waits for " + v.external
	case step == nil:
		s.Phase, s.Message = format.PhaseCurrent, v.health.Note
	case step.Wait == format.SourceUnavailable:
		s.Message = "waits for Git to answer and take upkeep's commits"
	case step.Wait == format.Locked:
		s.Message = "waits for another upkeep, which holds the Lease"
	case timed(step.Wait):
		s.Message = step.Why()
	case step.Action == state.Await:
		s.Message = "waits for its health to return"
	case !step.Moves():
		s.Phase = format.PhaseCurrent
	case len(step.After) > 0:
		var names []string
		for _, cause := range d.causes(v, known) {
			names = append(names, cause.name())
		}
		s.Message = "waits for " + format.List(names)
	default:
		s.Phase = format.PhaseUpgrading
	}
	return s
}

// queues has, for the verdicts that have been asked about, the components at the
// head of the queue that each stands in. It holds until a step's After changes.
type queues map[*verdict][]*verdict

func (d *decision) causes(v *verdict, known queues) []*verdict {
	heads, asked := known[v]
	if asked {
		return heads
	}
	known[v] = nil // A cycle ends here.
	for _, subject := range v.step.After {
		if other := d.verdicts[subject]; other.step == nil || len(other.step.After) == 0 || len(other.blockers) > 0 {
			heads = include(heads, other)
		} else {
			for _, head := range d.causes(other, known) {
				heads = include(heads, head)
			}
		}
	}
	known[v] = heads
	return heads
}

// next describes v's step if it has yet to start.
func (d *decision) next(v *verdict) *format.Next {
	switch {
	case v.step != nil && v.step.Wait == format.Locked:
	case v.step == nil || !v.step.Moves() || v.inHand:
		if v.external == "" {
			return nil
		}
		return &format.Next{Subject: v.subject, Reason: format.WaitingForExternal}
	}
	next := v.step.next()
	for _, subject := range v.step.After {
		// A paused component that is unwell has no step to speak for it.
		if other := d.verdicts[subject]; other.pausedAt != "" && !other.inHand {
			next = &format.Next{Subject: v.subject, Reason: format.Paused}
		}
	}
	return next
}

// driftWarnings reports drift that no step is about to put back.
func (d *decision) driftWarnings(v *verdict) []format.Finding {
	if len(v.drifted) == 0 || v.step != nil && v.step.Ready() && len(v.blockers) == 0 && !v.step.Retry {
		return nil
	}
	remedy := "it is put back once the waiting change to " + v.name() + " goes through"
	switch {
	case v.pausedAt != "":
		remedy = "end the pause to have it put back, or copy the change into Git first"
	case v.step != nil && v.step.Action == state.Repair:
		remedy = "upkeep puts it back as soon as it can"
	}
	return []format.Finding{{
		Subject: v.subject, Reason: format.Drifted, Remedy: remedy,
		Message: fmt.Sprintf("changed or deleted outside Git: %s", format.List(state.Names(v.drifted))),
	}}
}
