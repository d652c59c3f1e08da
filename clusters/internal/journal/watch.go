package journal

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Watch calls see with the journal and then with each new version, until ctx
// ends. It may repeat a version. Errors are left to the next pass to report.
func Watch(ctx context.Context, client *kube.Client, see func(state.Journal)) {
	const shortest, whileAway, whileRefused = 250 * time.Millisecond, 5 * time.Second, time.Minute
	for pause, refusals := shortest, 0; ; {
		began := time.Now()
		err := follow(ctx, client, see)
		if refusals++; !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
			refusals = 0
		}
		switch {
		case err == nil && time.Since(began) > whileAway:
			pause = shortest
		case refusals > 1: // An API server that has just started refuses everyone for a moment.
			pause = min(2*pause, whileRefused)
		default:
			pause = min(2*pause, whileAway)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// follow makes one request, which the client's timeout ends. Given no resource
// version it begins with the present state, so nothing that stands is missed.
func follow(ctx context.Context, client *kube.Client, see func(state.Journal)) error {
	stream, err := client.Core.Secrets(state.Namespace).Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + journalName})
	if err != nil {
		return err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		head, ok := event.Object.(*corev1.Secret)
		if !ok || event.Type == watch.Deleted {
			continue
		}
		var j state.Journal
		if len(head.Data[partsKey]) > 0 {
			j, err = loadJournal(ctx, client)
		} else {
			j, err = records{journalName: head}.journal()
		}
		if err == nil {
			see(j)
		}
	}
	return nil
}
