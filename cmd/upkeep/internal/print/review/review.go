// Package review words forecasts for a reader, whatever the format: the verdict,
// each plan once for all the clusters that share it, and the diffs. Start at
// [New]. Its texts may come from a repository; escaping them is the printer's job.
package review

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Options are how the forecasts were asked for.
type Options struct {
	reconcile.Question
	Diff, ImageCheck bool
}

// A Review is all that check and plan have to say.
type Review struct {
	Options
	Forecasts []reconcile.Forecast
}

// New returns the review of some forecasts.
func New(forecasts []reconcile.Forecast, o Options) Review { return Review{o, forecasts} }

// Plans returns each plan once, those in most trouble first.
func (r Review) Plans() []Shared[Outline] { return r.group(outline) }

// Faults is [Review.Plans] for a reader who wants blockers and warnings alone.
func (r Review) Faults() []Shared[Outline] {
	return slices.DeleteFunc(r.group(faults), func(s Shared[Outline]) bool {
		return len(s.It.Blockers)+len(s.It.Inherited)+len(s.It.Warnings)+len(s.It.Notes) == 0
	})
}

func (r Review) group(of func(reconcile.Forecast) Outline) []Shared[Outline] {
	var all []owned[Outline]
	for _, f := range r.Forecasts {
		all = append(all, owned[Outline]{f.Name, of(f)})
	}
	groups := alike(all, (*Outline).texts, func(o Outline) string {
		key, _ := json.Marshal(o) // It holds only texts and numbers.
		return string(key)
	})
	slices.SortStableFunc(groups, func(a, b Shared[Outline]) int { return cmp.Compare(a.It.rank(), b.It.rank()) })
	return groups
}

// Blocked reports whether the gate fails.
func (r Review) Blocked() bool { return r.count(blocked) > 0 }

func blocked(f reconcile.Forecast) bool { return len(f.Plan.Blockers) > 0 }

func (r Review) count(is func(reconcile.Forecast) bool) (n int) {
	for _, f := range r.Forecasts {
		if is(f) {
			n++
		}
	}
	return n
}

// Verdict is the whole review in a line. It holds no text from outside.
func (r Review) Verdict() string {
	var blockers, inherited, warnings, steps int
	for _, f := range r.Forecasts {
		blockers, inherited = blockers+len(f.Plan.Blockers), inherited+len(f.Inherited)
		warnings, steps = warnings+len(f.Plan.Warnings), steps+len(f.Plan.Steps)
	}
	moving := r.count(func(f reconcile.Forecast) bool { return len(f.Plan.Steps) > 0 })
	var text string
	switch {
	case len(r.Forecasts) == 0:
		return "Passed: the change touches no cluster"
	case blockers > 0 && r.Base != "":
		text = "Blocked: " + format.Count(blockers, "new blocker") + " in " + r.share(r.count(blocked))
	case blockers > 0:
		text = "Blocked: " + format.Count(blockers, "blocker") + " in " + r.share(r.count(blocked))
	case steps > 0:
		text = "Passed: " + format.Count(steps, "step") + " in " + r.share(moving)
	default:
		text = "Passed: no steps in " + r.share(len(r.Forecasts))
	}
	if inherited > 0 {
		text += ", " + format.Count(inherited, "blocker") + " already there"
	}
	if warnings > 0 {
		text += ", " + format.Count(warnings, "warning")
	}
	return text
}

// share gives "3 clusters", or "2 of 3 clusters".
func (r Review) share(n int) string {
	all := format.Count(len(r.Forecasts), "cluster")
	if n == len(r.Forecasts) {
		return all
	}
	return fmt.Sprintf("%d of %s", n, all)
}

// A Fault is a finding, with where to mark it.
type Fault struct {
	format.Finding
	Blocks, Inherited bool
}

// Marks returns each finding once, blockers first. One without a place of its
// own is put in the file of the first cluster that has it.
func (r Review) Marks() []Shared[Fault] {
	var blockers, others []owned[Fault]
	files := map[string]string{}
	for _, f := range r.Forecasts {
		files[f.Name] = f.File
		for _, finding := range f.Plan.Blockers {
			blockers = append(blockers, owned[Fault]{f.Name, Fault{Finding: finding, Blocks: true}})
		}
		for i, finding := range slices.Concat(f.Inherited, f.Plan.Warnings) {
			others = append(others, owned[Fault]{f.Name, Fault{Finding: finding, Inherited: i < len(f.Inherited)}})
		}
	}
	marks := alike(append(blockers, others...), func(f *Fault) []*string { return []*string{&f.Message, &f.Remedy} }, itself)
	for i, m := range marks {
		marks[i].It.At.File = cmp.Or(m.It.At.File, files[m.Clusters[0]])
	}
	return marks
}
