package plan

import (
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/policy"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Skew is how far the oldest kubelet of a pool, or of the control plane, is
// behind the newest API server.
type Skew struct {
	Subject format.Subject `json:"subject"`
	Kubelet format.Version `json:"kubelet"`
	// Behind and Limit count minor versions.
	Behind int `json:"behind"`
	Limit  int `json:"limit"`
	// MustMove means that the control plane cannot take the next minor before it does.
	MustMove bool `json:"mustMove"`
}

// Skews measures what a status file tells of against the cluster's skew policy.
func Skews(cluster format.Cluster, status format.Status) (all []Skew) {
	rule, server := policy.For(cluster), status.Kubernetes.Observed.Minor()
	for _, v := range status.Kubernetes.APIServers {
		server = max(server, v.Minor())
	}
	measure := func(subject format.Subject, kubelets []format.Version) {
		for _, v := range format.SortVersions(kubelets) {
			if minor := v.Minor(); minor >= 0 && server >= 0 {
				all = append(all, Skew{subject, v, server - minor, rule.Lag(server, minor), !rule.Allows(server+1, minor)})
				return
			}
		}
	}
	measure(format.ControlPlane, status.Kubernetes.Kubelets)
	for _, name := range slices.Sorted(maps.Keys(status.Pools)) {
		pool := status.Pools[name]
		measure(format.PoolSubject(name), append([]format.Version{pool.Driven}, pool.Observed...))
	}
	return all
}
