package planner

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Refusals warns of the changes that an API server will not take.
func Refusals(i plan.Impact) (warnings []format.Finding) {
	for _, c := range i.Changes {
		if c.Effect != plan.Refused {
			continue
		}
		f := format.Finding{Subject: format.ComponentSubject(c.Component), Reason: format.ApplyFailed,
			Message: fmt.Sprintf("the step will fail, and change nothing: %s of %s cannot be changed", format.List(c.Fields), c.Ref),
			Remedy:  "undo that change, or annotate the manifest upkeep.sh/recreate: enabled to have the object replaced"}
		if c.HoldsData() {
			f.Remedy = "undo that change, or move the data to an object with another name"
		}
		warnings = append(warnings, f)
	}
	return fewest(warnings)
}

// drains counts the legs that take nodes out of service.
func (j *journey) drains() (drains []plan.Drain) {
	for _, l := range j.legs {
		old := slices.DeleteFunc(j.movable(l.pool), func(n state.Node) bool { return n.Kubelet.Reaches(l.To, l.back) })
		if len(old) == 0 && (j.seen.Live || l.subject != format.ControlPlane || !l.pool.Driver.ByNode()) {
			continue
		}
		i := slices.IndexFunc(drains, func(d plan.Drain) bool { return d.Subject == l.subject })
		if i < 0 {
			i, drains = len(drains), append(drains, plan.Drain{Subject: l.subject, Driver: l.pool.Driver})
		}
		drain := &drains[i]
		if drain.Times++; l.pool.Driver.ByNode() {
			text, _ := l.pool.MaxUnavailable.MarshalText()
			drain.AtOnce = string(text)
		}
		for _, n := range old {
			if n.Name != "" && !slices.Contains(drain.Nodes, n.Name) {
				drain.Nodes = append(drain.Nodes, n.Name)
			}
		}
	}
	return drains
}
