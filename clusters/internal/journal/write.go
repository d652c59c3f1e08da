package journal

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// ErrChanged means that someone else has written a record since it was read.
var ErrChanged = errors.New("another upkeep has written to the cluster")

// save writes a large record's parts under new names, and then its head, so
// that a reader sees the old record or the new one and never a mix.
func save[T any](ctx context.Context, client *kube.Client, kind, name string, record T, old state.Stored) (state.Stored, error) {
	head, parts, err := encode(kind, name, record)
	if err != nil {
		return old, err
	}
	var written []string
	for _, part := range parts {
		if _, err := client.Core.Secrets(state.Namespace).Create(ctx, part, metav1.CreateOptions{}); err != nil {
			discard(ctx, client, written)
			return old, err
		}
		written = append(written, part.Name)
	}
	head.ResourceVersion = old.ResourceVersion
	stored, err := put(ctx, client, head)
	if err != nil {
		return old, conditional(err) // The parts stay: with a lost reply, the head may name them.
	}
	discard(ctx, client, old.Parts)
	return state.Stored{ResourceVersion: stored.ResourceVersion, Parts: written}, nil
}

// put reads a Secret back if the reply is lost. Taken for a failure, the write
// would leave a command in hand that nobody has started, and that can then
// only be watched until its deadline.
func put(ctx context.Context, client *kube.Client, secret *corev1.Secret) (stored *corev1.Secret, err error) {
	secrets := client.Core.Secrets(state.Namespace)
	if secret.ResourceVersion == "" {
		stored, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		stored, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if !kube.MayHaveLanded(err) {
		return stored, err
	}
	ctx, cancel := context.WithTimeout(ctx, leaseDuration)
	defer cancel()
	unread := kube.Persist(ctx, time.Now().Add(leaseDuration), func(ctx context.Context) (err error) {
		stored, err = secrets.Get(ctx, secret.Name, metav1.GetOptions{})
		return err
	})
	if unread == nil && maps.EqualFunc(stored.Data, secret.Data, bytes.Equal) {
		return stored, nil
	}
	return nil, err
}

// discard deletes parts that no head names. One that is left does no harm.
func discard(ctx context.Context, client *kube.Client, parts []string) {
	for _, name := range parts {
		_ = client.Core.Secrets(state.Namespace).Delete(ctx, name, metav1.DeleteOptions{})
	}
}

func conditional(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return ErrChanged
	}
	return err
}

func ensureNamespace(ctx context.Context, client *kube.Client) error {
	_, err := client.Core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: state.Namespace}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
