package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// End takes a step out of hand and numbers its event, if it has one. It does
// nothing if another reconciler has taken the step over, or if it is ended already.
func (d *Draft) End(step state.Step, result state.Result, by string) {
	hand := d.InHand[step.Subject]
	// After a write whose reply was lost, what is in hand may be the step that follows.
	if hand.By != by || hand.Inputs != step.Inputs || hand.Action != step.Action {
		return
	}
	delete(d.InHand, step.Subject)
	d.Changed = true
	if step.Work != nil {
		d.endTask(*step.Work, result)
		return
	}
	e := event(step, hand)
	e.Finished = d.stamp()
	if result.Failure != nil {
		d.fail(step, result, e)
		return
	}

	failure, hadFailed := d.Failures[step.Subject]
	idle := "No object had to change."
	if hand.Resumed {
		idle = "An earlier pass had begun it, and no object was left to change."
	} else if hadFailed && failure.Reason == format.Unhealthy {
		idle = "It has become healthy; no object had to change."
	}
	e.Detail, e.Healthy = detail(step, result, idle), result.Inventory.Healthy
	switch step.Action {
	case state.Apply:
		e.Result = format.Completed
		delete(d.Failures, step.Subject)
	case state.Remove:
		e.Result = format.Removed
		delete(d.Failures, step.Subject)
	case state.Observe:
		e.Result, e.To = format.Observed, result.Sighting.Version
		if delete(d.Failures, step.Subject); d.latest(step.Subject).Result == format.Completed && d.latest(step.Subject).To == e.To && e.From != e.To {
			return // Its own command has just moved it.
		}
	case state.Rollback:
		e.Result = format.RolledBack
		failure.Rollback = state.RollbackOver
		failure.Remedy = fmt.Sprintf("%s is back on its last healthy revision and stays there; commit a fix or a revert, or run upkeep retry %s",
			step.Subject.Short(), d.Cluster)
		d.Failures[step.Subject] = failure
	case state.Repair:
		e.Result, e.Healthy = format.DriftCorrected, nil
		if failure.Action == state.Repair {
			delete(d.Failures, step.Subject)
		}
		// Taking a field back that has its value already is no news.
		if len(result.Created)+len(result.Changed) > 0 || hand.Resumed {
			d.corrected(e)
		}
		return
	default:
		return
	}
	d.add(e)
}

// endOvertaken gives its event to a step that did its work but was never ended,
// and that Git has since moved on from. Only its inventory still shows that.
func (d *Draft) endOvertaken(subject format.Subject, inventory state.Inventory) {
	hand, healthy := d.InHand[subject], inventory.Healthy
	e := event(state.Step{Subject: subject}, hand)
	switch {
	case hand.Action == state.Remove && inventory.Component == "":
		e.Result, e.Finished = format.Removed, d.stamp()
	case hand.Action == state.Apply && healthy != nil && healthy.Version == hand.To &&
		(healthy.Since.After(hand.Started) || healthy.Since.Equal(hand.Started) && hand.From != hand.To):
		e.Result, e.Finished, e.Healthy = format.Completed, healthy.Since, healthy
	default:
		return
	}
	e.Detail = "An earlier pass did it, and was cut short before it could say so."
	delete(d.InHand, subject)
	delete(d.Failures, subject)
	d.add(e)
}

func (d *Draft) latest(subject format.Subject) (latest format.Event) {
	for _, e := range d.Events {
		if e.Subject == subject {
			latest = e
		}
	}
	return latest
}

// corrected merges a subject's drift while Git is away, which may be for days.
// The first has its event at once, so that a later pass finds a backlog to push.
// That cannot take in the rest, since a push may be carrying it.
func (d *Draft) corrected(e format.Event) {
	unpushed := func(old format.Event) bool {
		return old.Subject == e.Subject && old.Result == e.Result && old.Number > d.pushed
	}
	if !d.offline || !slices.ContainsFunc(d.Events, unpushed) {
		d.add(e)
		return
	}
	d.News, d.Changed = append(d.News, e), true
	earlier := d.Repairs[e.Subject]
	e.Times, e.Started = earlier.Times+1, cmp.Or(earlier.Started, e.Started)
	d.Repairs[e.Subject] = e
}

// release numbers the merged repairs. Each was news when it was made.
func (d *Draft) release() {
	for _, subject := range slices.Sorted(maps.Keys(d.Repairs)) {
		d.enter(d.Repairs[subject])
	}
	clear(d.Repairs)
}

func (d *Draft) fail(step state.Step, result state.Result, e format.Event) {
	failure, old := *result.Failure, d.Failures[step.Subject]
	failure.Since = d.stamp()
	repeated := Repeats(old, failure) && step.Action != state.Rollback
	if repeated {
		failure = old
	}
	proven, wasHealthy := result.Inventory.Proven()
	switch {
	case step.Action == state.Rollback:
		failure.Message = fmt.Sprintf("%s; the rollback failed too: %s", old.Message, failure.Message)
		failure.Remedy, failure.Rollback = "commit a fix, or run upkeep retry "+d.Cluster, state.RollbackOver
	case step.Action == state.Apply && step.Component.Rollback && wasHealthy && proven != step.To && result.Inventory.Applied == step.To:
		failure.Rollback = state.RollbackDue
	}
	d.Failures[step.Subject] = failure
	if !repeated {
		e.Result, e.Findings = format.Failed, []format.Finding{failure.Finding}
		d.add(e)
	}
}

// CallsForRollback reports whether a failure in this draft is to be rolled back.
func (d *Draft) CallsForRollback() bool {
	return slices.ContainsFunc(d.News, func(e format.Event) bool {
		return e.Result == format.Failed && d.Failures[e.Subject].Rollback == state.RollbackDue
	})
}

// Repeats reports whether a failure is only an earlier one over again.
func Repeats(earlier, f state.Failure) bool {
	return earlier.Inputs == f.Inputs && earlier.Reason == f.Reason && earlier.Culprit == f.Culprit && earlier.Remedy == f.Remedy
}

// detail says what a successful step did, or idle if it touched nothing.
func detail(step state.Step, result state.Result, idle string) string {
	var sentences []string
	say := func(verb string, refs []state.Ref) {
		if len(refs) > 0 {
			sentences = append(sentences, verb+" "+format.List(state.Names(refs))+".")
		}
	}
	switch step.Action {
	case state.Observe:
		return "Another tool runs it; it is healthy."
	case state.Repair:
		say("Recreated", result.Created)
		say("Put back", result.Changed)
		if editors := slices.Compact(slices.Sorted(slices.Values(result.Editors))); len(editors) > 0 {
			sentences = append(sentences, "The change was made by "+format.List(editors)+".")
		}
		return cmp.Or(strings.Join(sentences, " "), idle)
	}
	sentences = result.Pulled.Sentences()
	say("Created", result.Created)
	say("Changed", result.Changed)
	say("Deleted", result.Deleted)
	say("Let go of", step.Forget)
	if len(sentences) == 0 {
		sentences = append(sentences, idle)
	}
	for _, m := range step.Put {
		if note := result.Live[m.Ref].Health.Note; note != "" {
			sentences = append(sentences, fmt.Sprintf("Of %s, %s.", m.Ref, note))
		}
	}
	return strings.Join(sentences, " ")
}
