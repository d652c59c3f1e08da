package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Task is a step that has its Work set, apart from what Template is to fill in.
type Task struct {
	Step
	Template *Template
}

// A Closing is how a rollout ends.
type Closing struct {
	// Result is Completed; RolledBack if it had moved nothing; or else Blocked.
	Result format.Result
	Nodes  []string
	// Paused means that a pause ended it, and not a change of version; Unsafe,
	// that the cluster has changed so that it would break the skew policy.
	Paused, Unsafe bool
}

// setDigests gives a rollout its digests: of what its driver does, and of all that Git says about it.
func (d *decision) setDigests(subject format.Subject, r *state.Rollout) {
	filled := func(task state.Task) Filled {
		return d.filled[TemplateKey{Subject: subject, Task: task, Version: r.To}]
	}
	r.Recipe = digest([]string{filled(state.Drive).Source, digest(filled(state.Drive).Run)})
	goal := cmp.Or(d.route.Goals[r.Pool.Name], d.route.Target)
	if name, addon := subject.Component(); addon {
		goal = cmp.Or(d.route.Configured(name).Version, goal)
	}
	// A release of another minor is nothing to this move, and must not set a failed driver going again.
	releases := slices.DeleteFunc(append([]format.Release{}, d.cluster.Kubernetes.Releases...), func(release format.Release) bool {
		minor := release.Version.Minor()
		return minor < min(r.From.Minor(), r.To.Minor()) || minor > max(r.From.Minor(), r.To.Minor())
	})
	r.Inputs = digest([]string{r.Recipe, filled(state.Before).Source, filled(state.Grow).Source, digest(r.Pool), digest(r.Vars), goal.String(), digest(releases)})
	r.Commit = d.Commit
}

// A rollout is the decision about one rollout.
type rollout struct {
	*decision
	k       *Kubernetes
	subject format.Subject
	r       state.Rollout
	// gate is what holds back anything that has not begun.
	gate *verdict
	// inputs are the rollout's as Git has them now, and paused is whether it pauses it.
	inputs string
	paused bool
	// unsafe means that it must not go on as the cluster now is.
	unsafe bool
}

// drive opens, carries on or closes the rollout of a leg.
func (d *decision) drive(k *Kubernetes, l route.Leg, v *verdict) {
	r, open := d.seen.Journal.Rollouts[l.Subject]
	v.step.Blocked = len(v.blockers) > 0
	if !d.seen.Live || !open && (!v.step.Ready() || d.Finishing || !d.route.AllowsKubelets(l.Pool, l.To)) {
		return
	}
	if !open {
		r = d.route.NewRollout(l)
		d.setDigests(l.Subject, &r)
		r.Size, r.Accepted, r.Behind = len(d.route.Members(l.Pool)), slices.Concat(d.route.Accepted, v.step.Accepted), map[string]string{}
		for _, c := range d.components {
			if d.verdicts[c.subject].postponed {
				r.Behind[c.Name] = c.inputs
			}
		}
	}
	r.Nodes, r.Done = maps.Clone(r.Nodes), slices.Clone(r.Done)
	for _, a := range v.step.Accepted { // A window may close, and be waived, halfway.
		if !slices.ContainsFunc(r.Accepted, func(b format.Acceptance) bool { return a.Reason == b.Reason && a.Why == b.Why }) {
			r.Accepted = append(slices.Clip(r.Accepted), a)
		}
	}
	dr := &rollout{decision: d, k: k, subject: l.Subject, r: r, gate: v}
	var over bool
	if !open || dr.amend() {
		over = dr.advance()
	} else {
		over = dr.windDown()
	}
	if !open && over {
		delete(k.Closed, l.Subject) // There was nothing to do after all.
	} else if !over {
		k.Rollouts[l.Subject] = dr.r
	}
}

func (d *rollout) done(task state.Task) bool { return slices.Contains(d.r.Done, task) }

// empty reports whether the rollout is that of a pool without nodes.
func (d *rollout) empty() bool { return d.r.Size == 0 && d.r.Pool.Name != "" }

// goal is what the cluster has to show at the end of the rollout.
func (d *rollout) goal() state.Goal {
	g := state.Goal{Version: d.r.To, Back: d.r.Back, Nodes: d.r.Pool.Nodes, Kubelets: true}
	switch name, addon := d.subject.Component(); {
	case addon:
		c := d.route.Configured(name)
		return state.Goal{Version: d.r.To, Component: &c}
	case d.subject == format.ControlPlane:
		g.Servers, g.Steady = true, true
	default:
		g.Size = min(d.r.Size, 1) // A provider may take all the old nodes away first.
	}
	return g
}

// advance adds the rollout's next tasks, or closes it and reports that it is over.
func (d *rollout) advance() (over bool) {
	d.expireHook()
	r := d.r
	d.continueNodes()
	switch surges := r.Pool.Surge > 0 && r.Pool.Driver.ByNode(); {
	case r.Failed:
	case r.Pool.Before != nil && !d.done(state.Before):
		d.add(state.Before, state.Goal{}, true)
	case surges && !d.done(state.Grow) && len(r.Moved)+len(r.Nodes) == 0:
		d.add(state.Grow, state.Goal{}, true)
	case d.done(state.Grow) && !d.done(state.Fill):
		skipped := len(d.route.Members(r.Pool)) - len(d.route.Movable(r.Pool))
		d.add(state.Fill, state.Goal{Nodes: r.Pool.Nodes, Size: r.Size - skipped + r.Pool.Surge}, false)
	case r.Pool.Driver.ByNode():
		return d.startNodes() && d.close(format.Completed)
	case !d.done(state.Drive):
		goal := d.goal()
		if d.empty() {
			goal = state.Goal{} // With no nodes, nothing but its exit can vouch for the driver.
		}
		d.add(state.Drive, goal, true)
	case !d.done(state.Arrive) && !d.empty():
		d.add(state.Arrive, d.goal(), false)
	default:
		return d.close(format.Completed)
	}
	return false
}

// expireHook has before run again if its hop is held up: a snapshot must not be days old when the hop starts.
func (d *rollout) expireHook() {
	begun := d.done(state.Drive) || d.inHand(d.subject, state.Drive) || len(d.r.Nodes) > 0 || d.moved()
	if d.done(state.Before) && d.held() && !begun {
		d.r.Done, d.r.Attempt = slices.DeleteFunc(d.r.Done, func(t state.Task) bool { return t == state.Before }), d.r.Attempt+1
	}
}

// windDown lets what is in hand finish, undoes what has had no effect, and closes.
func (d *rollout) windDown() (over bool) {
	r := &d.r
	d.gate.failure = nil
	maps.DeleteFunc(r.Nodes, func(_ string, n state.NodeProgress) bool { return n.Failed || n.Revived || n.Task == state.Drain })
	d.continueNodes()
	for _, task := range []state.Task{state.Before, state.Grow, state.Drive} {
		if d.inHand(d.subject, task) {
			d.add(task, state.Goal{}, false) // A driver that runs is never cut short.
			return false
		}
	}
	if len(r.Nodes) > 0 {
		return false
	}
	moved, legs := d.moved(), d.route.Legs
	// A request that the very next leg overwrites need not be taken back first.
	superseded := len(legs) > 0 && legs[0].Subject == d.subject && legs[0].Pool.Driver == r.Pool.Driver && !d.paused && len(d.route.Blockers) == 0
	withdraws := r.Pool.Driver == format.ManifestsDriver && len(r.Asked.Objects) > 0 && !moved && !superseded && !d.done(state.Withdraw) && !r.From.IsZero()
	if withdraws || r.Grown && !d.done(state.Shrink) {
		if failure, failed := d.seen.Journal.Failures[d.subject]; r.Abandoned && r.Failed && failed { // Undoing has failed too.
			d.gate.failure = &failure.Finding
			return false
		}
		r.Abandoned, r.Failed, r.Inputs = true, false, d.inputs
	}
	if withdraws {
		d.add(state.Withdraw, state.Goal{}, false)
		return false
	}
	if moved {
		return d.close(format.Blocked)
	}
	return d.close(format.RolledBack)
}

// close ends the rollout, once a pool that has grown has shrunk again.
func (d *rollout) close(result format.Result) (over bool) {
	if d.r.Grown && !d.done(state.Shrink) {
		d.add(state.Shrink, state.Goal{}, false)
		return false
	}
	closing := Closing{result, slices.Concat(d.r.Served, d.r.Moved), d.paused, d.unsafe}
	if _, addon := d.subject.Component(); !d.r.Pool.Driver.ByNode() && !addon && result != format.RolledBack {
		for _, n := range d.route.Movable(d.r.Pool) {
			if n.Kubelet.Reaches(d.r.To, d.r.Back) {
				closing.Nodes = append(closing.Nodes, n.Name)
			}
		}
	}
	closing.Nodes = slices.Compact(slices.Sorted(slices.Values(closing.Nodes)))
	d.k.Closed[d.subject] = closing
	return true
}
