// Package install describes the objects that run upkeep in a cluster.
//
// Start at [Install.Objects]; pod.go has the pod, and check.go refuses what could
// not run. The objects are built as values and not from a text template, so that
// no argument can change their structure.
package install

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	apps "k8s.io/client-go/applyconfigurations/apps/v1"
	batch "k8s.io/client-go/applyconfigurations/batch/v1"
	core "k8s.io/client-go/applyconfigurations/core/v1"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// SecretFolder is where the pod finds the keys of its Secret.
const SecretFolder = "/etc/upkeep"

// An Install is one upkeep in a cluster.
type Install struct {
	// Name is that of each object, and of the Secret, which is the user's to make.
	Name  string
	Image string
	// Hub means that it works on other clusters, and so gets no rights in this one.
	Hub bool
	// Repo, Selector and Clusters say what it works on.
	Repo, Selector string
	Clusters       []string
	// Flags follow "run" or "reconcile". They include those for Repo and Selector.
	Flags []string
	// Keys are those of the Secret that the pod needs.
	Keys []string
	// CronJob, if set, takes the place of a Deployment with so many Replicas.
	CronJob  *Times
	Replicas int32
}

// Times are when a CronJob starts a pass.
type Times struct{ Schedule, Zone string }

// Objects returns the install, in the order in which to apply it.
func (in Install) Objects() ([]*unstructured.Unstructured, error) {
	all := []runtime.ApplyConfiguration{
		core.Namespace(state.Namespace).WithLabels(map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}).
			// It holds the journal and the inventories, which must outlast an install that upkeep itself applies.
			WithAnnotations(map[string]string{format.PruneAnnotation: "disabled"}),
		core.ServiceAccount(in.Name, state.Namespace).WithLabels(in.labels()).WithAutomountServiceAccountToken(!in.Hub),
	}
	if !in.Hub {
		// No smaller role would be: whoever may apply any manifest may apply this binding.
		all = append(all, rbac.ClusterRoleBinding(in.Name).WithLabels(in.labels()).
			WithRoleRef(rbac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName("cluster-admin")).
			WithSubjects(rbac.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(state.Namespace).WithName(in.Name)))
	}
	if in.CronJob != nil {
		all = append(all, in.cronJob())
	} else {
		all = append(all, in.deployment())
	}

	var objects []*unstructured.Unstructured
	for _, object := range all {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		objects = append(objects, &unstructured.Unstructured{Object: fields})
	}
	return objects, nil
}

func (in Install) labels() map[string]string {
	return map[string]string{state.AppLabel: state.OwnApp, "app.kubernetes.io/instance": in.Name}
}

func (in Install) selector() *meta.LabelSelectorApplyConfiguration {
	return meta.LabelSelector().WithMatchLabels(in.labels())
}

func (in Install) deployment() runtime.ApplyConfiguration {
	pod := in.pod(served(in.container("run", "--listen=0.0.0.0:"+port.String())))
	return apps.Deployment(in.Name, state.Namespace).WithLabels(in.labels()).
		WithSpec(apps.DeploymentSpec().WithReplicas(in.Replicas).WithSelector(in.selector()).WithTemplate(pod))
}

func (in Install) cronJob() runtime.ApplyConfiguration {
	pod := in.pod(in.container("reconcile"))
	pod.Spec.WithRestartPolicy(corev1.RestartPolicyNever)
	// A pass that exits with 1 has found trouble, and the next one is the retry.
	job := batch.JobSpec().WithBackoffLimit(0).WithTemplate(pod)
	return batch.CronJob(in.Name, state.Namespace).WithLabels(in.labels()).WithSpec(batch.CronJobSpec().
		WithSchedule(in.CronJob.Schedule).WithTimeZone(in.CronJob.Zone).WithConcurrencyPolicy(batchv1.ForbidConcurrent).
		WithJobTemplate(batch.JobTemplateSpec().WithLabels(in.labels()).WithSpec(job)))
}
