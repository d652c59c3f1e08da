package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Fleet returns a table of the clusters, the troubled first, and then their
// findings. It has no marker, so that it is not taken for a plan's comment.
func Fleet(statuses []format.Status) string {
	calm := func(s format.Status) bool { return !s.Phase.Troubled() }
	troubled := slices.DeleteFunc(slices.Clone(statuses), calm)
	statuses = append(troubled, slices.DeleteFunc(slices.Clone(statuses), func(s format.Status) bool { return !calm(s) })...)

	header, timing := review.Timing(statuses, time.UTC)
	header = slices.Concat([]string{"Cluster", "Phase", "Kubernetes"}, header, []string{"Summary"})
	parts := []string{row(header...) + row(slices.Repeat([]string{"---"}, len(header))...)}
	for i, s := range statuses {
		cells := []string{code(s.Cluster), prose(cmp.Or(string(s.Phase), "Unknown")), prose(s.Kubernetes.Observed.String())}
		for _, cell := range append(timing[i], s.Summary) {
			cells = append(cells, prose(cell))
		}
		parts = append(parts, row(cells...))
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
