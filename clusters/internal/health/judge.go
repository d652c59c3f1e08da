// Package health says whether objects are well, and why not.
//
// Start at [Judge.Health]: a component's CEL rules come first, then the cases
// where kstatus is too lenient for a rollout, then kstatus itself.
package health

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Judge assesses objects by one component's rules. It is safe for concurrent use.
type Judge struct {
	client *kube.Client
	rules  map[schema.GroupKind]func() ([]clause, error)
	// reporting remembers, by kind, whether its controller is known to report readiness.
	reporting sync.Map
}

// NewJudge returns a judge with the given rules.
func NewJudge(client *kube.Client, rules []format.HealthRule) *Judge {
	j := &Judge{client: client, rules: map[schema.GroupKind]func() ([]clause, error){}}
	for _, r := range rules {
		j.rules[schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()] = sync.OnceValues(func() ([]clause, error) { return clauses(r) })
	}
	return j
}

// HasRule reports whether a CEL rule covers the kind.
func (j *Judge) HasRule(kind schema.GroupKind) bool { return j.rules[kind] != nil }

// Reads reports whether judging a kind takes more than its metadata.
func (j *Judge) Reads(kind schema.GroupKind) bool {
	return j.HasRule(kind) || !kube.BuiltIn(kind.Group) ||
		slices.Contains([]string{"CronJob", "DaemonSet", "Deployment", "Job", "PersistentVolumeClaim", "Pod", "ReplicaSet", "ReplicationController", "StatefulSet"}, kind.Kind)
}

// Health judges an object, which need only be metadata if its kind allows.
func (j *Judge) Health(ctx context.Context, object metav1.Object) state.Health {
	u, whole := object.(*unstructured.Unstructured)
	if object.GetDeletionTimestamp() != nil && (!whole || !Fleeting(u)) {
		return state.Health{Problem: "it is being deleted"}
	}
	if !whole {
		return state.Health{}
	}
	kind := u.GroupVersionKind().GroupKind()
	if !j.Reads(kind) && kind != state.CRDKind {
		return state.Health{}
	}
	if lagging(u) {
		return state.Health{Problem: "its controller has not yet reported on the latest change"}
	}
	strategy, _, _ := unstructured.NestedString(u.Object, "spec", "updateStrategy", "type")
	switch {
	case j.HasRule(kind):
		return j.byRule(u)
	case kind == state.JobKind:
		return job(u)
	case kind.Group == "apps" && strategy == "OnDelete":
		return onDelete(u)
	case !kube.BuiltIn(kind.Group) && !slices.ContainsFunc(kube.Items(u.Object, "status", "conditions"), isReady) && j.expectsReadiness(ctx, u):
		return state.Health{Problem: "its controller has not reported on it"}
	}
	result, err := status.Compute(u)
	switch {
	case err != nil:
		return state.Health{Problem: "its status cannot be read: " + err.Error()}
	case result.Status != status.CurrentStatus:
		return state.Health{Problem: "it is not ready (" + strings.TrimSpace(result.Message) + ")"}
	}
	return state.Health{}
}

func isReady(condition map[string]any) bool { return condition["type"] == "Ready" }

// lagging reports whether the status speaks of an earlier generation.
func lagging(u *unstructured.Unstructured) bool {
	if seen, ok, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration"); ok && seen < u.GetGeneration() {
		return true
	}
	conditions := kube.Items(u.Object, "status", "conditions")
	current := func(c map[string]any) bool {
		seen, ok := c["observedGeneration"].(int64)
		return !ok || seen >= u.GetGeneration()
	}
	if i := slices.IndexFunc(conditions, isReady); i >= 0 {
		return !current(conditions[i])
	}
	return len(conditions) > 0 && !slices.ContainsFunc(conditions, current)
}

// expectsReadiness reports whether the kind's CRD shows a Ready condition in
// its columns. Silence from such a kind is not health; many other kinds, such
// as ServiceMonitor, never get a status at all.
func (j *Judge) expectsReadiness(ctx context.Context, u *unstructured.Unstructured) bool {
	kind := u.GroupVersionKind()
	ask, _ := j.reporting.LoadOrStore(kind, sync.OnceValue(func() bool {
		resource, err := j.client.Resource(kind)
		if err != nil {
			return false
		}
		crds := state.CRDKind.WithVersion("v1").GroupVersion().WithResource("customresourcedefinitions")
		crd, err := j.client.Dynamic.Resource(crds).Get(ctx, resource.GroupResource().String(), metav1.GetOptions{})
		if err != nil {
			return kube.Passing(err) // in doubt, wait
		}
		for _, version := range kube.Items(crd.Object, "spec", "versions") {
			for _, column := range kube.Items(version, "additionalPrinterColumns") {
				path, _ := column["jsonPath"].(string)
				if strings.HasPrefix(path, ".status.conditions") && strings.Contains(strings.ReplaceAll(path, "'", `"`), `"Ready"`) {
					return true
				}
			}
		}
		return false
	}))
	return ask.(func() bool)()
}

// job wants a Job to have finished; kstatus is content once it has begun.
func job(u *unstructured.Unstructured) state.Health {
	for _, c := range kube.Items(u.Object, "status", "conditions") {
		switch {
		case c["status"] != "True":
		case c["type"] == "Complete":
			return state.Health{}
		case c["type"] == "Failed":
			return state.Health{Problem: fmt.Sprintf("it has failed (%v)", c["reason"]), Final: true}
		}
	}
	if suspended, _, _ := unstructured.NestedBool(u.Object, "spec", "suspend"); suspended {
		return state.Health{Note: "it is suspended"}
	}
	return state.Health{Problem: "it has not finished"}
}

// onDelete judges a workload whose pods are replaced only when someone deletes them.
func onDelete(u *unstructured.Unstructured) state.Health {
	wanted, ready, updated := count(u, "spec", "replicas"), count(u, "status", "readyReplicas"), count(u, "status", "updatedReplicas")
	if u.GetKind() == "DaemonSet" {
		wanted, ready, updated = count(u, "status", "desiredNumberScheduled"), count(u, "status", "numberReady"), count(u, "status", "updatedNumberScheduled")
	}
	switch {
	case count(u, "status", "observedGeneration") == 0 || ready < wanted:
		return state.Health{Problem: fmt.Sprintf("it is not ready (Ready: %d/%d)", ready, wanted)}
	case updated < wanted:
		return state.Health{Note: fmt.Sprintf("%d of %d pods are still old, and stay so until deleted (OnDelete)", wanted-updated, wanted)}
	}
	return state.Health{}
}

// HasPods reports whether a workload's new pods have got past admission.
func HasPods(u *unstructured.Unstructured) bool {
	if u.GroupVersionKind().Group != "apps" {
		return true
	}
	wanted, made := count(u, "spec", "replicas"), count(u, "status", "updatedReplicas")
	if u.GetKind() == "DaemonSet" {
		wanted, made = count(u, "status", "desiredNumberScheduled"), count(u, "status", "updatedNumberScheduled")
	}
	return count(u, "status", "observedGeneration") >= u.GetGeneration() && (made > 0 || wanted == 0)
}

// Fleeting reports whether the object is a Job that deletes itself.
func Fleeting(u *unstructured.Unstructured) bool {
	_, hasTTL, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "ttlSecondsAfterFinished")
	return hasTTL && u.GroupVersionKind().GroupKind() == state.JobKind
}

func count(u *unstructured.Unstructured, path ...string) int64 {
	n, _, _ := unstructured.NestedInt64(u.Object, path...)
	return n
}
