package planner_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Pass -rapid.seed=0 to explore other cases.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.shrinktime", "5s")
	_ = flag.Set("rapid.nofailfile", "true")
}

var names = []string{"a", "b", "c", "d", "e"}

// drawCommit draws components whose written order is valid. The order that
// their CRDs and Namespaces imply may be anything.
func drawCommit(t *rapid.T) (commit builds) {
	for _, name := range rapid.Permutation(names).Draw(t, "order")[:rapid.IntRange(0, len(names)).Draw(t, "count")] {
		b := app(name, rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "version"),
			stage(rapid.SampledFrom([]format.Stage{"addons", "addons", "webhooks", "workloads"}).Draw(t, "stage")))
		for _, earlier := range commit {
			if earlier.Stage.Rank() <= b.Stage.Rank() && rapid.Bool().Draw(t, "depends") {
				b.DependsOn = append(b.DependsOn, earlier.Name)
			}
		}
		for _, add := range []option{definesGadgets, usesGadgets, definesShop, usesShop, sharesSettings} {
			if rapid.IntRange(0, 3).Draw(t, "renders") == 0 {
				add(&b)
			}
		}
		commit = append(commit, b)
	}
	return commit
}

func TestNoHistoryDeadlocksOrDeletesWhatIsRendered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := running(nil)
		for range 4 {
			commit := drawCommit(t)
			unwell(rapid.SliceOfN(rapid.SampledFrom(names), 0, 2).Draw(t, "unwell")...)(w)
			drifted(rapid.SampledFrom(names).Draw(t, "drifted"))(w)
			// The next commit may come before this one is through.
			for turn, cut := 0, rapid.IntRange(1, 60).Draw(t, "cut"); turn < cut; turn++ {
				p := w.decide(commit)
				if fault := inspect(w, commit, p); fault != "" {
					t.Fatalf("%s in %q", fault, describe(p))
				}
				ready := slices.DeleteFunc(slices.Clone(p.Steps), func(s planner.Step) bool { return !s.Ready() })
				if len(ready) == 0 {
					break
				}
				if turn > 5*len(names) {
					t.Fatalf("the steps never end: %q", describe(p))
				}
				w.succeed(ready[rapid.IntRange(0, len(ready)-1).Draw(t, "first to finish")].Step)
			}
		}
	})
}

// inspect returns a rule that the plan breaks. No cycle can form among steps
// that wait only for those listed before them.
func inspect(w *world, commit builds, p planner.Plan) string {
	rendered := map[state.Ref]bool{}
	for _, c := range planner.Prepare(format.Cluster{}, commit, w.Cluster).Components() {
		for _, m := range c.Manifests {
			rendered[m.Ref] = true
		}
	}
	earlier := map[format.Subject]bool{}
	for _, step := range p.Steps {
		for _, other := range step.After {
			if !earlier[other] {
				return fmt.Sprintf("%s waits for %s, which has no step before it", step.Subject, other)
			}
		}
		for _, ref := range step.Delete {
			if rendered[ref] {
				return fmt.Sprintf("%s deletes %s, which is rendered", step.Subject, ref)
			}
		}
		earlier[step.Subject] = true
	}
	for ref := range w.Objects {
		if !ref.HoldsData() && !listed(w, ref) {
			return fmt.Sprintf("%s is in no inventory", ref)
		}
	}
	return ""
}

func listed(w *world, ref state.Ref) bool {
	for _, inventory := range w.Inventories {
		if slices.ContainsFunc(inventory.Entries, func(e state.Entry) bool { return e.Ref == ref }) {
			return true
		}
	}
	return false
}
