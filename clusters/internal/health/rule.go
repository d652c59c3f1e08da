package health

import (
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

var unmet = state.Health{Problem: "its health rule is not met"}

// A clause gives its verdict on the objects of which it holds.
type clause struct {
	format.Predicate
	verdict state.Health
}

// clauses are in Flux's order, so that its rules mean the same here.
func clauses(r format.HealthRule) ([]clause, error) {
	inProgress, err1 := format.ParsePredicate(r.InProgress)
	failed, err2 := format.ParsePredicate(r.Failed)
	current, err3 := format.ParsePredicate(r.Current)
	return []clause{
		{inProgress, unmet},
		{failed, state.Health{Problem: "its health rule says that it has failed", Final: true}},
		{current, state.Health{}},
	}, errors.Join(err1, err2, err3)
}

func (j *Judge) byRule(u *unstructured.Unstructured) state.Health {
	all, err := j.rules[u.GroupVersionKind().GroupKind()]()
	if err != nil {
		return state.Health{Problem: err.Error(), Final: true}
	}
	// A status that was restored from a backup may be ahead of its object.
	if seen, ok, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration"); ok && u.GetGeneration() > 0 && seen != u.GetGeneration() {
		return unmet
	}
	for _, c := range all {
		if holds, err := c.Holds(u.Object); err != nil { // usually a status that has yet to be written
			return state.Health{Problem: err.Error()}
		} else if holds {
			return c.verdict
		}
	}
	return unmet
}
