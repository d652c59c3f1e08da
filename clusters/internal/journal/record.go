package journal

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A record is compressed JSON in a Secret, because an inventory holds charts'
// passwords and decides what gets deleted. A large one goes on in further Secrets,
// its parts. Clusters store all these names; see docs/compatibility.md.
const (
	// recordLabel is also the Secrets' type. Its value is one of the kinds.
	recordLabel = "upkeep.sh/record"

	journalKind, inventoryKind, partKind = "journal", "inventory", "part"
	versionKey, dataKey, partsKey        = "apiVersion", "json.gz", "parts"

	journalName = "journal"
)

// partSize keeps each Secret far from the limit of 1 MiB. A reader takes any size.
const partSize = 256 << 10

func inventoryName(component string) string {
	if len(validation.IsDNS1123Label(component)) == 0 {
		return "inventory." + component
	}
	return fmt.Sprintf("inventory-%.10x", sha256.Sum256([]byte(component)))
}

// writers are reused, since each has a megabyte of tables and every step saves thrice.
var writers = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return writer
}}

// encode returns a record's Secrets. The parts have new names each time.
func encode[T any](kind, name string, record T) (head *corev1.Secret, parts []*corev1.Secret, _ error) {
	var data bytes.Buffer
	writer := writers.Get().(*gzip.Writer)
	defer writers.Put(writer)
	writer.Reset(&data)
	if err := errors.Join(json.NewEncoder(writer).Encode(record), writer.Close()); err != nil {
		return nil, nil, err
	}
	head = newSecret(kind, name, data.Next(partSize))
	var names []string
	for data.Len() > 0 {
		part := newSecret(partKind, name+"."+rand.String(8), data.Next(partSize))
		parts, names = append(parts, part), append(names, part.Name)
	}
	head.Data[partsKey] = []byte(strings.Join(names, "\n"))
	return head, parts, nil
}

func newSecret(kind, name string, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{recordLabel: kind}},
		Type:       recordLabel,
		Data:       map[string][]byte{versionKey: []byte(format.APIVersion), dataKey: data},
	}
}

// records are upkeep's Secrets, by name.
type records map[string]*corev1.Secret

// journal is empty if there is none.
func (r records) journal() (j state.Journal, err error) {
	if head := r[journalName]; head != nil {
		j.Stored, err = decode(r, head, &j)
	}
	return j, err
}

// inventories returns them by component. It refuses a newer format's record of
// any kind, since that may list objects too.
func (r records) inventories() (map[string]state.Inventory, error) {
	all := map[string]state.Inventory{}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		err := checkVersion(r[name])
		if err == nil && r[name].Labels[recordLabel] == inventoryKind {
			var inventory state.Inventory
			inventory.Stored, err = decode(r, r[name], &inventory)
			if name == inventoryName(inventory.Component) { // Otherwise it is someone's backup.
				all[inventory.Component] = inventory
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func place(secret *corev1.Secret) string { return "Secret " + state.Namespace + "/" + secret.Name }

func checkVersion(secret *corev1.Secret) error {
	if refusal, newer := format.RefuseNewer(place(secret), string(secret.Data[versionKey])); newer {
		return refusal
	}
	return nil
}

// decode passes over unknown keys, which the next write drops.
func decode[T any](r records, head *corev1.Secret, into *T) (state.Stored, error) {
	stored := state.Stored{ResourceVersion: head.ResourceVersion, Parts: strings.Fields(string(head.Data[partsKey]))}
	if err := checkVersion(head); err != nil {
		return stored, err
	}
	packed := slices.Clip(head.Data[dataKey])
	for _, name := range stored.Parts {
		if part := r[name]; part != nil {
			packed = append(packed, part.Data[dataKey]...)
		}
	}
	data, err := unpack(packed)
	if err != nil || !json.Valid(data) {
		return stored, format.Finding{
			Subject: format.WholeCluster, Reason: format.ApplyFailed, Message: place(head) + " is damaged",
			Remedy: "restore it, or delete it: upkeep then adopts what Git lists and forgets the rest",
		}
	}
	if err := json.Unmarshal(data, into); err != nil {
		// It is whole, so it must not be deleted: it may name a driver that a later release has added.
		return stored, format.Finding{
			Subject: format.WholeCluster, Reason: format.InvalidConfig,
			Message: format.OneLine(fmt.Sprintf("%s has a value that this upkeep cannot read (%s)", place(head), err)),
			Remedy:  "use the newer upkeep that wrote it; this one leaves it as it is",
		}
	}
	return stored, nil
}

// unpack reads to the end, where gzip has its checksum.
func unpack(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
