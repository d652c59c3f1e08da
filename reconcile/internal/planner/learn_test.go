package planner_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// outcome is the result of a step that succeeds. It leaves the world as it is.
func (w *world) outcome(step state.Step) state.Result {
	after := *w
	after.Objects, after.Inventories = maps.Clone(w.Objects), maps.Clone(w.Inventories)
	after.succeed(step)
	inventory, stored := after.Inventories[step.Component.Name]
	result := state.Result{Inventory: inventory, Live: map[state.Ref]state.Object{}, Gone: step.Delete}
	if stored {
		result.Inventory.Stored.ResourceVersion = "1"
	}
	for ref, object := range after.Objects {
		if !reflect.DeepEqual(object, w.Objects[ref]) {
			result.Live[ref] = object
		}
	}
	return result
}

func TestADecisionOnRememberedDiffsEqualsAFreshOne(t *testing.T) {
	disputes := func(b *planner.Build) {
		renders("ConfigMap", "default", "disputed")(b)
		b.Objects[len(b.Objects)-1].Object["data"] = b.Name
	}
	rapid.Check(t, func(t *rapid.T) {
		w := running(nil)
		for range 3 {
			commit := drawCommit(t)
			for i := range commit {
				if odd := rapid.IntRange(0, 15).Draw(t, "oddity"); odd < 5 {
					[]option{disputes, paused, neverPrunes, observed, broken}[odd](&commit[i])
				}
			}
			winner := format.ComponentSubject(rapid.SampledFrom(names).Draw(t, "winner"))
			cluster := format.Cluster{Name: "prod", Accept: []format.Acceptance{{Reason: format.Conflict, Subject: winner, Until: typed[format.Date](w.at.Now.Add(2 * time.Hour).Format(time.RFC3339))}}}
			drifted(rapid.SampledFrom(append(names, "settings")).Draw(t, "drifted"))(w)
			remembered := planner.Prepare(cluster, commit, w.Cluster)
			remembered.Compare(w.Cluster)
			for range 8 {
				got, want := planner.Decide(remembered, w.Cluster, w.at), planner.Decide(planner.Prepare(cluster, commit, w.Cluster), w.Cluster, w.at)
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("the plan is %q, and afresh %q", describe(got), describe(want))
				}
				steps := slices.DeleteFunc(got.Steps, func(s planner.Step) bool { return s.Blocked })
				if len(steps) == 0 {
					break
				}
				step := steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")].Step
				result := w.outcome(step)
				if len(step.Component.Manifests) > 0 && rapid.Bool().Draw(t, "turns unwell") {
					ref := rapid.SampledFrom(step.Component.Manifests).Draw(t, "object").Ref
					result.Live[ref] = state.Object{UID: ref.String(), Health: state.Health{Problem: "it is not ready"}}
				}
				remembered.Learn(&w.Cluster, step, result)
				w.at.Now = w.at.Now.Add(time.Hour)
			}
		}
	})
}
