package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Fleet returns a table of the clusters, the troubled first, and then their
// findings. It has no marker, so that it is not taken for a plan's comment.
func Fleet(statuses []format.Status) string {
	calm := func(s format.Status) bool { return !s.Phase.Troubled() }
	troubled := slices.DeleteFunc(slices.Clone(statuses), calm)
	statuses = append(troubled, slices.DeleteFunc(slices.Clone(statuses), func(s format.Status) bool { return !calm(s) })...)

	parts := []string{row("Cluster", "Phase", "Kubernetes", "Summary") + row("---", "---", "---", "---")}
	for _, s := range statuses {
		parts = append(parts, row(code(s.Cluster), prose(cmp.Or(string(s.Phase), "Unknown")), prose(s.Kubernetes.Observed.String()), prose(s.Summary)))
	}
	for _, s := range statuses {
		warnings := slices.DeleteFunc(slices.Clone(s.Warnings), func(f format.Finding) bool { return f.Reason == format.NoStatus })
		if items := findings(s.Failures, "❌ ") + findings(warnings, "⚠️ "); items != "" {
			parts = append(parts, "\n### "+code(s.Cluster)+"\n\n"+items)
		}
	}
	var b strings.Builder
	for i, part := range parts {
		if b.Len()+len(part) > limit-spare {
			what := "some findings"
			if rows := len(statuses) + 1 - i; rows > 0 {
				what = format.Count(rows, "cluster") + ", and any findings"
			}
			fmt.Fprintf(&b, "\n> Left out, to fit in a comment: %s. `upkeep status` shows everything.\n", what)
			break
		}
		b.WriteString(part)
	}
	return b.String()
}
