package planner

import (
	"fmt"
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
	if tmpl, ok := templateOf(d.subject, r, work.Task); ok {
		tmpl.Node, tmpl.Phase, t.Template = work.Node, work.Phase, &tmpl
	}
	return t
}
