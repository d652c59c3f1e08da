package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// amend brings an open rollout into line with Git and with any retry, and
// reports whether it is still to go on.
func (d *rollout) amend() bool {
	r := &d.r
	_, failureStands := d.seen.Journal.Failures[d.subject]
	if r.Failed && !failureStands {
		d.restart()
	}
	fresh, driven := d.route.Rewritten(d.subject, *r)
	d.setDigests(d.subject, &fresh)
	unmoved := !r.Pool.Driver.ByNode() && !d.moved()
	d.inputs, d.paused = fresh.Inputs, driven && fresh.Pool.Paused || d.gate.pausedAt != ""
	switch {
	case r.Abandoned:
		if r.Failed && driven && fresh.Inputs != r.Inputs { // The commit may mend the undoing.
			r.Pool, r.Commit, r.Inputs = fresh.Pool, fresh.Commit, fresh.Inputs
			d.restart()
		} else if r.Failed && !driven { // No commit could, and the failure is on record.
			r.Done = append(r.Done, state.Shrink, state.Withdraw)
		}
	case d.noLongerSafe():
		d.unsafe, r.Nodes = true, nil
		return false
	case !d.route.AllowsKubelets(r.Pool, r.To):
		d.unsafe = true
	case driven && fresh.Pool.Paused, d.gate.pausedAt != "" && unmoved && r.Pool.Driver == format.ManifestsDriver:
	case driven && fresh.Inputs == r.Inputs:
		return true
	case driven && d.wanted():
		r.Outdated = d.tasksInHand()
		fresh.Outdated = r.Outdated
		if redo := unmoved && fresh.Recipe != r.Recipe; !redo || !d.inHand(d.subject, state.Drive) {
			if *r = fresh; r.Failed || redo {
				d.restart()
			}
			d.gate.failure = nil
		}
		return true
	}
	// What has begun to move finishes or fails first. A pool stops between nodes.
	return !r.Failed && !r.Abandoned && d.moved() && (d.subject == format.ControlPlane || !r.Pool.Driver.ByNode())
}

// noLongerSafe reports whether a hop that has yet to begin, perhaps after a failure,
// is no longer the next safe move: an old node may have joined since it opened.
func (d *rollout) noLongerSafe() bool {
	r, rt := d.r, d.route
	begun := len(r.Served) > 0 || d.done(state.Drive) || d.inHand(d.subject, state.Drive) ||
		slices.ContainsFunc(rt.Servers(), func(v format.Version) bool { return v.Reaches(r.To, r.Back) })
	for name, n := range r.Nodes {
		begun = begun || n.Task == state.Arrive || d.inHand(format.NodeSubject(name), n.Task)
	}
	if d.subject != format.ControlPlane || r.Failed || begun {
		return false
	}
	return len(rt.Legs) > 0 && rt.Legs[0].Subject != d.subject || slices.ContainsFunc(rt.Blockers, func(f format.Finding) bool {
		return f.Reason == format.KubeletSkew || f.Reason == format.ControlPlaneSkew
	})
}

// wanted reports whether the way that Git now asks for leads through the rollout's version.
func (d *rollout) wanted() bool {
	if name, addon := d.subject.Component(); addon {
		return d.byName[name] != nil && d.byName[name].Version == d.r.To
	}
	if i := slices.IndexFunc(d.route.Legs, func(l route.Leg) bool { return l.Subject == d.subject }); i >= 0 && d.route.Legs[i].To == d.r.To {
		return true
	}
	return (d.subject == format.ControlPlane || len(d.route.Movable(d.r.Pool)) > 0) && d.goal().Unmet(d.seen) == ""
}

// moved reports whether the rollout has changed anything, or may have.
func (d *rollout) moved() bool {
	r := d.r
	if r.Pool.Driver.ByNode() {
		return len(r.Served)+len(r.Moved) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(r.Nodes)), func(n state.NodeProgress) bool { return n.Task != state.Drain })
	}
	if r.Deadline.IsZero() && r.Attempt == 0 {
		return false
	}
	versions := route.Kubelets(d.route.Movable(r.Pool))
	if name, addon := d.subject.Component(); addon {
		return d.seen.Sightings[name].Version.Meets(r.To)
	} else if d.subject == format.ControlPlane {
		versions = d.route.Servers()
	}
	return slices.ContainsFunc(versions, func(v format.Version) bool { return v.Reaches(r.To, r.Back) })
}

// restart has what failed, or was asked wrongly, done again under a new name.
func (d *rollout) restart() {
	r := &d.r
	r.Attempt, r.Failed, r.Lost = r.Attempt+1, false, false
	if r.Abandoned {
		return
	}
	if !r.Pool.Driver.ByNode() && len(d.route.Members(r.Pool)) == 0 {
		r.Size = 0 // It has been scaled to zero meanwhile.
	}
	if !r.Pool.Driver.ByNode() && (d.goal().Unmet(d.seen) != "" || d.empty()) {
		r.Done, r.Deadline = slices.DeleteFunc(r.Done, func(t state.Task) bool { return t == state.Drive }), time.Time{}
	} else if !r.Pool.Driver.ByNode() && !r.Deadline.IsZero() && !d.done(state.Drive) {
		r.Done = append(r.Done, state.Drive) // Someone has finished it by hand.
	}
	if !d.done(state.Fill) {
		r.Done = slices.DeleteFunc(r.Done, func(t state.Task) bool { return t == state.Grow })
	}
	if !d.done(state.Arrive) && len(r.Nodes) == 0 {
		r.Served = slices.DeleteFunc(slices.Clone(r.Served), d.runsOldServer)
	}
	for name, n := range r.Nodes {
		if n.Failed {
			n.Attempt, n.Failed, n.Lost, n.Revived = n.Attempt+1, false, false, true
			if n.Task == state.Arrive && d.nodeGoal(name, n).Unmet(d.seen) != "" {
				n.Task = state.Drive
			}
			r.Nodes[name] = n
		}
	}
}
