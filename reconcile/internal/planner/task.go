package planner

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// inHand reports whether the journal has a task of the subject in hand.
func (d *rollout) inHand(subject format.Subject, task state.Task) bool {
	return d.seen.Journal.InHand[subject].Task == task
}

// tasksInHand returns the IDs of the rollout's tasks that the journal has in hand.
func (d *rollout) tasksInHand() (ids []string) {
	subjects := []format.Subject{d.subject}
	for _, name := range sortedKeys(d.r.Nodes) {
		subjects = append(subjects, format.NodeSubject(name))
	}
	for _, subject := range subjects {
		if hand, ok := d.seen.Journal.InHand[subject]; ok {
			ids = append(ids, hand.Inputs)
		}
	}
	return ids
}

// mayStart reports whether something new may begin.
func (d *rollout) mayStart() bool {
	return d.gate.step.Ready() && d.gate.failure == nil && !d.Finishing
}

// held reports whether a pause, the calendar or a wave holds the rollout, which may be for days.
func (d *rollout) held() bool { return d.gate.pausedAt != "" || timed(d.gate.step.Wait) }

// add plans a task that concerns no single node. A gated one is a new move,
// which waits for whatever holds the rollout back.
func (d *rollout) add(task state.Task, goal state.Goal, gated bool) {
	if gated && !d.mayStart() && !d.inHand(d.subject, task) {
		return
	}
	t := d.newTask(d.subject, state.Work{Task: task, Goal: goal}, d.r.Started, d.r.Attempt)
	switch task {
	case state.Grow:
		t.Template.Size = strconv.Itoa(d.r.Size + d.r.Pool.Surge)
	case state.Shrink:
		t.Template.Size = strconv.Itoa(d.r.Size)
	case state.Arrive:
		t.Work.Run, t.Deadline = d.r.Asked, d.r.Deadline
	}
	d.k.Tasks = append(d.k.Tasks, t)
}

func (d *rollout) newTask(subject format.Subject, work state.Work, started time.Time, attempt int) Task {
	r := d.r
	work.Of, work.Timeout = d.subject, r.Pool.Timeout
	work.ID = digest(fmt.Sprint(d.seen.ID, d.subject, r.To, r.Started.UnixMilli(), work.Task, work.Node, work.Phase, started.UnixMilli(), attempt))[:16]
	t := Task{Step: Step{Step: state.Step{
		Subject: subject, Action: state.Upgrade, From: r.From, To: state.Target{Version: r.To}, Inputs: work.ID, Work: &work,
	}}}
	if d.Hold == format.Locked {
		t.Wait = format.Locked
	}
	if e, ok := templateOf(d.subject, r, work.Task); ok {
		e.Node, e.Phase, t.Template = work.Node, work.Phase, &e
	}
	return t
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
