package planner

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// checkSupport holds a version back from a Kubernetes that it does not run on.
func (d *decision) checkSupport(v *verdict, c *component) {
	running := d.seen.Kubernetes()
	supported, listed := c.Supported(c.Version)
	if running.IsZero() || len(c.Versions) == 0 || c.Version.IsZero() {
		return
	}
	if supported.Place(running) == 0 { // Halfway through a hop, it has to suit both sides.
		running = d.seen.APIServers[len(d.seen.APIServers)-1]
	}
	finding := format.Finding{Subject: v.subject, Reason: format.Incompatible}
	accept := d.toAccept(format.Incompatible, &Step{Step: state.Step{Subject: v.subject, To: c.target}})
	switch place := supported.Place(running); {
	case !listed:
		finding.Message = fmt.Sprintf("the versions of %s do not say which Kubernetes %s supports", c.Name, c.Version)
		finding.Remedy = fmt.Sprintf("add %s to versions in components/%s/component.yaml, or %s", c.Version, c.Name, accept)
	case place == 0:
		return
	default:
		finding.Message = fmt.Sprintf("%s %s supports Kubernetes %s, and the cluster runs %s", c.Name, c.Version, supported, running)
		finding.Remedy = "choose a version that supports it, or " + accept
		if _, accepted := d.acceptance(finding, c.Version); place < 0 && !accepted {
			v.external = fmt.Sprintf("Kubernetes %s, which %s needs", supported, c.Version)
			return
		}
	}
	v.blockers = append(v.blockers, finding)
}

// accept drops the blockers that a reviewer has let through, and keeps the
// acceptances with the step for the audit trail.
func (d *decision) accept(v *verdict) {
	v.blockers = slices.DeleteFunc(v.blockers, func(f format.Finding) bool {
		version := v.desired
		if v.step != nil {
			version = concerned(v.step)
		}
		a, ok := d.acceptance(f, version)
		if ok && v.step != nil && !slices.Contains(v.step.Accepted, a) {
			v.step.Accepted = append(v.step.Accepted, a)
		}
		return ok
	})
}

func (d *decision) acceptance(f format.Finding, version format.Version) (format.Acceptance, bool) {
	for _, a := range d.cluster.Accept {
		if a.Covers(f, version, d.Now) {
			return a, true
		}
	}
	return format.Acceptance{}, false
}

// concerned is the version that an acceptance of the step has to name.
func concerned(step *Step) format.Version {
	if step.Action == state.Remove {
		return step.From
	}
	return step.To.Version
}

// toAccept spells out the line that lets a blocker through.
func (d *decision) toAccept(reason format.Reason, step *Step) string {
	return route.HowToAccept(d.cluster, reason, step.Subject, concerned(step))
}

// gate sets why a step may not start, whatever the other components do.
func (d *decision) gate(v *verdict) {
	step := v.step
	if step == nil {
		return
	}
	hand, ok := d.seen.Journal.InHand[step.Subject]
	v.inHand = ok && hand.Inputs == step.Inputs && hand.Action == step.Action
	if step.Action == state.Upgrade {
		// Running its command again, after a failure, is a new start.
		r, open := d.seen.Journal.Rollouts[step.Subject]
		v.inHand = open && !r.Failed && (ok || slices.Contains(r.Done, state.Drive))
	}
	switch {
	case v.pausedAt != "" && !v.inHand:
		step.Wait = format.Paused
	case d.Hold == format.Locked:
		step.Wait = format.Locked
	case v.inHand:
	case d.Hold == format.SourceUnavailable && step.Moves() && step.Action != state.Rollback:
		step.Wait = format.SourceUnavailable
	case v.external != "" && (step.Action == state.Apply || step.Action == state.Upgrade):
		step.Wait = format.WaitingForExternal
	default:
		d.scheduleComponent(v)
	}
}
