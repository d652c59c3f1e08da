package prepull

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// ErrLeft means that a pre-pull's objects could not be removed.
var ErrLeft = errors.New("what a pre-pull made cannot be deleted")

// Mark returns what has to be on record before the workloads' images are pulled.
// It covers an earlier pre-pull that has yet to be swept.
func Mark(earlier *state.Pulling, workloads []Workload) *state.Pulling {
	mark := state.Pulling{ID: rand.String(16)}
	if earlier != nil {
		mark = state.Pulling{ID: earlier.ID, Namespaces: slices.Clone(earlier.Namespaces)}
	}
	for _, w := range workloads {
		if !slices.Contains(mark.Namespaces, w.Namespace) {
			mark.Namespaces = append(mark.Namespaces, w.Namespace)
		}
	}
	return &mark
}

// atOnce does not wait for a kubelet, which may be gone.
var atOnce = *metav1.NewDeleteOptions(0)

// Sweep deletes all that was made under a mark. It is safe to repeat.
func Sweep(ctx context.Context, client *kube.Client, mark state.Pulling) error {
	ours, core := metav1.ListOptions{LabelSelector: observe.PrePullLabel + "=" + mark.ID}, client.Typed.Core
	return kube.Each(ctx, mark.Namespaces, func(namespace string) error {
		if err := errors.Join(core.Pods(namespace).DeleteCollection(ctx, atOnce, ours), core.Secrets(namespace).DeleteCollection(ctx, atOnce, ours)); err != nil {
			return fmt.Errorf("%w from %s: %w", ErrLeft, namespace, err)
		}
		return nil
	})
}

// withGrace ends a little after ctx. A create that was abandoned could land after the sweep.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })
	return longer, func() { stop(); cancel() }
}
