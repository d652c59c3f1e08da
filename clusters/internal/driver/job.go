package driver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// job creates the task's Job, unless it exists, and waits for its end.
func (t *task) job(ctx context.Context, target *kube.Client, manifest *unstructured.Unstructured) error {
	j := &jobRun{Ref: refOf(t.fitted(manifest)), client: target}
	if err := t.createJob(ctx, j, manifest); err != nil {
		return t.refusal(j.Ref, err)
	}
	watching, stop := context.WithCancel(ctx)
	unmet, err := t.repeat(watching, j.look, j.pauses(watching, t.step.Deadline))
	stop()
	switch {
	case err != nil:
		return err
	case j.image != "":
		return t.jobCannotPull(ctx, j)
	case j.failed != "" || unmet != "":
		return t.jobFailed(ctx, j)
	}
	return nil
}

func (t *task) createJob(ctx context.Context, j *jobRun, manifest *unstructured.Unstructured) error {
	jobs := j.client.Dynamic.Resource(batchv1.SchemeGroupVersion.WithResource("jobs")).Namespace(j.Namespace)
	return kube.Persist(ctx, t.step.Deadline, func(ctx context.Context) error {
		// Asked first, because a quota or a policy would refuse before saying that it exists.
		if _, err := jobs.Get(ctx, j.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		if time.Until(t.step.Deadline) < time.Second {
			j.failed = "was not started in time"
			return nil
		}
		_, err := jobs.Create(ctx, t.fitted(manifest), metav1.CreateOptions{FieldManager: manager(t.Of), FieldValidation: metav1.FieldValidationStrict})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
}

// jobCannotPull deletes the Job. Left alone, it would start by itself whenever the image came back.
func (t *task) jobCannotPull(ctx context.Context, j *jobRun) error {
	f := format.Finding{
		Message: fmt.Sprintf("%s cannot pull %s%s", j.Ref, j.image, t.where()),
		Remedy:  "check that the image exists and that the node may pull it",
	}
	if kube.Persist(ctx, t.step.Deadline, j.delete) != nil {
		f.Remedy = "delete that Job, which upkeep could not; " + f.Remedy
	}
	return f
}

// jobFailed is the failure of a Job that has failed or is late, unless the cluster shows that it does not matter.
func (t *task) jobFailed(ctx context.Context, j *jobRun) error {
	f := format.Finding{
		Message: fmt.Sprintf("%s%s %s", j.Ref, t.where(), cmp.Or(j.failed, "has not finished after "+kube.Duration(t.Timeout))),
		Remedy:  fmt.Sprintf("read kubectl -n %s describe job %s, and its pod's log; then correct the Job or the node", j.Namespace, j.Name),
	}
	if t.Node != "" {
		switch node, err := t.client.Core.Nodes().Get(ctx, t.Node, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			return nil // An autoscaler may well take an empty node away, and the Job's pod with it.
		case err == nil && !observe.Node(node).Ready:
			f.Message += ", and " + t.Node + " is not Ready"
			f.Remedy = fmt.Sprintf("bring the machine and its kubelet back, or annotate the node %s=WHY to go on without it", state.SkipAnnotation)
		}
	}
	f.Output = j.output(ctx)
	// A script that restarts the node's services can fail its own pod, and have worked.
	return t.unless(ctx, time.Now().Add(min(grace, time.Until(t.step.Deadline))), f)
}

// fitted returns a Job as it is to be created now, for this task.
func (t *task) fitted(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	job := manifest.DeepCopy()
	// The name becomes a label of its pods.
	name := cmp.Or(job.GetName(), job.GetGenerateName(), kube.Manager)
	name = name[:min(len(name), validation.LabelValueMaxLength-len(t.ID)-1)]
	job.SetName(strings.TrimRight(name, "-.") + "-" + t.ID)
	job.SetNamespace(cmp.Or(job.GetNamespace(), metav1.NamespaceDefault))

	// Where a field cannot be set, the API server has a better word for the manifest.
	set := func(value any, path ...string) { _ = unstructured.SetNestedField(job.Object, value, path...) }
	given := func(field string, otherwise int64) int64 {
		if value, found, _ := unstructured.NestedInt64(job.Object, "spec", field); found {
			return value
		}
		return otherwise
	}
	left := int64(time.Until(t.step.Deadline) / time.Second)
	set(min(given("activeDeadlineSeconds", left), left), "spec", "activeDeadlineSeconds")
	// It must outlast the step, or a successor would run it again.
	set(max(given("ttlSecondsAfterFinished", 0), left, int64(time.Hour/time.Second)), "spec", "ttlSecondsAfterFinished")
	set(given("backoffLimit", 0), "spec", "backoffLimit")
	if t.Node != "" {
		set(t.Node, "spec", "template", "spec", "nodeName")
		set([]any{map[string]any{"operator": string(corev1.TolerationOpExists)}}, "spec", "template", "spec", "tolerations")
	}
	return job
}
