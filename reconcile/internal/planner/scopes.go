package planner

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// scopes says which kinds live in a namespace.
type scopes struct{ served, defined map[schema.GroupKind]bool }

func newScopes(builds []Build, seen state.Cluster) scopes {
	s := scopes{seen.Namespaced, map[schema.GroupKind]bool{}}
	// An object keeps its identity while its API cannot be discovered.
	for _, name := range sortedKeys(seen.Inventories) {
		for _, entry := range seen.Inventories[name].Entries {
			if entry.UID != "" {
				s.defined[entry.GroupKind()] = entry.Namespace != ""
			}
		}
	}
	for _, b := range builds {
		maps.Copy(s.defined, b.Contents.defines)
	}
	return s
}

func (s scopes) namespaced(kind schema.GroupKind) bool {
	if namespaced, ok := s.served[kind]; ok {
		return namespaced
	}
	if namespaced, ok := s.defined[kind]; ok {
		return namespaced
	}
	return !clusterWide[kind.Kind]
}

// clusterWide stands in for discovery when planning without the cluster.
var clusterWide = map[string]bool{
	"APIService": true, "CSIDriver": true, "ClusterRole": true, "ClusterRoleBinding": true,
	"CustomResourceDefinition": true, "DeviceClass": true, "FlowSchema": true, "IngressClass": true,
	"MutatingAdmissionPolicy": true, "MutatingAdmissionPolicyBinding": true, "MutatingWebhookConfiguration": true,
	"Namespace": true, "Node": true, "PersistentVolume": true, "PodSecurityPolicy": true, "PriorityClass": true,
	"PriorityLevelConfiguration": true, "RuntimeClass": true, "StorageClass": true, "ValidatingAdmissionPolicy": true,
	"ValidatingAdmissionPolicyBinding": true, "ValidatingWebhookConfiguration": true, "VolumeAttributesClass": true,
}
