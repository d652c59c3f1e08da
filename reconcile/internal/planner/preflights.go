package planner

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// preflight runs every check over the whole way ahead, so that all that is
// wrong is reported together.
func (d *decision) preflight() {
	d.checkUnseen()
	d.checkTemplates()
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
		if !slices.Contains(d.route.Warnings, f) {
			d.route.Warnings = append(d.route.Warnings, f)
		}
	}
}

func (d *decision) leaveUnchecked(reasons ...format.Reason) {
	d.unchecked = append(d.unchecked, reasons...)
}

func (d *decision) checkTemplates() {
	rt := d.route
	d.warn(d.idleFailures...)
	for _, key := range d.templates {
		blockers, skipped := d.checkTemplate(key)
		if skipped {
			d.leaveUnchecked(format.CommandNotAllowed)
		}
		if v := d.verdicts[key.Subject]; v != nil && key.Task == state.Drive {
			if v.step != nil && v.step.Action == state.Upgrade {
				v.blockers = append(v.blockers, blockers...)
			}
			continue
		}
		rt.Blockers = append(rt.Blockers, slices.DeleteFunc(blockers, func(f format.Finding) bool { return slices.Contains(rt.Blockers, f) })...)
	}
}

func (d *decision) checkLegs() {
	rt := d.route
	driven := slices.DeleteFunc(slices.Clone(rt.Legs), func(l route.Leg) bool { return l.Pool.Driver == format.External })
	switch {
	case len(driven) == 0:
	case !d.seen.Live:
		d.leaveUnchecked(format.ClusterUnhealthy)
		if slices.ContainsFunc(driven, func(l route.Leg) bool { return l.Pool.Driver.ByNode() }) {
			d.leaveUnchecked(format.DrainBlocked, format.NoCapacity)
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
		if rt.Legs[0].Pool.Driver != format.External {
			d.checkHealth(rt.Legs[0])
		}
	}
}

func (d *decision) checkTemplate(key TemplateKey) (blockers []format.Finding, unchecked bool) {
	filled := d.filled[key]
	if filled.Failure != nil {
		return []format.Finding{*filled.Failure}, false
	}
	for _, dispute := range filled.Disputes {
		blockers = append(blockers, format.Finding{Subject: key.Subject, Reason: format.Conflict, Message: dispute,
			Remedy: "take that field out of the other tool's manifests, or it would undo each upgrade"})
	}
	if len(filled.Run.Command) > 0 && d.Preview && len(d.Allowed) == 0 {
		return blockers, true
	}
	return append(blockers, preflight.Command(key.Subject, filled.Run.Command, d.Allowed)...), false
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

func (d *decision) checkNodes(l route.Leg) {
	rt, members := d.route, d.route.Movable(l.Pool)
	old := func(n state.Node) bool { return !n.Kubelet.Reaches(l.To, l.Back) }
	blockers, stranded := preflight.Nodes(l.Pool, members, old)
	if stranded && l.Pool.Driver.ByNode() { // An acceptance would leave the rollout with no node to take.
		if !slices.Contains(rt.Blockers, blockers[0]) {
			rt.Blockers = append(rt.Blockers, blockers[0])
		}
		return
	}
	if drained, stuck := d.checkDrains(l); drained != nil {
		surge := l.Pool.Surge
		if slices.Contains(d.seen.Journal.Rollouts[l.Subject].Done, state.Fill) {
			surge = 0 // Those nodes are there now.
		}
		blockers = slices.Concat(blockers, stuck, preflight.Capacity(l.Pool, drained, d.seen.Nodes, d.seen.Workloads, surge))
	}
	for _, f := range blockers {
		// A pool that moves twice is told of once.
		if !slices.ContainsFunc(rt.Blockers, func(b format.Finding) bool { return b.Subject == f.Subject && b.Message == f.Message }) {
			rt.Block(f, rt.Target, l.To)
		}
	}
}

// checkDrains adds a leg's warnings to the route. It returns the nodes that
// upkeep has yet to drain for it, and what blocks that.
func (d *decision) checkDrains(l route.Leg) (drained []state.Node, blockers []format.Finding) {
	if d.seen.Workloads == nil || !l.Pool.Driver.ByNode() {
		return nil, nil
	}
	rt := d.route
	drained = slices.DeleteFunc(rt.Movable(l.Pool), func(n state.Node) bool { return n.Kubelet.Reaches(l.To, l.Back) })
	blockers, warnings := preflight.Drain(l.Pool, drained, d.seen.Workloads)
	d.warn(warnings...)
	return drained, blockers
}

// checkHealth refuses the next leg while the control plane or a component is
// unwell. A component that may yet recover within its timeout is awaited instead.
func (d *decision) checkHealth(next route.Leg) {
	finding := format.Finding{Subject: next.Subject, Reason: format.ClusterUnhealthy}
	if problem := d.seen.Problem; problem != "" {
		finding.Message, finding.Remedy = "the control plane is unwell: "+problem, "mend it first"
		d.route.Block(finding, d.route.Target, next.To)
	}
	var failed []string
	for _, v := range d.awaited(next) {
		if v.failure != nil || v.pausedAt != "" || len(v.blockers) > 0 {
			failed = append(failed, v.name())
		}
	}
	if failed != nil {
		finding.Message, finding.Remedy = "Kubernetes is not upgraded while a component is unwell: "+format.List(failed), "mend or revert that first"
		d.route.Block(finding, d.route.Target, next.To)
	}
}

// awaited are the components whose health a leg has to wait for.
func (d *decision) awaited(l route.Leg) (all []*verdict) {
	for _, c := range d.components {
		v := d.verdicts[c.subject]
		changing := v.inHand && v.step != nil && v.step.Moves()
		if unwell := v.unwell || c.Observe != nil && !v.health.OK(); (unwell || changing) && !d.replaced(c, v) {
			all = append(all, v)
		}
	}
	if len(all) > 0 && d.route.Accepts(format.Finding{Subject: l.Subject, Reason: format.ClusterUnhealthy}, l.To) {
		return nil
	}
	return all
}

// replaced reports whether c is unwell at a version that only a hop can take it
// from, and which may outlast that hop. Waiting for it would be waiting for ever.
func (d *decision) replaced(c *component, v *verdict) bool {
	rt := d.route
	running, _ := d.seen.Running(c.Component.Component)
	return len(rt.Stops) > 1 && !rt.Back && (v.unwell || !v.health.OK()) && (rt.Tracks(c.Name) || v.parked) &&
		route.WithinSkew(rt.Configured(c.Name), running, rt.KubernetesAt(1))
}
