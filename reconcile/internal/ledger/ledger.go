// Package ledger decides what goes into a cluster's journal. It is pure: each
// method changes a copy in memory, which the worker then writes in one request.
//
// Start at [Open], then [Draft.Begin] and [Draft.End].
package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// keptEvents is how many pushed events stay in the journal, to replay after a rewind.
const keptEvents = 200

// A Draft is the next version of a journal.
type Draft struct {
	state.Journal
	// Changed means that it is worth writing, and News has its new events.
	Changed bool
	News    []format.Event

	now     time.Time
	pushed  int
	offline bool
	// byCommand means that events get no number; see OpenForCommand.
	byCommand bool
}

// Open starts a draft. Pushed is the number of the newest event in Git, and
// offline means that Git is unavailable.
func Open(j state.Journal, pushed int, offline bool, now time.Time) *Draft {
	d := &Draft{Journal: j.Clone(), now: now, pushed: pushed, offline: offline}
	d.LastEvent = max(d.LastEvent, pushed)
	d.hear()
	if !offline {
		d.release()
	}
	d.Events = slices.DeleteFunc(d.Events, func(e format.Event) bool { return e.Number <= pushed-keptEvents })
	return d
}

func (d *Draft) stamp() time.Time { return d.now.UTC().Truncate(time.Second) }

func (d *Draft) add(e format.Event) { d.News = append(d.News, d.enter(e)) }

// enter puts an event in the journal, and returns it with its number.
func (d *Draft) enter(e format.Event) format.Event {
	if !d.byCommand {
		d.LastEvent++
		e.Number = d.LastEvent
	}
	if e.Result == format.Completed && e.Command == "" && !e.Subject.IsNode() && !d.Progress.To.IsZero() {
		d.Progress.Done++
	}
	d.Events, d.Changed = append(d.Events, e), true
	return e
}

// Begin puts a step in hand, and returns it with its deadline. A step that was
// in hand before keeps its start, and its deadline too if only waiting is left.
func (d *Draft) Begin(step planner.Step, by string, request format.Request) state.Step {
	hand := d.InHand[step.Subject]
	if hand.Inputs != step.Inputs || hand.Action != step.Action {
		_, failed := d.Failures[step.Subject]
		hand = state.InHand{
			Action: step.Action, From: step.From, To: step.To.Version, Inputs: step.Inputs, Request: request, Started: d.stamp(),
			// A retry commits nothing until its outcome changes.
			Announced: step.Action != state.Apply && step.Action != state.Remove || failed && d.Failures[step.Subject].Inputs == step.Inputs,
		}
	} else {
		hand.Resumed = true
	}
	if hand.Deadline.IsZero() || len(step.Put) > 0 {
		hand.Deadline = d.now.Add(step.Component.Timeout)
	}
	hand.By = by
	d.InHand[step.Subject], d.Changed = hand, true
	step.Deadline, step.Commit = hand.Deadline, d.Commit
	return step.Step
}

// Announce gives a step that is taking its time a Started event, once.
func (d *Draft) Announce(step state.Step) {
	hand, ok := d.InHand[step.Subject]
	if !ok || hand.Announced {
		return
	}
	hand.Announced = true
	d.InHand[step.Subject] = hand
	e := event(step, hand)
	e.Result = format.Started
	if step.Action == state.Remove {
		e.Detail = "It is being removed."
	}
	d.add(e)
}

func event(step state.Step, hand state.InHand) format.Event {
	return format.Event{
		Outcome: format.Outcome{Subject: step.Subject, From: hand.From, To: hand.To, Started: hand.Started},
		Request: hand.Request, Accepted: step.Accepted,
	}
}

// Note gives each new blocker its event, and forgets what no longer applies
// once that has had its own. Busy are the subjects whose steps are running.
func (d *Draft) Note(p planner.Plan, seen state.Cluster, busy func(format.Subject) bool, request func(format.Subject) format.Request) {
	for _, subject := range slices.Sorted(maps.Keys(d.InHand)) {
		hand := d.InHand[subject]
		resumes := func(s planner.Step) bool {
			return s.Subject == subject && s.Inputs == hand.Inputs && s.Action == hand.Action
		}
		if !busy(subject) && !slices.ContainsFunc(p.Steps, resumes) {
			d.endOvertaken(subject, seen.Inventories[subject.Short()])
		}
	}

	blocked := map[format.Subject][]format.Finding{}
	for _, f := range p.Blockers {
		// Text that storing would alter must not look new on every pass.
		blocked[f.Subject] = append(blocked[f.Subject], f.Stored())
	}
	for _, subject := range slices.Sorted(maps.Keys(blocked)) {
		findings := blocked[subject]
		if slices.Equal(findings, d.Blocked[subject]) {
			continue
		}
		d.Blocked[subject] = findings
		proven, _ := seen.Inventories[subject.Short()].Proven()
		e := format.Event{Findings: findings, Request: request(subject), Outcome: format.Outcome{
			Subject: subject, From: proven.Version, To: p.Components[subject.Short()].Desired, Result: format.Failed, Finished: d.stamp(),
		}}
		if _, known := p.Components[subject.Short()]; !known {
			goal := p.Kubernetes.Pools[strings.TrimPrefix(string(subject), "pool/")]
			e.From, e.To, e.Request = format.Version{}, cmp.Or(goal, p.Kubernetes.Desired), request(format.WholeCluster)
		}
		if findings[0].Reason.Phase() == format.PhaseBlocked {
			e.Result = format.Blocked
		}
		d.add(e)
	}

	before := len(d.Blocked) + len(d.Failures) + len(d.InHand)
	maps.DeleteFunc(d.Blocked, func(s format.Subject, _ []format.Finding) bool { return blocked[s] == nil })
	maps.DeleteFunc(d.Failures, func(s format.Subject, _ state.Failure) bool {
		_, known := p.Components[s.Short()]
		_, open := d.Rollouts[s]
		return !known && !open
	})
	maps.DeleteFunc(d.InHand, func(s format.Subject, hand state.InHand) bool {
		if hand.Action == state.Upgrade {
			return !busy(s) && !slices.ContainsFunc(p.Kubernetes.Tasks, func(t planner.Task) bool { return t.Inputs == hand.Inputs })
		}
		return !busy(s) && !slices.ContainsFunc(p.Steps, func(step planner.Step) bool { return step.Subject == s })
	})
	d.Changed = d.Changed || before != len(d.Blocked)+len(d.Failures)+len(d.InHand)
}
