package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// telling are the effects in the order in which their diffs earn their room.
var telling = []plan.Effect{plan.Refused, plan.Replaced, plan.Rolled, plan.Updated, plan.Released, plan.Deleted, plan.Created}

// folds returns a fold of diffs for each component, within room, and how many
// diffs did not fit.
func folds(diffs []review.Shared[review.Diff], room int) (text string, dropped int) {
	const title = "\n### Diffs\n"
	// nth counts the earlier diffs of the same object, from other clusters.
	order, nth := make([]int, len(diffs)), make([]int, len(diffs))
	total := map[string]int{}
	for i, d := range diffs {
		if order[i] = i; i > 0 && diffs[i-1].It.Object == d.It.Object {
			nth[i] = nth[i-1] + 1
		}
		total[d.It.Component]++
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := diffs[i].It, diffs[j].It
		return cmp.Or(nth[i]-nth[j], slices.Index(telling, a.Effect)-slices.Index(telling, b.Effect), len(a.Hunks)-len(b.Hunks))
	})

	room -= len(title)
	entries, kept := make([]string, len(diffs)), map[string]int{}
	for _, i := range order {
		name, cost := diffs[i].It.Component, 0
		if kept[name] == 0 {
			cost = len(fold(summary(name, total[name], total[name]+1), "")) // at its longest
		}
		if len(diffs[i].It.Hunks) <= room {
			if e := entry(diffs[i]); cost+len(e) <= room {
				entries[i], room = e, room-cost-len(e)
				kept[name]++
				continue
			}
		}
		dropped++
	}
	for start := 0; start < len(diffs); start += total[diffs[start].It.Component] {
		if name := diffs[start].It.Component; kept[name] > 0 {
			text = cmp.Or(text, title) + fold(summary(name, kept[name], total[name]), strings.Join(entries[start:start+total[name]], ""))
		}
	}
	return text, dropped
}

func summary(component string, kept, total int) string {
	if kept < total {
		return fmt.Sprintf("%s: %d of %s", codeTag(component), kept, format.Count(total, "diff"))
	}
	return codeTag(component) + ": " + format.Count(total, "diff")
}

func entry(d review.Shared[review.Diff]) string {
	text := "\n"
	if d.Clusters != nil {
		text += "In " + format.List(spans(d.Clusters)) + ", "
	}
	text += code(d.It.Object) + " is " + d.It.Deed()
	if d.It.Hunks == "" {
		return text + ".\n"
	}
	return text + ":\n\n" + block("diff", d.It.Hunks)
}
