package print

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/source/format"
)

var tones = map[review.Tone]lipgloss.Style{review.Quiet: faint, review.Plain: plain, review.Good: good, review.Uneasy: uneasy, review.Bad: bad}

// Plans prints each plan's steps in order, what they do, and what stands in their way.
func Plans(out io.Writer, r review.Review) {
	w := styled(out)
	paragraph := paragraphs(w)
	asOf(w, r, paragraph)
	plans := r.Plans()
	for _, p := range plans {
		paragraph()
		text, tone := p.It.Verdict(len(p.Clusters))
		clusters(w, p.Clusters, " "+tones[tone].Render(text))
		var rows [][]string
		for n, step := range p.It.Steps {
			rows = append(rows, []string{faint.Render(fmt.Sprintf("%d.", n+1)), step.Verb, as(plain, step.Move), as(tones[step.Tone], step.Condition)})
		}
		table(w, "  ", nil, rows)
		remarks(w, "  ", p.It.Notes...)
		remarks(w, "  ", p.It.Impact...)
		faults(w, p.It, r.Base)
	}
	diffs(w, r, paragraph)
	gaps(w, r, paragraph)
	if len(plans) != 1 {
		paragraph()
		verdict(w, r)
	}
}

// Check prints what is wrong, and ends with the verdict.
func Check(out io.Writer, r review.Review) {
	w := styled(out)
	paragraph := paragraphs(w)
	asOf(w, r, paragraph)
	for _, p := range r.Faults() {
		paragraph()
		clusters(w, p.Clusters, "")
		remarks(w, "  ", p.It.Notes...)
		faults(w, p.It, r.Base)
	}
	diffs(w, r, paragraph)
	gaps(w, r, paragraph)
	paragraph()
	verdict(w, r)
}

// paragraphs returns a function that prints an empty line, from its second call on.
func paragraphs(w screen) func() {
	gap := ""
	return func() {
		fmt.Fprint(w, gap)
		gap = "\n"
	}
}

func asOf(w screen, r review.Review, paragraph func()) {
	if text := r.AsOf(); text != "" {
		paragraph()
		w.say("", text)
	}
}

func clusters(w screen, names []string, rest string) {
	const few = 5 // as many as format.List names
	if len(names) <= few {
		w.say("", as(strong, format.List(names))+":"+rest)
		return
	}
	w.say("", as(strong, format.Count(len(names), "cluster"))+":"+rest)
	w.say("  ", as(faint, strings.Join(names, ", ")))
}

func remarks(w screen, indent string, lines ...review.Line) {
	for _, l := range lines {
		if l.Label != "" {
			w.say(indent, as(tones[l.Tone], l.Label+":")+" "+as(plain, l.Text))
		} else if l.Text != "" {
			w.say(indent, as(tones[l.Tone], l.Text))
		}
	}
}

func faults(w screen, o review.Outline, base string) {
	findings(w, "  ", bad, o.Blockers)
	findings(w, "  ", uneasy, o.Warnings)
	if len(o.Inherited) > 0 {
		w.say("  ", as(plain, "Already there in "+base+":"))
		findings(w, "    ", uneasy, o.Inherited)
	}
	if len(o.Failures) > 0 {
		w.say("  ", "The last pass reported:")
		findings(w, "    ", uneasy, o.Failures)
	}
}

func diffs(w screen, r review.Review, paragraph func()) {
	styles := map[byte]lipgloss.Style{'+': good, '-': bad, '@': busy}
	for _, d := range r.Diffs() {
		paragraph()
		where := d.It.Component
		if d.Clusters != nil {
			where += " in " + format.List(d.Clusters)
		}
		w.say("", as(plain, where+":")+" "+as(strong, d.It.Object)+" is "+d.It.Deed())
		var b strings.Builder
		for line := range strings.Lines(d.It.Hunks) {
			// Not wrapped: indentation means something in YAML.
			if style, changed := styles[line[0]]; changed && w.Profile > colorprofile.ASCII {
				line = style.Render(strings.TrimSuffix(line, "\n")) + "\n"
			}
			b.WriteString(line)
		}
		fmt.Fprint(w, b.String())
	}
}

func gaps(w screen, r review.Review, paragraph func()) {
	for i, gap := range r.Gaps() {
		if i == 0 {
			paragraph()
		}
		if gap.Flag != "" {
			gap.Why += " (" + gap.Flag + ")"
		}
		w.say("", faint.Render("Not checked "+gap.Why+": "+gap.Reasons))
	}
}

func verdict(w screen, r review.Review) {
	remarks(w, "", r.Impact())
	style := good
	if r.Blocked() {
		style = bad
	}
	w.say("", style.Bold(true).Render(r.Verdict()))
}
