package driver

import (
	"context"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
)

// longestPause is the longest that a Job goes without a look: a watch can fall silent when its API server is replaced.
const longestPause = 30 * time.Second

// pauses returns a wait for the next look at the Job. That is due when it ends, or
// a pod of it cannot pull, so a hundred Jobs that take minutes cost next to nothing.
func (j *jobRun) pauses(watching context.Context, deadline time.Time) func(context.Context) bool {
	news := make(chan struct{}, 1)
	follow := func(q kube.Query, matters func(kube.News) bool) {
		_ = j.client.Follow(watching, q, "", func(n kube.News) bool {
			if matters(n) {
				select {
				case news <- struct{}{}:
				default:
				}
			}
			return false
		})
	}
	watch := sync.OnceFunc(func() { // The first look finds the selector.
		jobs := kube.Resource{GroupVersionResource: batchv1.SchemeGroupVersion.WithResource("jobs")}
		go follow(kube.Query{Resource: jobs, Namespace: j.Namespace, Name: j.Name}, func(n kube.News) bool {
			return n.Deleted || len(n.Objects) == 0 || hasEnded(n.Objects[0])
		})
		pods := kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods")}
		go follow(kube.Query{Resource: pods, Namespace: j.Namespace, Labels: j.selector}, func(n kube.News) bool {
			return slices.ContainsFunc(n.Objects, cannotPull)
		})
	})
	return func(ctx context.Context) bool {
		watch()
		pause := longestPause
		if j.image != "" {
			pause = pollInterval
		}
		select {
		case <-news:
		case <-time.After(min(pause, time.Until(deadline))):
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
}

func hasEnded(job *unstructured.Unstructured) bool {
	return slices.ContainsFunc(kube.Items(job.Object, "status", "conditions"), func(c map[string]any) bool {
		return c["status"] == "True" && (c["type"] == string(batchv1.JobComplete) || c["type"] == string(batchv1.JobFailed))
	})
}

func cannotPull(object *unstructured.Unstructured) bool {
	var pod corev1.Pod
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pod) // the API server wrote it
	return unpullable(&pod) != ""
}
