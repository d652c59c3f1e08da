// Package drain empties a node, and puts it back in service.
//
// Start at [Drain.Do]. Pods leave only by eviction, so every budget holds, and
// a drain that is stopped anywhere can simply be done again.
package drain

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Drain is one attempt at emptying a node.
type Drain struct {
	Client   *kube.Client
	Node     string
	Policy   format.Drain
	Deadline time.Time
	Report   func(string)
	// Self is the pod that upkeep runs in, if any. See [Self].
	Self types.NamespacedName
	// Resumed keeps Self where it is: it may be the successor of a pod that has
	// just evicted itself, and would do so for ever.
	Resumed bool
	// Replaceable is asked last, and keeps Self where it is if it says no.
	Replaceable func() bool
}

// Do cordons the node and returns when its pods, or the node itself, have gone.
// The error is a [format.Finding] unless it is a request's own. The cordon stays either way.
func (d Drain) Do(ctx context.Context) error {
	if err := d.empty(ctx); !errors.Is(err, errNodeGone) {
		return err
	}
	return nil
}

func (d Drain) empty(ctx context.Context) error {
	d.Report("cordoning " + d.Node)
	if err := kube.Persist(ctx, d.Deadline, func(ctx context.Context) error { return cordon(ctx, d.Client, d.Node) }); err != nil {
		return err
	}
	pods, _, err := d.leaving(ctx)
	if err == nil {
		err = d.evict(ctx, pods)
	}
	if err != nil {
		return err
	}

	// The scheduler may have placed a pod before it saw the cordon. One that
	// tolerates the cordon has come back of its own accord, and would again.
	pods, self, err := d.leaving(ctx)
	if err == nil {
		err = d.evict(ctx, slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return tolerates(&pod, cordonTaint) }))
	}
	if err != nil || self == nil || d.Resumed {
		return err
	}

	var movable bool
	err = kube.Persist(ctx, d.Deadline, func(ctx context.Context) (err error) {
		movable, err = fitsElsewhere(ctx, d.Client, self)
		return err
	})
	if err != nil || !movable || !d.Replaceable() {
		return err
	}
	return d.evict(ctx, []corev1.Pod{*self})
}
