package planner

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/source/format"
)

// preflight runs every check over the whole way ahead, so that all that is
// wrong is reported together.
func (d *decision) preflight() {
	d.checkUnseen()
	d.checkErrands()
	d.checkAPIs()
	d.checkCalls()
	d.checkImages()
	d.checkPins()
	d.checkEffects()
	d.checkLegs()
	d.checkOverdue()
}

// refuse holds a component's step back, unless a reviewer has accepted the finding.
func (d *decision) refuse(v *verdict, f format.Finding) {
	f.Remedy += "; or " + d.toAccept(f.Reason, v.step)
	v.blockers = append(v.blockers, f)
	d.accept(v)
}

func (d *decision) warn(findings ...format.Finding) {
	for _, f := range findings {
		if !slices.Contains(d.journey.warnings, f) {
			d.journey.warnings = append(d.journey.warnings, f)
		}
	}
}

func (d *decision) uncheck(reasons ...format.Reason) { d.unchecked = append(d.unchecked, reasons...) }

func (d *decision) checkErrands() {
	j := d.journey
	for _, key := range d.errands {
		blockers, skipped := d.checkErrand(key)
		if skipped {
			d.uncheck(format.CommandNotAllowed)
		}
		if v := d.verdicts[key.Subject]; v != nil && key.Task == state.Drive {
			if v.step != nil && v.step.Action == state.Upgrade {
				v.blockers = append(v.blockers, blockers...)
			}
			continue
		}
		j.blockers = append(j.blockers, slices.DeleteFunc(blockers, func(f format.Finding) bool { return slices.Contains(j.blockers, f) })...)
	}
}

func (d *decision) checkLegs() {
	j := d.journey
	driven := slices.DeleteFunc(slices.Clone(j.legs), func(l leg) bool { return l.pool.Driver == format.External })
	switch {
	case len(driven) == 0:
	case !d.seen.Live:
		d.uncheck(format.ClusterUnhealthy)
		if slices.ContainsFunc(driven, func(l leg) bool { return l.pool.Driver.ByNode() }) {
			d.uncheck(format.DrainBlocked, format.NoCapacity)
		}
	case d.disrupting():
		// What is unwell or crowded now may be upkeep's own doing, but a warning tells why a drain waits.
		for _, l := range driven {
			d.checkDrains(l)
		}
	default:
		for _, l := range driven {
			d.checkNodes(l)
		}
		if j.legs[0].pool.Driver != format.External {
			d.checkHealth(j.legs[0])
		}
	}
}

func (d *decision) checkErrand(key ErrandKey) (blockers []format.Finding, unchecked bool) {
	trial := d.trials[key]
	if trial.Failure != nil {
		return []format.Finding{*trial.Failure}, false
	}
	for _, dispute := range trial.Disputes {
		blockers = append(blockers, format.Finding{Subject: key.Subject, Reason: format.Conflict, Message: dispute,
			Remedy: "take that field out of the other tool's manifests, or it would undo each upgrade"})
	}
	if len(trial.Run.Command) > 0 && d.Preview && len(d.Allowed) == 0 {
		return blockers, true
	}
	return append(blockers, preflight.Command(key.Subject, trial.Run.Command, d.Allowed)...), false
}

// disrupting reports whether a driver or a drain is at work.
func (d *decision) disrupting() bool {
	for _, r := range d.seen.Journal.Rollouts {
		if len(r.Nodes) > 0 || !r.Pool.Driver.ByNode() && !r.Deadline.IsZero() && !r.Failed {
			return true
		}
	}
	return false
}

func (d *decision) checkNodes(l leg) {
	j, members := d.journey, d.journey.movable(l.pool)
	old := func(n state.Node) bool { return !n.Kubelet.Reaches(l.To, l.back) }
	blockers, stranded := preflight.Nodes(l.pool, members, old)
	if stranded && l.pool.Driver.ByNode() { // An acceptance would leave the rollout with no node to take.
		if !slices.Contains(j.blockers, blockers[0]) {
			j.blockers = append(j.blockers, blockers[0])
		}
		return
	}
	if drained, stuck := d.checkDrains(l); drained != nil {
		surge := l.pool.Surge
		if slices.Contains(d.seen.Journal.Rollouts[l.subject].Done, state.Fill) {
			surge = 0 // Those nodes are there now.
		}
		blockers = slices.Concat(blockers, stuck, preflight.Capacity(l.pool, drained, d.seen.Nodes, d.seen.Workloads, surge))
	}
	for _, f := range blockers {
		// A pool that moves twice is told of once.
		if !slices.ContainsFunc(j.blockers, func(b format.Finding) bool { return b.Subject == f.Subject && b.Message == f.Message }) {
			j.block(f, j.target, l.To)
		}
	}
}

// checkDrains adds a leg's warnings to the journey. It returns the nodes that
// upkeep has yet to drain for it, and what blocks that.
func (d *decision) checkDrains(l leg) (drained []state.Node, blockers []format.Finding) {
	if d.seen.Workloads == nil || !l.pool.Driver.ByNode() {
		return nil, nil
	}
	j := d.journey
	drained = slices.DeleteFunc(j.movable(l.pool), func(n state.Node) bool { return n.Kubelet.Reaches(l.To, l.back) })
	blockers, warnings := preflight.Drain(l.pool, drained, d.seen.Workloads)
	d.warn(warnings...)
	return drained, blockers
}

// checkHealth refuses the next leg while the control plane or a component is
// unwell. A component that may yet recover within its timeout is awaited instead.
func (d *decision) checkHealth(next leg) {
	finding := format.Finding{Subject: next.subject, Reason: format.ClusterUnhealthy}
	if problem := d.seen.Problem; problem != "" {
		finding.Message, finding.Remedy = "the control plane is unwell: "+problem, "mend it first"
		d.journey.block(finding, d.journey.target, next.To)
	}
	var failed []string
	for _, v := range d.ailing(next) {
		if v.failure != nil || v.pausedAt != "" || len(v.blockers) > 0 {
			failed = append(failed, v.name())
		}
	}
	if failed != nil {
		finding.Message, finding.Remedy = "Kubernetes is not upgraded while a component is unwell: "+format.List(failed), "mend or revert that first"
		d.journey.block(finding, d.journey.target, next.To)
	}
}

// ailing are the components whose health a leg has to wait for.
func (d *decision) ailing(l leg) (all []*verdict) {
	for _, c := range d.components {
		v := d.verdicts[c.subject]
		changing := v.inHand && v.step != nil && v.step.Moves()
		if unwell := v.unwell || c.Observe != nil && !v.health.OK(); (unwell || changing) && !d.replaced(c, v) {
			all = append(all, v)
		}
	}
	if len(all) > 0 && d.journey.accepts(format.Finding{Subject: l.subject, Reason: format.ClusterUnhealthy}, l.To) {
		return nil
	}
	return all
}

// replaced reports whether c is unwell at a version that only a hop can take it
// from, and which may outlast that hop. Waiting for it would be waiting for ever.
func (d *decision) replaced(c *component, v *verdict) bool {
	j := d.journey
	running, _ := d.seen.Running(c.Component.Component)
	return len(j.stops) > 1 && !j.back && (v.unwell || !v.health.OK()) && (j.tracks(c.Name) || v.parked) &&
		withinSkew(j.configured(c.Name), running, j.kubernetesAt(1))
}
