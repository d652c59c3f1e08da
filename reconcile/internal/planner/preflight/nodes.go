package preflight

import (
	"fmt"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Out reports whether a node counts against its pool's maxUnavailable. A cordon
// counts only where upkeep drains, and not on the control plane, where many
// clusters keep one for good.
func Out(pool format.Pool, n state.Node) bool {
	return !n.Ready || n.Cordoned && pool.Driver.ByNode() && (pool.Name != "" || n.Ours)
}

// Nodes refuses to move a pool whose unavailable nodes leave no room to take
// another out, or that is stranded: its remaining old nodes are all unready.
func Nodes(pool format.Pool, members []state.Node, old func(state.Node) bool) (blockers []format.Finding, stranded bool) {
	var out, dead []string
	var inService, movable bool
	for _, n := range members {
		switch {
		case !Out(pool, n):
			inService = inService || old(n)
			continue
		case n.Ours && old(n): // upkeep's own, which it takes up again first
			movable = true
			continue
		case n.Ours && n.Ready: // about to be uncordoned
			continue
		case !n.Ready:
			out = append(out, n.Name+" (NotReady)")
			if old(n) {
				dead = append(dead, n.Name)
			}
		default:
			out, movable = append(out, n.Name+" (cordoned)"), movable || old(n)
		}
	}
	finding := format.Finding{Subject: pool.Subject(), Reason: format.ClusterUnhealthy,
		Remedy: "bring them back, or annotate them " + state.SkipAnnotation + "=WHY to leave them out"}
	switch budget := pool.MaxUnavailable.Of(len(members)); {
	case len(out) >= budget && (inService || !pool.Driver.ByNode()):
		finding.Message = fmt.Sprintf("%s may be unavailable at once, and these are already: %s", format.Count(budget, "node"), format.List(out))
	case dead != nil && !inService && !movable:
		finding.Message = "these nodes have yet to be upgraded, and are not Ready: " + format.List(dead)
		stranded = true
	default:
		return nil, false
	}
	return []format.Finding{finding}, stranded
}
