// Package journal keeps upkeep's own records in the Namespace upkeep-system:
// the journal, the inventories and the Lease.
//
// A record is compressed JSON in a Secret, because an inventory holds digests
// of Secrets' manifests and decides what gets deleted. Every write is
// conditional on the copy that was read. Start at [Load].
package journal

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

const (
	recordLabel = "upkeep.sh/record"
	// partSize keeps each Secret far from the limit of 1 MiB.
	partSize = 256 << 10
)

// ErrChanged means that someone else has written a record since it was read.
var ErrChanged = errors.New("another upkeep has written to the cluster")

// Load reads the journal and the inventories as of one moment. A record that
// cannot be read is a [format.Finding], and is never written over.
func Load(ctx context.Context, client *kube.Client) (journal state.Journal, inventories map[string]state.Inventory, err error) {
	list, err := client.Core.Secrets(state.Namespace).List(ctx, metav1.ListOptions{LabelSelector: recordLabel})
	if err != nil {
		return journal, nil, err
	}
	secrets := map[string]*corev1.Secret{}
	for i := range list.Items {
		secrets[list.Items[i].Name] = &list.Items[i]
	}
	inventories = map[string]state.Inventory{}
	for _, head := range list.Items {
		switch head.Labels[recordLabel] {
		case "journal":
			journal.Stored, err = decode(&head, secrets, &journal)
		case "inventory":
			var inventory state.Inventory
			inventory.Stored, err = decode(&head, secrets, &inventory)
			inventories[inventory.Component] = inventory
		}
		if err != nil {
			break
		}
	}
	return journal, inventories, err
}

func decode[T any](head *corev1.Secret, secrets map[string]*corev1.Secret, into *T) (state.Stored, error) {
	stored := state.Stored{ResourceVersion: head.ResourceVersion, Parts: strings.Fields(string(head.Data["parts"]))}
	unreadable := format.Finding{Subject: format.WholeCluster, Reason: format.ApplyFailed}
	if version := string(head.Data["apiVersion"]); version != format.APIVersion && version != "" {
		unreadable.Message = fmt.Sprintf("Secret %s/%s has format %s, and this upkeep reads %s", state.Namespace, head.Name, version, format.APIVersion)
		unreadable.Remedy = "run the newer upkeep that wrote it"
		return stored, unreadable
	}
	data := slices.Clip(head.Data["json.gz"])
	for _, name := range stored.Parts {
		if part := secrets[name]; part != nil {
			data = append(data, part.Data["json.gz"]...)
		}
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = json.NewDecoder(reader).Decode(into)
	}
	if err != nil {
		unreadable.Message = fmt.Sprintf("Secret %s/%s is damaged", state.Namespace, head.Name)
		unreadable.Remedy = "restore it, or delete it: upkeep then adopts what Git lists and forgets the rest"
		return stored, unreadable
	}
	return stored, nil
}

// Save writes the journal, and returns it as stored.
func Save(ctx context.Context, client *kube.Client, j state.Journal) (state.Journal, error) {
	var err error
	j.Stored, err = save(ctx, client, "journal", "journal", j, j.Stored)
	return j, err
}

// SaveInventory writes an inventory, and returns where it is now stored.
func SaveInventory(ctx context.Context, client *kube.Client, inventory state.Inventory) (state.Stored, error) {
	return save(ctx, client, "inventory", inventoryName(inventory.Component), inventory, inventory.Stored)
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

func inventoryName(component string) string {
	if len(validation.IsDNS1123Label(component)) == 0 {
		return "inventory." + component
	}
	return fmt.Sprintf("inventory-%.10x", sha256.Sum256([]byte(component)))
}

// save writes a large record's further parts under new names, and then its
// head, so that a reader sees the old record or the new one and never a mix.
func save[T any](ctx context.Context, client *kube.Client, kind, name string, record T, old state.Stored) (state.Stored, error) {
	var data bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	if err := errors.Join(json.NewEncoder(writer).Encode(record), writer.Close()); err != nil {
		return old, err
	}
	secrets := client.Core.Secrets(state.Namespace)
	chunks := slices.Collect(slices.Chunk(data.Bytes(), partSize))
	var parts []string
	for _, chunk := range chunks[1:] {
		part := newSecret("part", name+"."+rand.String(8), chunk)
		if _, err := secrets.Create(ctx, part, metav1.CreateOptions{}); err != nil {
			discard(ctx, client, parts)
			return old, err
		}
		parts = append(parts, part.Name)
	}

	head := newSecret(kind, name, chunks[0])
	head.Data["parts"], head.ResourceVersion = []byte(strings.Join(parts, "\n")), old.ResourceVersion
	stored, err := put(ctx, client, head)
	if err != nil {
		return old, conditional(err) // The parts stay: with a lost reply, the head may name them.
	}
	discard(ctx, client, old.Parts)
	return state.Stored{ResourceVersion: stored.ResourceVersion, Parts: parts}, nil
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

func newSecret(kind, name string, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{recordLabel: kind}},
		Type:       "upkeep.sh/record",
		Data:       map[string][]byte{"apiVersion": []byte(format.APIVersion), "json.gz": data},
	}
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
