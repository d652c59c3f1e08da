package journal

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (r records) add(t *testing.T, kind, name, text string) records {
	t.Helper()
	head, parts, err := encode(kind, name, json.RawMessage(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range append(parts, head) {
		r[secret.Name] = secret
	}
	return r
}

func TestInventoriesKeepTheirNames(t *testing.T) {
	for component, want := range map[string]string{"web": "inventory.web", "Web_UI": "inventory-172607cfa441b5b0d63a"} {
		if got := inventoryName(component); got != want {
			t.Errorf("the inventory of %s is %s, and clusters have it as %s", component, got, want)
		}
	}
}

func TestALargeRecordIsReadBackFromItsParts(t *testing.T) {
	var noise strings.Builder
	for noise.Len() < 4*partSize {
		noise.WriteString(rand.Text())
	}
	r := records{}.add(t, journalKind, journalName, `{"cluster": "`+noise.String()+`"}`)
	j, err := r.journal()
	if err != nil || j.Cluster != noise.String() || len(j.Stored.Parts) != 2 {
		t.Fatalf("read %d of %d bytes from the parts %v: %v", len(j.Cluster), noise.Len(), j.Stored.Parts, err)
	}
	delete(r, j.Stored.Parts[1])
	if _, err := r.journal(); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("without its last part: %v", err)
	}
}

func TestACopyOfARecordIsNotTakenForIt(t *testing.T) {
	r := records{}.add(t, journalKind, journalName, `{"lastEvent": 2}`).add(t, journalKind, "journal-backup", `{"lastEvent": 1}`).
		add(t, inventoryKind, "inventory.web", `{"component": "web", "commit": "new"}`).
		add(t, inventoryKind, "inventory.web-backup", `{"component": "web", "commit": "old"}`)
	j, journalErr := r.journal()
	inventories, err := r.inventories()
	if err = errors.Join(journalErr, err); err != nil || j.LastEvent != 2 || inventories["web"].Commit != "new" {
		t.Errorf("got %+v and %+v: %v", j, inventories, err)
	}
}

func TestWhatCannotBeReadIsToldApart(t *testing.T) {
	tests := []struct {
		name, text string
		spoil      func(data map[string][]byte)
		reason     format.Reason
		says       string
	}{
		{"a newer format, whatever it holds", `{}`, func(data map[string][]byte) { data[versionKey], data[dataKey] = []byte("upkeep/v2"), nil },
			format.InvalidConfig, "Secret upkeep-system/journal: it has format upkeep/v2, and this upkeep reads upkeep/v1; use a newer upkeep"},
		{"a wrong checksum", `{}`, func(data map[string][]byte) { data[dataKey][len(data[dataKey])-5]++ },
			format.ApplyFailed, "Secret upkeep-system/journal is damaged; restore it, or delete it"},
		{"a later release's driver is no damage", `{"rollouts": {"pool/a": {"pool": {"driver": "talos"}}}}`, func(map[string][]byte) {},
			format.InvalidConfig, "use the newer upkeep that wrote it"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			r := records{}.add(t, journalKind, journalName, tt.text)
			tt.spoil(r[journalName].Data)
			_, err := r.journal()
			if f, _ := errors.AsType[format.Finding](err); f.Reason != tt.reason || !strings.Contains(f.Error(), tt.says) {
				t.Errorf("got %s: %v, want %s: %s", f.Reason, err, tt.reason, tt.says)
			}
		})
	}
}

func TestUnknownKeysArePassedOver(t *testing.T) {
	j, err := records{}.add(t, journalKind, journalName, `{"cluster": "prod", "later": {"a": 1}}`).journal()
	if j.Stored = (state.Stored{}); err != nil || !reflect.DeepEqual(j, state.Journal{Cluster: "prod"}) {
		t.Errorf("got %+v: %v", j, err)
	}
}
