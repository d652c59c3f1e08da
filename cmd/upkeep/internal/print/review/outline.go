package review

import (
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Tone is how much a text should stand out.
type Tone int

// The tones, from the calmest.
const (
	Quiet Tone = iota
	Plain
	Good
	Uneasy
	Bad
)

// A Line is a remark. Its Label, if it has one, is never text from outside.
type Line struct {
	Label, Text string
	Tone        Tone
}

// An Outline is a cluster's plan in words.
type Outline struct {
	Steps []Step
	Notes []Line
	// Impact says what becomes of objects and nodes.
	Impact []Line
	// Failures are those that the last pass reported.
	Blockers, Inherited, Warnings, Failures []format.Finding
}

func faults(f reconcile.Forecast) Outline {
	o := Outline{Blockers: slices.Clone(f.Plan.Blockers), Inherited: slices.Clone(f.Inherited), Warnings: slices.Clone(f.Plan.Warnings)}
	if f.Plan.Components == nil { // Nothing was decided, and the notes say why: its file is deleted.
		for _, note := range f.Plan.Notes {
			o.Notes = append(o.Notes, Line{Text: note, Tone: Uneasy})
		}
	}
	return o
}

func outline(f reconcile.Forecast) Outline {
	o := faults(f)
	if f.Plan.Components == nil {
		f.Plan.Notes = nil
	}
	o.Steps, o.Impact = steps(f.Plan), impact(f)
	for _, failure := range f.Plan.Failures {
		o.Failures = append(o.Failures, format.Finding{Subject: failure.Subject, Reason: failure.Reason,
			Message: failure.Message, Remedy: failure.Remedy, Output: failure.Output})
	}
	for _, name := range slices.Sorted(maps.Keys(f.Plan.Components)) {
		hasStep := slices.ContainsFunc(f.Plan.Steps, func(s plan.Step) bool { return s.Subject.Short() == name })
		if c := f.Plan.Components[name]; c.Phase == format.PhaseWaiting && !hasStep {
			o.Notes = append(o.Notes, Line{Text: name + " " + c.Message, Tone: Uneasy})
		}
	}
	for _, note := range f.Plan.Notes {
		o.Notes = append(o.Notes, Line{Text: note})
	}
	return o
}

// texts are those that may name the cluster.
func (o *Outline) texts() (all []*string) {
	for i := range o.Steps {
		all = append(all, &o.Steps[i].Condition)
	}
	for _, lines := range [][]Line{o.Notes, o.Impact} {
		for i := range lines {
			all = append(all, &lines[i].Text)
		}
	}
	for _, findings := range [][]format.Finding{o.Blockers, o.Inherited, o.Warnings, o.Failures} {
		for i := range findings {
			all = append(all, &findings[i].Message, &findings[i].Remedy)
		}
	}
	return all
}

// rank is lower the more an outline needs a reader's eye.
func (o Outline) rank() int {
	return slices.Index([]bool{
		len(o.Blockers) > 0,
		slices.ContainsFunc(o.Impact, func(l Line) bool { return l.Tone == Bad }),
		len(o.Inherited)+len(o.Failures) > 0,
		len(o.Steps)+len(o.Warnings)+len(o.Notes) > 0,
		true,
	}, true)
}

// Verdict sums up the outline of n clusters in a few words.
func (o Outline) Verdict(n int) (string, Tone) {
	each := ""
	if n > 1 {
		each = " each"
	}
	switch {
	case len(o.Blockers) > 0:
		return format.Count(len(o.Blockers), "blocker") + each, Bad
	case len(o.Steps) > 0:
		return format.Count(len(o.Steps), "step") + each, Plain
	case len(o.Inherited) > 0:
		return "still blocked", Uneasy
	}
	return "nothing to do", Good
}
