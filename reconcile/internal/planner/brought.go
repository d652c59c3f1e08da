package planner

import (
	"cmp"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// SplitBlockers splits a change's blockers into those that it brings and those that
// its base has too. A fault that has only moved is not new, nor is what is left
// of one that the change mends in part.
func SplitBlockers(blockers, base []format.Finding) (brought, inherited []format.Finding) {
	type fault struct {
		subject format.Subject
		reason  format.Reason
		item    string
	}
	faults := func(f format.Finding) (all []fault) {
		for item := range strings.SplitSeq(cmp.Or(f.Items, strings.Replace(f.Message, f.At.String(), "", 1)), "\n") {
			all = append(all, fault{f.Subject, f.Reason, item})
		}
		return all
	}
	old := map[fault]int{}
	for _, f := range base {
		for _, fault := range faults(f) {
			old[fault]++
		}
	}
	for _, f := range blockers {
		fresh := false
		for _, fault := range faults(f) {
			old[fault]--
			fresh = fresh || old[fault] < 0
		}
		if fresh {
			brought = append(brought, f)
		} else {
			inherited = append(inherited, f)
		}
	}
	return brought, inherited
}
