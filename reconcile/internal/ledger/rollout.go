package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Track opens, amends and closes rollouts as the plan says.
func (d *Draft) Track(p planner.Plan, request func(format.Subject) format.Request) {
	k := p.Kubernetes
	switch {
	case slices.ContainsFunc(p.Steps, func(s planner.Step) bool { return s.Driver != "" }):
		if d.Progress.To != k.Desired {
			d.Progress = state.Progress{To: k.Desired}
		}
	case !slices.ContainsFunc(p.Steps, planner.Step.Moves) && len(k.Rollouts) == 0:
		d.Progress = state.Progress{}
	}

	for _, subject := range slices.Sorted(maps.Keys(k.Closed)) {
		d.close(subject, k.Closed[subject], request)
	}
	for _, subject := range slices.Sorted(maps.Keys(k.Rollouts)) {
		r := k.Rollouts[subject]
		old, open := d.Rollouts[subject]
		if f := d.Failures[subject]; f.Reason == format.DrainFailed && !r.Failed && r.Nodes[f.Culprit.Name].Task == "" {
			delete(d.Failures, subject) // Its node has been skipped, deleted or let go.
			d.Changed = true
		}
		if open && reflect.DeepEqual(old, r) {
			continue
		}
		if old.Inputs != r.Inputs {
			r.Request = request(subject)
		}
		if old.Inputs != r.Inputs || old.Failed && !r.Failed {
			delete(d.Failures, subject)
		}
		if d.Rollouts[subject], d.Changed = r, true; !open {
			e := rolloutEvent(subject, r)
			e.Result, e.Detail = format.Started, fmt.Sprintf("Its driver is %s.", r.Pool.Driver)
			d.add(e)
		}
	}
}

func rolloutEvent(subject format.Subject, r state.Rollout) format.Event {
	return format.Event{
		Outcome: format.Outcome{Subject: subject, From: r.From, To: r.To, Started: r.Started.Truncate(time.Second)},
		Request: r.Request, Accepted: r.Accepted,
	}
}

func (d *Draft) close(subject format.Subject, how planner.Closing, request func(format.Subject) format.Request) {
	r := d.Rollouts[subject]
	delete(d.Rollouts, subject)
	delete(d.Failures, subject)
	e := rolloutEvent(subject, r)
	along, gone := d.takeSighted(subject)
	e.Result, e.Finished, e.Nodes, e.Gone = how.Result, d.stamp(), slices.Concat(how.Nodes, along), gone
	moved := "No node had to move."
	if len(how.Nodes) > 0 {
		moved = "Moved " + format.List(how.Nodes) + "."
	}
	if len(along) > 0 {
		moved += " Meanwhile " + format.List(along) + ", in the pools, came to a new version."
	}
	moved += goneSentence(gone)
	why := "Git no longer asks for it"
	if how.Paused {
		why = "it is paused"
	} else if how.Unsafe {
		why = "it would no longer be within the skew policy"
	}
	// What is called off is put down to whoever did that.
	_, addon := subject.Component()
	if how.Result != format.Completed && addon {
		e.Request = request(subject)
	} else if how.Result != format.Completed {
		e.Request = request(format.WholeCluster)
	}
	switch {
	case how.Result == format.RolledBack:
		e.From, e.To, e.Detail = r.To, r.From, "It is called off, because "+why+". Nothing had moved."
	case how.Result != format.Completed:
		e.Detail = "It stops halfway, because " + why + ". " + moved
	case addon:
		e.Detail = "Its command has moved it, and it is healthy."
	case subject == format.ControlPlane:
		e.Detail, d.Hopped = "Every API server has arrived. "+moved, d.stamp()
	default:
		e.Detail, d.Driven[r.Pool.Name] = moved, r.To
	}
	d.add(e)
}

// BeginTask puts a task in hand, and returns it with its deadline. If the task
// was in hand before, it runs what it was given then.
func (d *Draft) BeginTask(step state.Step, by string) state.Step {
	work, hand := *step.Work, d.InHand[step.Subject]
	step.Work, step.Resumed = &work, hand.Inputs == work.ID
	// A wait needs long enough to see a steady control plane, however late it begins.
	soonest := d.now.Add(min(cmp.Or(work.Timeout, time.Minute), 2*time.Minute))
	if step.Resumed {
		work.Run = hand.Run
	} else {
		hand = state.InHand{
			Action: state.Upgrade, Task: work.Task, From: step.From, To: step.To.Version, Inputs: work.ID, Run: work.Run,
			Started: d.stamp(), Deadline: cmp.Or(step.Deadline, d.now.Add(work.Timeout)), Announced: true,
		}
	}
	if hand.Deadline.Before(soonest) && len(work.Run.Command) == 0 {
		hand.Deadline = soonest
	}
	hand.By, step.Deadline = by, hand.Deadline
	d.InHand[step.Subject], d.Changed = hand, true

	if work.Task == state.Drive {
		d.amend(work, func(r *state.Rollout, n *state.NodeProgress) {
			if n.Deadline = hand.Deadline; work.Node == "" {
				r.Deadline, r.Asked = hand.Deadline, state.Run{Objects: work.Run.Objects, Context: work.Run.Context}
			}
		})
	}
	return step
}

// amend changes a task's rollout and node, if both are still in hand. A node
// whose Task is left empty is done.
func (d *Draft) amend(work state.Work, change func(*state.Rollout, *state.NodeProgress)) {
	r, open := d.Rollouts[work.Of]
	n, inHand := r.Nodes[work.Node]
	if !open || work.Node != "" && !inHand {
		return
	}
	r.Nodes, r.Done, r.Served, r.Moved = maps.Clone(r.Nodes), slices.Clip(r.Done), slices.Clip(r.Served), slices.Clip(r.Moved)
	if change(&r, &n); inHand && n.Task == "" {
		delete(r.Nodes, work.Node)
	} else if inHand {
		r.Nodes[work.Node] = n
	}
	d.Rollouts[work.Of] = r
}

func (d *Draft) endTask(work state.Work, result state.Result) {
	d.amend(work, func(r *state.Rollout, n *state.NodeProgress) {
		attempt, lost := &r.Attempt, &r.Lost
		if work.Node != "" {
			attempt, lost = &n.Attempt, &n.Lost
		}
		switch {
		case result.Lost && !*lost: // It runs once more, under a new name.
			if *attempt, *lost = *attempt+1, true; work.Task == state.Drive && work.Node == "" {
				r.Deadline = time.Time{} // No driver is at work, so the cluster's health counts again.
			}
		case result.Failure != nil:
			d.failTask(work, *result.Failure, r, n)
		case work.Node == "":
			r.Done, r.Lost, r.Grown = append(r.Done, work.Task), false, r.Grown || work.Task == state.Grow
		case work.Task == state.Drain:
			n.Task = state.Drive
			d.recovered(work)
		case work.Task == state.Drive:
			n.Task = state.Arrive
		default:
			d.arrived(work, r, n)
			d.recovered(work)
		}
	})
}

// recovered lifts the failure of a node that has got on after all.
func (d *Draft) recovered(work state.Work) {
	if d.Failures[work.Of].Culprit.Name == work.Node {
		delete(d.Failures, work.Of)
	}
}

func (d *Draft) arrived(work state.Work, r *state.Rollout, n *state.NodeProgress) {
	e := rolloutEvent(format.NodeSubject(work.Node), *r)
	e.From, e.Result, e.Started, e.Finished, e.Accepted = n.From, format.Completed, n.Started, d.stamp(), nil
	if n.Task, e.APIServer = "", n.Phase == state.ControlPlanePhase; e.APIServer {
		r.Served, e.Detail = append(r.Served, work.Node), "Its API server is upgraded; its kubelet follows once all of them are."
	} else {
		r.Moved, e.Detail = append(r.Moved, work.Node), fmt.Sprintf("It was drained and its kubelet upgraded, as part of %s.", work.Of)
	}
	d.add(e)
}

// failTask keeps the failure with the rollout, which starts nothing more until it is lifted.
func (d *Draft) failTask(work state.Work, failure state.Failure, r *state.Rollout, n *state.NodeProgress) {
	failure.Subject, failure.Action, failure.Inputs, failure.Since = work.Of, state.Upgrade, r.Inputs, d.stamp()
	if failure.Culprit = (state.Ref{}); work.Node != "" {
		failure.Culprit = state.Ref{Kind: "Node", Name: work.Node}
	}
	if uncordoned := work.Task == state.Arrive && failure.Reason == format.DrainFailed; work.Phase == state.KubeletPhase && !uncordoned {
		failure.Message += "; " + work.Node + " stays cordoned"
	}
	old, hadFailed := d.Failures[work.Of]
	if work.Task == state.Drain || failure.Reason == format.DrainFailed {
		failure.Remedy += fmt.Sprintf("; upkeep keeps trying, or annotate the node %s=WHY to go on without it", state.SkipAnnotation)
		if hadFailed { // The same drain again, or a lesser trouble beside a failed driver.
			return
		}
	} else if slices.Contains(r.Outdated, work.ID) && (!r.Failed || r.Inputs == "") {
		failure.Remedy = "it was started before the latest change in Git, and is tried again with that"
		r.Failed, n.Failed, r.Inputs = true, true, ""
	} else {
		failure.Remedy += "; to try again, commit a change or run upkeep retry " + d.Cluster
		r.Failed, n.Failed = true, true
	}
	if !hadFailed || old.Reason == format.DrainFailed {
		d.Failures[work.Of] = failure
	}
	e := rolloutEvent(work.Of, *r)
	e.Result, e.Finished, e.Findings = format.Failed, d.stamp(), []format.Finding{failure.Finding}
	if work.Node != "" {
		e.Nodes = []string{work.Node}
	}
	d.add(e)
}
