package worker

import (
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/source/format"
)

// tell passes news on, and repeats a journalled event to its cluster.
func (w *Worker) tell(news format.Progress) {
	w.Progress(news)
	if news.Kind == format.Happened {
		w.queueEvent(news.Event)
	}
}

func (w *Worker) say(subject format.Subject, kind format.ProgressKind, text string) {
	w.tell(format.Progress{Cluster: w.name, Subject: subject, Kind: kind, Text: text})
}

// reportLastKnown tells what Git has of the cluster.
func (w *Worker) reportLastKnown() {
	tip := w.Git.Tip()
	cluster, _ := tip.Cluster(w.name)
	recorded, _ := tip.Status(w.name)
	w.tell(format.Progress{Cluster: w.name, Kind: format.Looked, Look: &format.Look{Cluster: cluster, Status: recorded}})
}

// report tells how the cluster stands after a turn that more will follow, since
// one pass may last for hours.
func (p *pass) report(turn error) {
	if turn != nil {
		return
	}
	if facts, err := p.facts(nil); err == nil {
		look := &format.Look{Cluster: p.cluster, Status: status.Compose(p.recorded, facts), At: p.looked}
		p.tell(format.Progress{Cluster: p.name, Kind: format.Looked, Look: look})
	}
}

// reportTrouble tells of what no journalled event does: trouble that keeps upkeep
// from the journal, and the end of any trouble. A new process compares with the
// status file, so that one which runs every minute does not repeat itself.
func (w *Worker) reportTrouble(s format.Status, facts status.Facts) {
	before := w.told
	w.told = &s
	isNew := func(f format.Finding) bool {
		return !slices.ContainsFunc(before.Failures, func(old format.Finding) bool {
			return old.Subject == f.Subject && old.Reason == f.Reason && old.Message == f.Stored().Message
		})
	}
	switch {
	case slices.ContainsFunc(facts.Trouble, isNew):
		e := format.Event{Findings: facts.Trouble, Outcome: format.Outcome{
			Subject: format.WholeCluster, Result: format.Failed, Finished: facts.Now.UTC().Truncate(time.Second),
		}}
		if s.Phase == format.PhaseBlocked {
			e.Result = format.Blocked
		}
		if s.Phase != format.PhaseUnreachable { // which no commit asked for
			e.Request = facts.Request
		}
		w.tell(format.Progress{Cluster: w.name, Subject: e.Subject, Kind: format.Troubled, Event: e})
	case before.Phase.Troubled() && !s.Phase.Troubled():
		w.say(format.WholeCluster, format.Recovered, s.Summary)
	}
}
