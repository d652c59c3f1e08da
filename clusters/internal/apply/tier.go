package apply

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// A tier is a set of objects that can be applied side by side.
type tier int

const (
	definitions tier = iota // CRDs and Namespaces
	identities              // roles, classes, quotas and the like, which others are checked against
	supports                // all else that pods may refer to
	workloads               // and custom resources
	gates                   // webhooks and APIServices, which call the workloads
	tiers
)

func tierOf(ref state.Ref) tier {
	switch kind := ref.GroupKind(); {
	case kind == state.CRDKind || kind == state.NamespaceKind:
		return definitions
	case ref.Admits() || kind.Group == "apiregistration.k8s.io":
		return gates
	case !kube.BuiltIn(kind.Group) || kind.Group == "apps" || kind.Group == "batch" || kind.Kind == "Pod" || kind.Kind == "ReplicationController":
		return workloads
	case slices.Contains([]string{"ClusterRole", "LimitRange", "ResourceQuota", "Role", "ServiceAccount", "StorageClass"}, kind.Kind):
		return identities
	}
	return supports
}

func inTier(manifests []state.Manifest, t tier) []state.Manifest {
	return slices.DeleteFunc(slices.Clone(manifests), func(m state.Manifest) bool { return tierOf(m.Ref) != t })
}
