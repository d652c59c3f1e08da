package planner

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// immutable has the fields of built-in kinds that an API server lets nobody
// change. One that ends in "?" has a default, so it counts only if both
// manifests set it. The dry run before each step has the last word.
var immutable = map[string][]string{
	"Deployment.apps":  {"spec.selector"},
	"DaemonSet.apps":   {"spec.selector"},
	"ReplicaSet.apps":  {"spec.selector"},
	"StatefulSet.apps": {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy?"},
	"Job.batch":        {"spec.template", "spec.selector?", "spec.completionMode?"},

	"Service":               {"spec.clusterIP?"},
	"Secret":                {"type?"},
	"PersistentVolumeClaim": {"spec.accessModes", "spec.storageClassName?", "spec.volumeMode?", "spec.volumeName?"},

	"RoleBinding.rbac.authorization.k8s.io":         {"roleRef.kind", "roleRef.name"},
	"ClusterRoleBinding.rbac.authorization.k8s.io":  {"roleRef.kind", "roleRef.name"},
	"StorageClass.storage.k8s.io":                   {"provisioner", "parameters", "reclaimPolicy?", "volumeBindingMode?"},
	"IngressClass.networking.k8s.io":                {"spec.controller"},
	"PriorityClass.scheduling.k8s.io":               {"value"},
	"RuntimeClass.node.k8s.io":                      {"handler"},
	"CustomResourceDefinition.apiextensions.k8s.io": {"spec.scope"},
}

// podTemplates are the kinds whose controllers replace pods when the template changes.
var podTemplates = map[string]bool{"Deployment.apps": true, "DaemonSet.apps": true, "StatefulSet.apps": true}

func field(u *unstructured.Unstructured, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, strings.Split(path, ".")...)
	return value
}

// effect says what applying a manifest does to the object of an earlier one.
func effect(before *unstructured.Unstructured, after state.Manifest) (_ plan.Effect, fields []string) {
	kind := after.GroupKind().String()
	fixed := immutable[kind]
	if field(before, "immutable") == true && (kind == "Secret" || kind == "ConfigMap") {
		fixed = append([]string{"immutable", "data", "stringData", "binaryData"}, fixed...)
	}
	for _, path := range fixed {
		path, defaulted := strings.CutSuffix(path, "?")
		if old, now := field(before, path), field(after.Body, path); !reflect.DeepEqual(old, now) && (!defaulted || old != nil && now != nil) {
			fields = append(fields, path)
		}
	}
	recreate := after.Body.GetAnnotations()[format.RecreateAnnotation]
	switch {
	case fields == nil:
	case !after.HoldsData() && (recreate == "enabled" || recreate != "disabled" && after.GroupKind() == state.JobKind):
		return plan.Replaced, fields
	default:
		return plan.Refused, fields
	}
	if podTemplates[kind] && field(after.Body, "spec.updateStrategy.type") != "OnDelete" && !reflect.DeepEqual(field(before, "spec.template"), field(after.Body, "spec.template")) {
		return plan.Rolled, nil
	}
	return plan.Updated, nil
}
