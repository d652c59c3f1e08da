package journal

import (
	"context"
	"errors"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Amend writes what change makes of the journal, without the Lease, and also
// where there is no journal yet. It calls change again whenever another writer
// has got there first; nil leaves the journal as it is.
func Amend(ctx context.Context, client *kube.Client, change func(state.Journal) (*state.Journal, error)) error {
	for pause := kube.NewBackoff(); ; {
		j, err := loadJournal(ctx, client)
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
