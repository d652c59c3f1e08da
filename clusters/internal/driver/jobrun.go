package driver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upkeep-sh/upkeep/clusters/internal/driver/internal/output"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// pullPatience covers the kubelet's first three tries at an image.
const pullPatience = 45 * time.Second

// A jobRun is what has been seen of a task's Job.
type jobRun struct {
	state.Ref
	client *kube.Client
	// selector finds its pods, and pod is the newest.
	selector string
	pod      *corev1.Pod
	// image has been refused ever since refused.
	image   string
	refused time.Time
	// failed says how it has failed.
	failed string
}

// look is a check that is met when there is nothing more to wait for.
func (j *jobRun) look(ctx context.Context) (string, error) {
	if j.failed != "" {
		return "", nil
	}
	job, err := j.client.Typed.Batch.Jobs(j.Namespace).Get(ctx, j.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		j.failed, j.image = "was deleted before it finished", ""
		return "", nil
	} else if err != nil {
		return "", err
	}
	j.selector = metav1.FormatLabelSelector(job.Spec.Selector)
	pods, err := j.client.Core.Pods(j.Namespace).List(ctx, metav1.ListOptions{LabelSelector: j.selector})
	if err != nil {
		return "", err
	}
	if len(pods.Items) > 0 {
		j.pod = ptr.To(slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
	}
	image := unpullable(j.pod)
	if image != j.image {
		j.image, j.refused = image, time.Now()
	}

	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			j.image = ""
			return "", nil
		case c.Type == batchv1.JobFailed:
			j.failed = "has failed (" + c.Reason + ")"
			if status := j.culprit(); status.State.Terminated != nil && c.Reason == batchv1.JobReasonBackoffLimitExceeded {
				j.failed = fmt.Sprintf("has failed: container %s exited with code %d", status.Name, status.State.Terminated.ExitCode)
			}
			return "", nil
		}
	}
	switch {
	case image == "":
		return j.String() + " is running", nil
	case time.Since(j.refused) < pullPatience:
		return j.String() + " cannot pull " + image, nil
	}
	return "", nil
}

func statuses(pod *corev1.Pod) []corev1.ContainerStatus {
	if pod == nil {
		return nil
	}
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func unpullable(pod *corev1.Pod) (image string) {
	reasons := []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable"}
	for _, status := range statuses(pod) {
		if waiting := status.State.Waiting; waiting != nil && slices.Contains(reasons, waiting.Reason) {
			return status.Image
		}
	}
	return ""
}

// culprit is the container that has failed, or else the first that has not succeeded.
func (j *jobRun) culprit() (found corev1.ContainerStatus) {
	for _, status := range statuses(j.pod) {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return status
		} else if ended == nil && found.Name == "" {
			found = status
		}
	}
	return found
}

// output is the end of the pod's log or, with its kubelet out of reach, its termination message.
func (j *jobRun) output(ctx context.Context) string {
	if j.pod == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	status := j.culprit()
	text := j.pod.Status.Message
	if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil {
		text = cmp.Or(ended.Message, text)
	}
	log, err := j.client.Core.Pods(j.Namespace).GetLogs(j.pod.Name, &corev1.PodLogOptions{Container: status.Name, TailLines: ptr.To[int64](200)}).DoRaw(ctx)
	if err == nil && len(log) > 0 {
		text = string(log)
	}
	env := os.Environ()
	for _, container := range slices.Concat(j.pod.Spec.InitContainers, j.pod.Spec.Containers) {
		for _, variable := range container.Env {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	return output.Tail(text, env)
}

func (j *jobRun) delete(ctx context.Context) error {
	err := j.client.Typed.Batch.Jobs(j.Namespace).Delete(ctx, j.Name, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
