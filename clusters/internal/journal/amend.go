package journal

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Amend writes what change makes of the journal, without the Lease, and also
// where there is no journal yet. It calls change again whenever another writer
// has got there first; nil leaves the journal as it is.
func Amend(ctx context.Context, client *kube.Client, change func(state.Journal) (*state.Journal, error)) error {
	for pause := kube.NewBackoff(); ; {
		j, err := read(ctx, client)
		if err != nil {
			return err
		}
		changed, err := change(j)
		if changed == nil || err != nil {
			return err
		}
		if _, err = Save(ctx, client, *changed); !errors.Is(err, ErrChanged) {
			return err
		}
		// A race with a reconciler is run again at once: waiting would only lose the next.
		if j.Stored.ResourceVersion == "" {
			if err := ensureNamespace(ctx, client); err != nil {
				return err
			}
			pause.Wait(ctx)
		}
	}
}

// read is Load without the inventories, which may be many, or damaged.
func read(ctx context.Context, client *kube.Client) (j state.Journal, _ error) {
	list, err := client.Core.Secrets(state.Namespace).List(ctx, metav1.ListOptions{LabelSelector: recordLabel + " in (journal, part)"})
	if err != nil {
		return j, err
	}
	secrets := map[string]*corev1.Secret{}
	for i := range list.Items {
		secrets[list.Items[i].Name] = &list.Items[i]
	}
	if head := secrets["journal"]; head != nil {
		j.Stored, err = decode(head, secrets, &j)
	}
	return j, err
}
