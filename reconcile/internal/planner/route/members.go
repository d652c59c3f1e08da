package route

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// PoolLabel is the label by which a node that is recalled from a status file tells its pool.
const PoolLabel = "pool"

// Members are the nodes of a pool. A status file gives no labels, only the pool.
func (rt *Route) Members(pool format.Pool) []state.Node {
	if rt.seen.Live {
		return slices.DeleteFunc(state.Select(rt.seen.Nodes, pool.Nodes), func(n state.Node) bool { return n.Kubelet.IsZero() })
	}
	if _, listed := rt.seen.Journal.Driven[pool.Name]; !listed && !pool.Version.IsZero() {
		return []state.Node{{Kubelet: pool.Version, Ready: true}} // That is where it is held.
	}
	return slices.DeleteFunc(slices.Clone(rt.seen.Nodes), func(n state.Node) bool {
		name := n.Labels[PoolLabel]
		if name != "" && !slices.ContainsFunc(rt.cluster.Pools, func(p format.Pool) bool { return p.Name == name }) {
			name = format.Unassigned
		}
		return name != pool.Name
	})
}

// Movable are the members that are not to be skipped.
func (rt *Route) Movable(pool format.Pool) []state.Node {
	return slices.DeleteFunc(rt.Members(pool), func(n state.Node) bool { return n.Skip != "" })
}

// AllowsKubelets reports whether every API server allows a pool's kubelets at a version.
func (rt *Route) AllowsKubelets(pool format.Pool, version format.Version) bool {
	return pool.Name == "" || !slices.ContainsFunc(rt.Servers(), func(server format.Version) bool {
		return !rt.rule.Allows(server.Minor(), version.Minor())
	})
}

// scaledToZero reports whether a pool has no nodes, and would get new ones at the
// version that its driver was last given.
func (rt *Route) scaledToZero(pool format.Pool) bool {
	return pool.Name != "" && !pool.Driver.ByNode() && pool.Driver != format.External && len(rt.Members(pool)) == 0
}

// Kubelets returns the distinct versions of nodes, oldest first.
func Kubelets(nodes []state.Node) []format.Version {
	versions := make([]format.Version, len(nodes))
	for i, n := range nodes {
		versions[i] = n.Kubelet
	}
	return format.SortVersions(versions)
}
