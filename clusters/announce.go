package clusters

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Announce writes a journalled event as a Kubernetes Event of upkeep's Lease.
// It waits up to a minute for an API server that is away.
func (c *Cluster) Announce(ctx context.Context, e format.Event) error {
	const longest = 1024 // what the events.k8s.io API allows
	message, now := e.Sentence(), metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("upkeep.%x.%d", now.UnixNano(), e.Number)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: state.Namespace, Name: "upkeep"},
		Source:         corev1.EventSource{Component: kube.Manager}, ReportingController: kube.Manager, ReportingInstance: c.lease.Holder,
		Type: corev1.EventTypeNormal, Reason: string(e.Result), Message: strings.ToValidUTF8(message[:min(len(message), longest)], ""),
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if e.Troubling() {
		event.Type = corev1.EventTypeWarning
	}
	if e.Command != "" {
		event.Reason = strings.ToUpper(string(e.Command[:1])) + string(e.Command[1:])
	}

	return kube.Persist(ctx, time.Now().Add(time.Minute), func(ctx context.Context) error {
		_, err := c.client.Core.Events(state.Namespace).Create(ctx, event, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) { // An earlier try's reply was lost.
			return nil
		}
		return err
	})
}
