package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Kubernetes is the part of a plan that concerns the control plane and the pools.
type Kubernetes struct {
	// Desired is zero if the version is not upkeep's to change.
	Desired format.Version
	Pools   map[string]format.Version
	// Phase is empty if there is nothing to do; Message says what is waited for.
	Phase   format.Phase
	Message string
	// NotUpgradeable says why the next minor would break the skew policy, if it would.
	NotUpgradeable string
	// Notes are for whoever reads the plan.
	Notes []string

	// Rollouts are those that should be open now, and Closed says how the others ended.
	Rollouts map[format.Subject]state.Rollout
	Closed   map[format.Subject]Closing
	// Tasks are the work that the open rollouts have in hand, or can start now.
	Tasks []Task
}

// upgrade decides about the route's legs, and returns a step for each.
func (d *decision) upgrade(p *Plan, ordered []*verdict) []Step {
	rt, k := d.route, &p.Kubernetes
	k.Desired, k.Pools, k.NotUpgradeable = rt.Target, rt.Goals, rt.NotUpgradeable()
	k.Rollouts, k.Closed = map[format.Subject]state.Rollout{}, map[format.Subject]Closing{}
	if len(rt.Servers()) == 0 {
		k.Desired = d.cluster.Kubernetes.Version
	}
	steps := make([]Step, len(rt.Legs))
	for i, l := range rt.Legs {
		steps[i] = Step{Step: state.Step{Subject: l.Subject, Action: state.Upgrade, From: l.From, To: state.Target{Version: l.To}}, Driver: l.Pool.Driver}
		if i > 0 {
			steps[i].After = []format.Subject{rt.Legs[i-1].Subject}
		}
		if note := fmt.Sprintf("%s is external, and may move at every hop", l.Subject); l.Pool.Driver == format.External &&
			l.Pool.Name != "" && len(rt.Stops) > 2 && !slices.Contains(k.Notes, note) {
			k.Notes = append(k.Notes, note)
		}
	}

	head, open := d.head()
	if head == nil {
		d.idle(p)
		return steps
	}
	v := &verdict{subject: head.Subject, pausedAt: d.cluster.PausedAt, inHand: open,
		step: &Step{Step: state.Step{Subject: head.Subject, Action: state.Upgrade, From: head.From, To: state.Target{Version: head.To}}, Driver: head.Pool.Driver}}
	d.verdicts[v.subject] = v
	first := d.gateLeg(v, *head, ordered)
	if d.verdicts[format.ControlPlane] == nil {
		// Parked components wait for the control plane, which waits for the head.
		d.verdicts[format.ControlPlane] = &verdict{subject: format.ControlPlane, step: &Step{After: []format.Subject{head.Subject}}}
	}
	if !open && (len(v.blockers) > 0 || v.step.Wait == format.Paused) {
		d.holdStops()
	}
	if !open && !d.stuck(v) || open && v.failure == nil && len(v.blockers) == 0 && v.step.Wait == "" {
		d.postpone(head.Subject, first, time.Time{})
	} else if !v.step.At.IsZero() && len(v.blockers) == 0 {
		d.postpone(head.Subject, first, v.step.At)
	}
	d.drive(k, *head, v)
	d.reschedule()

	if len(rt.Legs) > 0 && rt.Legs[0].Subject == head.Subject && rt.Legs[0].To == head.To {
		steps[0] = *v.step
	} else if len(steps) > 0 {
		steps[0].After = []format.Subject{head.Subject}
	}
	d.explainLeg(p, v)
	return steps
}

// head is the leg in hand, or else the first one ahead.
func (d *decision) head() (_ *route.Leg, open bool) {
	for _, subject := range sortedKeys(d.seen.Journal.Rollouts) {
		if _, addon := subject.Component(); !addon {
			r := d.seen.Journal.Rollouts[subject]
			l := route.Leg{Subject: subject, Pool: r.Pool, Back: r.Back}
			l.From, l.To = r.From, r.To
			return &l, true
		}
	}
	if len(d.route.Legs) == 0 {
		return nil, false
	}
	return &d.route.Legs[0], false
}

// idle reports on a cluster that has no leg to take.
func (d *decision) idle(p *Plan) {
	rt := d.route
	p.Blockers = append(p.Blockers, rt.Blockers...)
	d.verdicts[format.ControlPlane] = &verdict{subject: format.ControlPlane, blockers: rt.Blockers}
	for _, pool := range d.cluster.Pools {
		behind := func(n state.Node) bool { return !n.Kubelet.Reaches(rt.Goals[pool.Name], false) }
		if pool.Paused && slices.ContainsFunc(rt.Movable(pool), behind) && p.Next == nil {
			p.Next = &format.Next{Subject: pool.Subject(), Reason: format.Paused}
			p.Kubernetes.Phase, p.Kubernetes.Message = format.PhasePaused, fmt.Sprintf("%s is paused short of %s", pool.Subject(), rt.Goals[pool.Name])
		}
	}
}

// gateLeg sets what holds the head back. For a rollout in hand, that is what
// holds its next node or driver. It returns the components that go first.
func (d *decision) gateLeg(v *verdict, l route.Leg, ordered []*verdict) (first map[*verdict]bool) {
	rt, step := d.route, v.step
	v.blockers = rt.Blockers
	if v.inHand {
		// A hop that has begun must be able to finish, whatever has become of the rest of the way.
		v.blockers = slices.DeleteFunc(slices.Clone(rt.Blockers), func(f format.Finding) bool {
			return f.Subject != l.Subject || slices.Contains([]format.Reason{format.Downgrade, format.MissingRelease, format.KubeletSkew}, f.Reason)
		})
	} else {
		first = d.prerequisites(l, ordered)
	}
	if failure, failed := d.seen.Journal.Failures[l.Subject]; failed && v.inHand {
		v.failure = &failure.Finding
	}
	waitsFor := map[*verdict]bool{}
	for _, ailing := range d.awaited(l) {
		waitsFor[ailing] = l.Pool.Driver != format.External
	}
	for _, other := range ordered {
		if first[other] || waitsFor[other] {
			step.After = append(step.After, other.subject)
		}
	}

	switch {
	case v.pausedAt != "":
		step.Wait = format.Paused
	case d.Hold != "":
		step.Wait = d.Hold
	case v.inHand:
		d.scheduleLeg(v, l)
	case l.Pool.Driver == format.External:
		step.Wait, v.external = format.WaitingForExternal, fmt.Sprintf("someone else to upgrade it to %s", l.To)
	case l.Subject == format.ControlPlane && d.poolInFlux() != "":
		step.Wait, v.external = format.WaitingForExternal, d.poolInFlux()+" to finish changing version"
	default:
		d.scheduleLeg(v, l)
	}
	return first
}

// poolInFlux names a pool that someone else is visibly in the middle of upgrading.
func (d *decision) poolInFlux() string {
	for _, pool := range d.cluster.Pools {
		nodes := d.route.Movable(pool)
		if d.seen.Live && !pool.Driver.ByNode() && !pool.Paused && len(route.Kubelets(nodes)) > 1 &&
			slices.ContainsFunc(nodes, func(n state.Node) bool { return n.Cordoned || !n.Ready }) {
			return string(pool.Subject())
		}
	}
	return ""
}

// holdStops keeps components from a stop that serves only a way that is barred.
func (d *decision) holdStops() {
	for _, c := range d.components {
		v := d.verdicts[c.subject]
		onTheWay := c.Version != d.route.Configured(c.Name).Version && (!d.route.Tracks(c.Name) || c.Version != d.seen.Kubernetes().Release())
		if onTheWay && v.step != nil && v.step.Moves() && !v.inHand {
			v.step.After, v.parked = []format.Subject{format.ControlPlane}, true
			for _, other := range d.components {
				if o := d.verdicts[other.subject]; o.step != nil && !d.reliesOn(other, c) {
					o.step.After = slices.DeleteFunc(o.step.After, func(s format.Subject) bool { return s == v.subject })
				}
			}
		}
	}
}

// explainLeg puts the head's verdict into the plan.
func (d *decision) explainLeg(p *Plan, v *verdict) {
	k := &p.Kubernetes
	p.Blockers = append(p.Blockers, d.route.Blockers...)
	if v.failure != nil {
		p.Failures = append(p.Failures, *v.failure)
	}
	standing := d.standing(v, queues{})
	k.Phase, k.Message = standing.Phase, v.name()+" "+standing.Message
	working := slices.ContainsFunc(k.Tasks, func(t Task) bool { return t.Work.Of == v.step.Subject && t.Ready() })
	switch {
	case working && !k.Phase.Troubled():
		k.Phase, k.Message = format.PhaseUpgrading, ""
	case standing.Message == "":
		k.Message = ""
	}
	if !working || len(k.Rollouts) == 0 || !v.inHand || v.step.Wait != "" {
		p.Next = v.step.next()
	} else if legs := d.route.Legs; len(legs) > 1 {
		p.Next = &format.Next{Subject: legs[1].Subject}
	}
}

// driveAddons moves the observed components that have a command.
func (d *decision) driveAddons(k *Kubernetes) {
	for _, c := range d.components {
		v := d.verdicts[c.subject]
		if _, open := d.seen.Journal.Rollouts[v.subject]; v.step != nil && v.step.Action == state.Upgrade && (open || len(c.Command) > 0) {
			d.drive(k, d.route.AddonLeg(c.Component.Component, v.step.From), v)
		}
	}
	for subject := range d.seen.Journal.Rollouts {
		_, open := k.Rollouts[subject]
		if _, closed := k.Closed[subject]; !open && !closed {
			k.Closed[subject] = Closing{Result: format.RolledBack} // a component that is no longer observed
		}
	}
}

// uncordon lifts upkeep's cordons that no rollout has in hand.
func (d *decision) uncordon(k *Kubernetes) {
	for _, n := range d.seen.Nodes {
		subject := format.NodeSubject(n.Name)
		// A rollout that has only just closed may be followed by one that wants the node.
		if !n.Ours || !n.Ready || len(k.Closed) > 0 || d.Hold == format.Locked || slices.ContainsFunc(sortedKeys(k.Rollouts), func(s format.Subject) bool {
			_, inHand := k.Rollouts[s].Nodes[n.Name]
			return inHand
		}) {
			continue
		}
		work := &state.Work{Task: state.Uncordon, ID: digest(subject)[:16], Of: subject, Node: n.Name}
		k.Tasks = append(k.Tasks, Task{Step: Step{Step: state.Step{Subject: subject, Action: state.Upgrade, Inputs: work.ID, Work: work}}})
	}
}
