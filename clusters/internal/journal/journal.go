// Package journal keeps upkeep's own records in the Namespace upkeep-system:
// the journal, the inventories and the Lease.
//
// Start at [Load] and [Save]. record.go has the stored format, write.go the
// writes, each of which is conditional on the copy that was read, and lease.go
// the [Lease].
package journal

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Load reads the journal and the inventories as of one moment. A record that
// cannot be read is a [format.Finding], and is never written over.
func Load(ctx context.Context, client *kube.Client) (state.Journal, map[string]state.Inventory, error) {
	all, err := list(ctx, client, recordLabel)
	if err != nil {
		return state.Journal{}, nil, err
	}
	inventories, err := all.inventories()
	if err != nil {
		return state.Journal{}, nil, err
	}
	j, err := all.journal()
	return j, inventories, err
}

// loadJournal is Load without the inventories, which may be many, or damaged.
func loadJournal(ctx context.Context, client *kube.Client) (state.Journal, error) {
	all, err := list(ctx, client, recordLabel+" in ("+journalKind+", "+partKind+")")
	if err != nil {
		return state.Journal{}, err
	}
	return all.journal()
}

func list(ctx context.Context, client *kube.Client, selector string) (records, error) {
	found, err := client.Core.Secrets(state.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	all := records{}
	for i := range found.Items {
		all[found.Items[i].Name] = &found.Items[i]
	}
	return all, nil
}

// Save writes the journal, and returns it as stored.
func Save(ctx context.Context, client *kube.Client, j state.Journal) (state.Journal, error) {
	var err error
	j.Stored, err = save(ctx, client, journalKind, journalName, j, j.Stored)
	return j, err
}

// SaveInventory writes an inventory, and returns where it is now stored.
func SaveInventory(ctx context.Context, client *kube.Client, inventory state.Inventory) (state.Stored, error) {
	return save(ctx, client, inventoryKind, inventoryName(inventory.Component), inventory, inventory.Stored)
}

// DeleteInventory removes an inventory.
func DeleteInventory(ctx context.Context, client *kube.Client, inventory state.Inventory) error {
	if inventory.Stored.ResourceVersion == "" {
		return nil
	}
	only := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &inventory.Stored.ResourceVersion}}
	if err := client.Core.Secrets(state.Namespace).Delete(ctx, inventoryName(inventory.Component), only); err != nil {
		return conditional(err)
	}
	discard(ctx, client, inventory.Stored.Parts)
	return nil
}
