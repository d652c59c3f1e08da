package preflight

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestRemovalsAgreeWithTheLinkedAPI(t *testing.T) {
	compared := 0
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		api := API{gvk.GroupVersion().String(), gvk.Kind}
		lifecycle, ends := reflect.New(goType).Interface().(interface{ APILifecycleRemoved() (int, int) })
		listed, isListed := removalOf[api]
		switch {
		case strings.HasSuffix(gvk.Kind, "List") || slices.Contains([]string{"Scale", "DeploymentRollback"}, gvk.Kind):
			// No manifest is of these kinds.
		case ends:
			compared++
			if _, minor := lifecycle.APILifecycleRemoved(); listed.Minor != minor {
				t.Errorf("%v is removed in 1.%d, and the table has %+v", api, minor, listed)
			}
		case isListed:
			t.Errorf("%v is in the table, and k8s.io/api does not remove it", api)
		}
	}
	if compared < 50 {
		t.Errorf("only %d kinds have a lifecycle", compared)
	}
}

func TestEverySuccessorExistsAndOutlivesWhatItReplaces(t *testing.T) {
	elsewhere := []string{"", "Pod Security Admission", "apiextensions.k8s.io/v1", "apiregistration.k8s.io/v1"}
	for api, r := range removalOf {
		next, listed := removalOf[API{r.Successor, api.Kind}]
		switch {
		case listed && next.Minor <= r.Minor:
			t.Errorf("%v: %s is gone by then too", api, r.Successor)
		case !listed && !slices.Contains(elsewhere, r.Successor) && !scheme.Scheme.Recognizes(schema.FromAPIVersionAndKind(r.Successor, api.Kind)):
			t.Errorf("%v: %s has no such kind", api, r.Successor)
		}
	}
}

func TestRemoved(t *testing.T) {
	flows := API{"flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema"}
	for _, tt := range []struct {
		name  string
		api   API
		minor int
		want  Removal
	}{
		{"served up to the release before", flows, 25, Removal{}},
		{"gone in its release", flows, 26, Removal{26, "flowcontrol.apiserver.k8s.io/v1beta2"}},
		{"a successor that is gone too is passed over", flows, 32, Removal{26, "flowcontrol.apiserver.k8s.io/v1"}},
		{"kinds of one version go apart", API{"storage.k8s.io/v1beta1", "CSIStorageCapacity"}, 26, Removal{}},
		{"a namesake in another group stays", API{"example.com/v1beta1", "Ingress"}, 34, Removal{}},
	} {
		if got, gone := Removed(tt.api, tt.minor); got != tt.want || gone != (tt.want != Removal{}) {
			t.Errorf("%s: got %+v, %v; want %+v", tt.name, got, gone, tt.want)
		}
	}
}
