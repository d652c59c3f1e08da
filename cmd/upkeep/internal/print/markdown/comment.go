// Package markdown writes comments for pull requests. Start at [Comment]. All
// text from outside passes through the functions of escape.go, and a comment is
// shortened only by leaving out whole parts.
package markdown

import (
	"fmt"
	"strings"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/source/format"
)

const (
	// marker lets a job find its comment again.
	marker = "<!-- upkeep -->\n"
	// limit is in bytes, and so within GitHub's 65,536 characters.
	limit = 65000
	// spare is kept for the note on what was left out.
	spare = 1000
)

// Comment returns a review as a comment: the verdict, the plans with trouble
// first, what was not checked, and the diffs.
func Comment(r review.Review) string {
	plans := r.Plans()
	head := marker + "## " + sign(r.Blocked()) + " " + r.Verdict() + "\n"
	if asOf := r.AsOf(); asOf != "" {
		head += "\n" + asOf + "\n"
	}
	if all := r.Impact(); all.Tone == review.Uneasy || all.Text != "" && len(plans) > 1 {
		head += "\n" + all.Text + "\n"
	}
	foot := gaps(r)
	room := limit - spare - len(head) - len(foot)

	// Every plan gets its gist before any gets its detail.
	var shown []string
	var omitted, shortened int
	for _, p := range plans {
		if text := gist(p); omitted == 0 && len(text) <= room {
			shown, room = append(shown, text), room-len(text)
		} else {
			omitted += len(p.Clusters)
		}
	}
	for i, short := range shown {
		if text := detail(plans[i]); len(text)-len(short) <= room {
			shown[i], room = text, room-len(text)+len(short)
		} else {
			shortened += len(plans[i].Clusters)
		}
	}
	if omitted+shortened > 0 {
		room = 0
	}
	diffs, dropped := folds(r.Diffs(), room)
	return head + strings.Join(shown, "") + diffs + foot + leftOut(r.Options, omitted, shortened, dropped)
}

// Invalid returns the comment for a repository of which nothing could be checked.
func Invalid(faults []format.Finding) string {
	text := marker + "## " + sign(true) + " Blocked: nothing could be checked\n\n"
	for i, f := range faults {
		item := finding(f, "")
		if len(text)+len(item) > limit-spare {
			return text + fmt.Sprintf("\n`upkeep check` shows %d more.\n", len(faults)-i)
		}
		text += item
	}
	return text
}

func sign(blocked bool) string {
	if blocked {
		return "❌"
	}
	return "✅"
}

func gaps(r review.Review) (text string) {
	for _, gap := range r.Gaps() {
		if gap.Flag != "" {
			gap.Why += " (`" + gap.Flag + "`)"
		}
		text += "- " + strings.ToUpper(gap.Why[:1]) + gap.Why[1:] + ": " + gap.Reasons + "\n"
	}
	if text == "" {
		return ""
	}
	return "\n### Not checked\n\n" + text
}

func leftOut(o review.Options, omitted, shortened, dropped int) string {
	var parts []string
	command := "upkeep plan"
	if o.Base != "" {
		command += fmt.Sprintf(" --base %.100s", o.Base)
	}
	if o.Live {
		command += " --live"
	}
	if omitted > 0 {
		parts = append(parts, format.Count(omitted, "cluster"))
	}
	if shortened > 0 {
		parts = append(parts, "the detail of "+format.Count(shortened, "cluster"))
	}
	if dropped > 0 {
		parts, command = append(parts, format.Count(dropped, "diff")), command+" --diff"
	}
	if parts == nil {
		return ""
	}
	return "\n> Left out, to fit in a comment: " + format.List(parts) + ". " + code(command) + " shows everything.\n"
}
