package planner

import (
	"fmt"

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
