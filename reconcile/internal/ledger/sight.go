package ledger

import (
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Sight records what others have done to the control plane and the pools.
func (d *Draft) Sight(format.Cluster, plan.Plan, state.Cluster, format.Status) {}
