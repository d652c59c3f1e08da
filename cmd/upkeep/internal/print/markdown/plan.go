package markdown

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/source/format"
)

const (
	// fewNames is as many as format.List gives.
	fewNames = 5
	// fewSteps are shown unfolded.
	fewSteps = 15
)

// gist is the least worth saying of a plan: its first blocker, and what it harms.
func gist(p review.Shared[review.Outline]) string {
	var items string
	if len(p.It.Blockers) > 0 {
		first := p.It.Blockers[0]
		first.Remedy = ""
		items = finding(first, "❌ ")
	}
	harms := slices.DeleteFunc(slices.Clone(p.It.Impact), func(l review.Line) bool { return l.Tone < review.Uneasy })
	return heading(p) + paragraph(items+remarks(harms))
}

func detail(p review.Shared[review.Outline]) string {
	o, text := p.It, heading(p)
	if len(p.Clusters) > fewNames {
		text += fold(fmt.Sprintf("All %d clusters", len(p.Clusters)), "\n"+strings.Join(spans(p.Clusters), ", ")+"\n")
	}
	text += paragraph(findings(o.Blockers, "❌ ") + findings(o.Warnings, "⚠️ "))
	if len(o.Steps) > fewSteps {
		text += fold(format.Count(len(o.Steps), "step"), steps(o.Steps))
	} else {
		text += steps(o.Steps)
	}
	text += paragraph(remarks(o.Notes) + remarks(o.Impact))
	if len(o.Inherited) > 0 {
		text += "\nAlready there before this change:\n\n" + findings(o.Inherited, "")
	}
	if len(o.Failures) > 0 {
		text += "\nThe last pass reported:\n\n" + findings(o.Failures, "")
	}
	return text
}

func heading(p review.Shared[review.Outline]) string {
	verdict, _ := p.It.Verdict(len(p.Clusters))
	return "\n### " + format.List(spans(p.Clusters)) + ": " + verdict + "\n"
}

func spans(names []string) (all []string) {
	for _, name := range names {
		all = append(all, code(name))
	}
	return all
}

func steps(all []review.Step) string {
	if len(all) == 0 {
		return ""
	}
	columns := 2
	if slices.ContainsFunc(all, func(s review.Step) bool { return s.Condition != "" }) {
		columns = 3
	}
	text := "\n" + row([]string{"", "Step", "Note"}[:columns]...) + row([]string{"--:", "---", "---"}[:columns]...)
	for i, s := range all {
		subject, versions, _ := strings.Cut(s.Move, " ")
		move := strings.TrimSpace(s.Verb + " " + code(subject) + " " + prose(strings.Replace(versions, " -> ", " → ", 1)))
		note := prose(s.Condition)
		if s.Tone == review.Bad {
			note = "**" + note + "**"
		}
		text += row([]string{strconv.Itoa(i + 1), move, note}[:columns]...)
	}
	return text
}

func remarks(lines []review.Line) (text string) {
	for _, l := range lines {
		switch {
		case l.Label == "" && l.Tone != review.Good && l.Tone != review.Plain:
			l.Label = "Note: "
		case l.Label == "":
		case l.Tone == review.Bad:
			l.Label = "🔥 **" + l.Label + ":** "
		default:
			l.Label = "**" + l.Label + ":** "
		}
		text += "- " + l.Label + prose(l.Text) + "\n"
	}
	return text
}

func findings(all []format.Finding, sign string) string {
	var b strings.Builder
	for _, f := range all {
		b.WriteString(finding(f, sign))
	}
	return b.String()
}

func finding(f format.Finding, sign string) string {
	// A status file can give any text as a reason.
	title := code(string(f.Reason))
	if harmless.MatchString(string(f.Reason)) {
		title = "**" + oneLine(string(f.Reason)) + "**"
	}
	if f.Subject != format.WholeCluster && f.Subject != "" {
		title += " " + code(f.Subject.Short())
	}
	text := "- " + sign + title + ": " + prose(f.Message) + "\n"
	if f.Remedy != "" {
		text += "  - Remedy: " + prose(f.Remedy) + "\n"
	}
	return text
}

func paragraph(text string) string {
	if text == "" {
		return ""
	}
	return "\n" + text
}

// fold hides a body, which begins with an empty line, behind a line of HTML.
func fold(summary, body string) string {
	return "\n<details><summary>" + summary + "</summary>\n" + body + "\n</details>\n"
}
