package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// OpenForCommand starts a draft for pause, resume or retry. They may not know how
// far Git has counted, so their events have no number until a pass opens the
// journal. That is also how a reconciler tells their writes from its own.
func OpenForCommand(j state.Journal, now time.Time) *Draft {
	return &Draft{Journal: j.Clone(), now: now, byCommand: true}
}

// Unheard returns the commands that no pass has taken up yet.
func Unheard(j state.Journal) (commands []format.Command) {
	for _, e := range j.Events {
		if e.Number == 0 {
			commands = append(commands, e.Command)
		}
	}
	return commands
}

// hear numbers the events of commands.
func (d *Draft) hear() {
	if first := slices.IndexFunc(d.Events, func(e format.Event) bool { return e.Number == 0 }); first >= 0 {
		unheard := slices.Clone(d.Events[first:])
		d.Events = d.Events[:first]
		for _, e := range unheard {
			d.add(e)
		}
	}
}

// Suspend pauses the cluster. A pause that stands already keeps its author.
func (d *Draft) Suspend(by, why string) {
	if d.Pause == nil {
		d.Pause = &format.Pause{By: by, Why: why, Since: d.stamp()}
		d.command(format.PauseCommand, by, why, "Work in hand finishes, and nothing else starts.")
	}
}

// Resume ends a pause.
func (d *Draft) Resume(by, why string) {
	if pause := d.Pause; pause != nil {
		d.Pause = nil
		d.command(format.ResumeCommand, by, why, pause.By+" had paused it on "+format.When(pause.Since)+".")
	}
}

func (d *Draft) command(c format.Command, by, why, detail string) {
	d.add(format.Event{
		Outcome: format.Outcome{Subject: format.WholeCluster, Result: format.Completed, Command: c, Finished: d.stamp()},
		Request: format.Request{By: by}, Why: why, Detail: detail,
	})
}

// Retry lifts the failures of the given subjects, or all if none is given, so
// that the next pass starts them afresh.
func (d *Draft) Retry(subjects []format.Subject, by, why string) {
	for _, subject := range slices.Sorted(maps.Keys(d.Failures)) {
		if len(subjects) > 0 && !slices.Contains(subjects, subject) {
			continue
		}
		e := format.Event{Outcome: format.Outcome{Subject: subject, Result: format.Started, Command: format.RetryCommand, Started: d.stamp()}, Why: why}
		for _, earlier := range d.Events {
			if earlier.Subject == subject && earlier.Result == format.Failed {
				e.From, e.To, e.Request = earlier.From, earlier.To, earlier.Request
			}
		}
		if d.Failures[subject].Action == state.Rollback {
			e.From, e.To = e.To, e.From // It is the way forward that is tried again.
		}
		e.Request.By, e.Detail = by, "It had failed: "+d.Failures[subject].Message
		delete(d.Failures, subject)
		if d.InHand[subject].Action != state.Upgrade {
			delete(d.InHand, subject)
		}
		d.add(e)
	}
}
