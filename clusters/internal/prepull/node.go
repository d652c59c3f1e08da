package prepull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

const (
	admitRemedy = "let the quota, LimitRange or policy admit what is labelled " + observe.PrePullLabel + ", or set prePull: false"
	// settling is how long a refusal must stand. A quota is given back a moment
	// after a pod has gone, and a new Namespace gets its ServiceAccount as late.
	settling = 5 * time.Second
)

var errOtherFailed = errors.New("another node has failed")

// nodeUnable says why a node can no longer pull, and ends the wait for it.
type nodeUnable string

func (e nodeUnable) Error() string { return string(e) }

// pullOn has one node pull, and returns the obstacle if the node had to be passed over.
func (t *workloadPull) pullOn(ctx context.Context, n state.Node) (obstacle string, err error) {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watching.Go(func() { stop(t.awaitObstacle(ctx, n.Name)) })

	last, err := t.runPod(ctx, n)
	var why nodeUnable
	switch {
	case last.stage == pulled:
		return "", nil
	case last.stage == rejected:
		return last.reason, nil
	case errors.As(context.Cause(ctx), &why):
		return string(why), nil
	case err != nil:
		return "", err
	}
	events := fmt.Sprintf("read kubectl -n %s get events", t.Namespace)
	switch last.stage {
	case underWay:
		return "", Failure{fmt.Sprintf("node %s did not pull %s in time (%s)", n.Name, last.image, last.reason), "raise the component's timeout, or " + events}
	case lost:
		return "", Failure{fmt.Sprintf("the pod that pulls %s onto node %s ends too early (%s)", last.image, n.Name, last.reason), events}
	}
	return "", Failure{fmt.Sprintf("node %s cannot pull %s (%s)", n.Name, last.image, last.reason),
		"check that the image exists for the OS and architecture of each node that the workload selects, and its pull secrets; " + events}
}

// runPod keeps a pod on the node until there is an answer, or the time is up.
func (t *workloadPull) runPod(ctx context.Context, n state.Node) (last reading, _ error) {
	var deadline time.Time
	for pause := kube.NewBackoff(); ; {
		pod, err := t.create(ctx, t.pod(n, t.ID, t.size, t.Timeout))
		if err != nil {
			return last, err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(t.Timeout) // Waiting for room in a quota is not the node's doing.
		}
		waiting, cancel := context.WithDeadline(ctx, deadline)
		last = t.follow(waiting, pod, last)
		_ = t.Client.Typed.Core.Pods(pod.Namespace).Delete(ctx, pod.Name, atOnce) // or else the sweep does
		t.livePods.Add(-1)
		again := last.stage == lost && pause.Wait(waiting)
		if cancel(); !again {
			return last, ctx.Err()
		}
	}
}

// create waits out a refusal for as long as the workload's other pull pods may be the cause of it.
func (t *workloadPull) create(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	request, cancel := withGrace(ctx)
	defer cancel()
	var queued bool
	for pause, since := kube.NewBackoff(), time.Now(); ; {
		made, err := t.Client.Typed.Core.Pods(pod.Namespace).Create(request, pod, metav1.CreateOptions{})
		if err == nil {
			t.livePods.Add(1)
			return made, nil
		}
		patience := settling
		if kube.Passing(err) {
			patience = t.Timeout
		} else if t.livePods.Load() > 0 && apierrors.IsForbidden(err) {
			since, queued = time.Now(), true
		}
		if time.Since(since) > patience || !pause.Wait(ctx) {
			return nil, refusal(pod, err)
		}
		if queued && t.failed.Load() {
			return nil, errOtherFailed
		}
	}
}

func refusal(pod *corev1.Pod, err error) error {
	var answer *apierrors.StatusError
	if !errors.As(err, &answer) {
		return err
	}
	words := answer.Error()
	if details := answer.Status().Details; details != nil && details.Name != "" {
		words = strings.ReplaceAll(words, details.Name, namePrefix+"…") // The next pod has another name.
	}
	return Failure{fmt.Sprintf("the pod that would pull %s onto node %s is refused: %s", pod.Spec.Containers[0].Image, pod.Spec.NodeName, words), admitRemedy}
}

// follow returns the pod's last reading that says something: a failed pull outlasts the silence of the next try.
func (t *workloadPull) follow(ctx context.Context, pod *corev1.Pod, earlier reading) reading {
	last := t.read(pod.Status)
	follow(ctx, t.Client, "pods", pod.Namespace, pod.Name, pod.ResourceVersion, func(live *corev1.Pod) bool {
		now := reading{lost, last.image, "Deleted"}
		if live != nil {
			now = t.read(live.Status)
		}
		if now.stage == backingOff && now != last {
			t.noteTrouble(pod.Spec.NodeName, now.reason)
		}
		if now.stage != underWay || now.image != last.image || last.stage == underWay {
			last = now
		}
		return last.stage >= lost
	})
	if last.stage == underWay && earlier.stage == lost {
		return earlier
	}
	return last
}

// awaitObstacle returns why a node has become unable to pull, or nil when ctx ends.
func (t *workloadPull) awaitObstacle(ctx context.Context, name string) (why error) {
	follow(ctx, t.Client, "nodes", "", name, "", func(node *corev1.Node) bool {
		if node == nil {
			why = nodeUnable("gone")
		} else if meant, obstacle := t.suits(observe.Node(node)); !meant || obstacle != "" {
			why = nodeUnable(cmp.Or(obstacle, "no longer selected"))
		}
		return why != nil
	})
	return why
}

// follow shows done each state of one core object, and nil once it is gone.
func follow[T any](ctx context.Context, client *kube.Client, resource, namespace, name, version string, done func(*T) bool) {
	q := kube.Query{Namespace: namespace, Name: name}
	q.Resource.GroupVersionResource = corev1.SchemeGroupVersion.WithResource(resource)
	_ = client.Follow(ctx, q, version, func(news kube.News) bool { // It fails only when ctx ends.
		if news.Deleted || len(news.Objects) == 0 {
			return done(nil)
		}
		object := new(T)
		return runtime.DefaultUnstructuredConverter.FromUnstructured(news.Objects[0].Object, object) == nil && done(object)
	})
}
