package print

import (
	"io"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Answer prints what pause, resume or retry did in one cluster.
func Answer(out io.Writer, in reconcile.Intervention, a reconcile.Answer) {
	w, name := styled(out), as(strong, a.Cluster)+": "
	more := func(text string) { w.say("  ", as(plain, text)) }
	pause, done := in.Command == format.PauseCommand, len(a.Events) > 0
	switch {
	case a.Err != nil && pause:
		w.say(name, as(bad, "not paused: "+a.Err.Error()))
		more("Try again, or commit paused: true to its file.")
	case a.Err != nil:
		w.say(name, as(bad, a.Err.Error()))
	case pause && done:
		w.say(name, as(uneasy, "paused")+"; nothing new starts")
	case pause:
		w.say(name, as(plain, "already paused "+pausedBy(*a.Pause)))
	case in.Command == format.ResumeCommand && done:
		w.say(name, as(good, "resumed")+as(plain, "; it was paused "+pausedBy(*a.Lifted)))
	case in.Command == format.ResumeCommand:
		w.say(name, "no upkeep pause to end")
	case !done:
		w.say(name, "no failed step to retry")
	default:
		for _, e := range a.Events {
			w.say(name, as(plain, "the next pass tries "+format.Move(e.Subject, e.From, e.To)+" again"))
		}
	}
	if a.Doubt != "" {
		w.say("  ", as(uneasy, "Note: "+a.Doubt))
	}
	if pause {
		for _, work := range a.InHand {
			more("In hand, and let finish: " + work)
		}
		return
	}
	if a.Pause != nil && done {
		more("It is still paused " + pausedBy(*a.Pause) + "; upkeep resume ends that.")
	}
	if a.PausedAt != "" && (done || in.Command == format.ResumeCommand) {
		w.say("  ", as(uneasy, "Git still pauses it: take paused out of "+a.PausedAt))
	}
}

// AnswersJSON prints what [Answer] does, for programs.
func AnswersJSON(w io.Writer, command format.Command, answers []reconcile.Answer) error {
	type cluster struct {
		Name     string           `json:"name"`
		Changed  bool             `json:"changed"`
		Retried  []format.Subject `json:"retried,omitzero"`
		Paused   *format.Pause    `json:"paused,omitempty"`
		PausedAt string           `json:"pausedInGit,omitempty"`
		InHand   []string         `json:"inHand,omitempty"`
		Note     string           `json:"note,omitempty"`
		Error    string           `json:"error,omitempty"`
	}
	var all []cluster
	for _, a := range answers {
		c := cluster{Name: a.Cluster, Changed: len(a.Events) > 0, Paused: a.Pause, PausedAt: a.PausedAt, InHand: a.InHand, Note: a.Doubt}
		if command == format.RetryCommand {
			c.Retried = []format.Subject{}
			for _, e := range a.Events {
				c.Retried = append(c.Retried, e.Subject)
			}
		}
		if a.Err != nil {
			c.Error = a.Err.Error()
		}
		all = append(all, c)
	}
	return JSON(w, fleet[cluster]{list(all)})
}
