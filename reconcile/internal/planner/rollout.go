package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Task is a step that has its Work set, apart from what Errand is to fill in.
type Task struct {
	Step
	Errand *Errand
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

// rollout is the record that would open for a leg.
func (j *journey) rollout(l leg) state.Rollout {
	return state.Rollout{
		From: l.From, To: l.To, Back: l.back, Pool: l.pool, Vars: l.vars, FormerVars: j.varsAt(l.From.Release()),
		Kubernetes: j.kubernetesAt(l.Slot), Started: j.now.UTC().Truncate(time.Millisecond),
	}
}

// addonLeg is the move of an observed component by its command.
func (j *journey) addonLeg(c format.Component, from format.Version) leg {
	return leg{
		Move: route.Move{From: from, To: c.Version}, subject: format.ComponentSubject(c.Name), vars: c.Vars,
		pool: format.Pool{Driver: format.CommandDriver, Timeout: c.Timeout, Action: format.Action{Command: c.Command, Dir: c.Dir, Env: c.Env}},
	}
}

// rewritten is an open rollout as Git would now have it driven, if it still would.
func (j *journey) rewritten(subject format.Subject, r state.Rollout) (state.Rollout, bool) {
	if name, addon := subject.Component(); addon {
		l := j.addonLeg(j.configured(name), r.From)
		r.Pool, r.Vars = l.pool, l.vars
		return r, len(l.pool.Action.Command) > 0
	}
	for _, pool := range append([]format.Pool{j.cluster.ControlPlane}, j.cluster.Pools...) {
		if pool.Subject() == subject && pool.Driver == r.Pool.Driver {
			if pool.Resize == nil && (r.Grown || j.seen.Journal.InHand[subject].Task == state.Grow) {
				pool.Resize = r.Pool.Resize // It has to shrink again, whatever Git says now.
			}
			r.Pool, r.Vars = pool, j.varsAt(r.To)
			return r, true
		}
	}
	return r, false
}

// seal gives a rollout its digests: of what its driver does, and of all that Git says about it.
func (d *decision) seal(subject format.Subject, r *state.Rollout) {
	trial := func(task state.Task) Trial { return d.trials[ErrandKey{Subject: subject, Task: task, Version: r.To}] }
	r.Recipe = digest([]string{trial(state.Drive).Source, digest(trial(state.Drive).Run)})
	goal := cmp.Or(d.journey.goals[r.Pool.Name], d.journey.target)
	if name, addon := subject.Component(); addon {
		goal = cmp.Or(d.journey.configured(name).Version, goal)
	}
	// A release of another minor is nothing to this move, and must not set a failed driver going again.
	releases := slices.DeleteFunc(append([]format.Release{}, d.cluster.Kubernetes.Releases...), func(release format.Release) bool {
		minor := release.Version.Minor()
		return minor < min(r.From.Minor(), r.To.Minor()) || minor > max(r.From.Minor(), r.To.Minor())
	})
	r.Inputs = digest([]string{r.Recipe, trial(state.Before).Source, trial(state.Grow).Source, digest(r.Pool), digest(r.Vars), goal.String(), digest(releases)})
	r.Commit = d.Commit
}

// A driving is the decision about one rollout.
type driving struct {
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
func (d *decision) drive(k *Kubernetes, l leg, v *verdict) {
	r, open := d.seen.Journal.Rollouts[l.subject]
	v.step.Blocked = len(v.blockers) > 0
	if !d.seen.Live || !open && (!v.step.Ready() || d.Finishing || !d.bears(l.pool, l.To)) {
		return
	}
	if !open {
		r = d.journey.rollout(l)
		d.seal(l.subject, &r)
		r.Size, r.Accepted, r.Behind = len(d.journey.members(l.pool)), slices.Concat(d.journey.accepted, v.step.Accepted), map[string]string{}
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
	dr := &driving{decision: d, k: k, subject: l.subject, r: r, gate: v}
	var over bool
	if !open || dr.reconsider() {
		over = dr.advance()
	} else {
		over = dr.windDown()
	}
	if !open && over {
		delete(k.Closed, l.subject) // There was nothing to do after all.
	} else if !over {
		k.Rollouts[l.subject] = dr.r
	}
}

func (d *driving) done(task state.Task) bool { return slices.Contains(d.r.Done, task) }

// empty reports whether the rollout is that of a pool without nodes.
func (d *driving) empty() bool { return d.r.Size == 0 && d.r.Pool.Name != "" }

// goal is what the cluster has to show at the end of the rollout.
func (d *driving) goal() state.Goal {
	g := state.Goal{Version: d.r.To, Back: d.r.Back, Nodes: d.r.Pool.Nodes, Kubelets: true}
	switch name, addon := d.subject.Component(); {
	case addon:
		c := d.journey.configured(name)
		return state.Goal{Version: d.r.To, Component: &c}
	case d.subject == format.ControlPlane:
		g.Servers, g.Steady = true, true
	default:
		g.Size = min(d.r.Size, 1) // A provider may take all the old nodes away first.
	}
	return g
}

// advance adds the rollout's next tasks, or closes it and reports that it is over.
func (d *driving) advance() (over bool) {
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
		skipped := len(d.journey.members(r.Pool)) - len(d.journey.movable(r.Pool))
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
func (d *driving) expireHook() {
	begun := d.done(state.Drive) || d.inHand(d.subject, state.Drive) || len(d.r.Nodes) > 0 || d.moved()
	if d.done(state.Before) && d.held() && !begun {
		d.r.Done, d.r.Attempt = slices.DeleteFunc(d.r.Done, func(t state.Task) bool { return t == state.Before }), d.r.Attempt+1
	}
}

// windDown lets what is in hand finish, undoes what has had no effect, and closes.
func (d *driving) windDown() (over bool) {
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
	moved, legs := d.moved(), d.journey.legs
	// A request that the very next leg overwrites need not be taken back first.
	superseded := len(legs) > 0 && legs[0].subject == d.subject && legs[0].pool.Driver == r.Pool.Driver && !d.paused && len(d.journey.blockers) == 0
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
func (d *driving) close(result format.Result) (over bool) {
	if d.r.Grown && !d.done(state.Shrink) {
		d.add(state.Shrink, state.Goal{}, false)
		return false
	}
	closing := Closing{result, slices.Concat(d.r.Served, d.r.Moved), d.paused, d.unsafe}
	if _, addon := d.subject.Component(); !d.r.Pool.Driver.ByNode() && !addon && result != format.RolledBack {
		for _, n := range d.journey.movable(d.r.Pool) {
			if n.Kubelet.Reaches(d.r.To, d.r.Back) {
				closing.Nodes = append(closing.Nodes, n.Name)
			}
		}
	}
	closing.Nodes = slices.Compact(slices.Sorted(slices.Values(closing.Nodes)))
	d.k.Closed[d.subject] = closing
	return true
}
