package review

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

func TestAlike(t *testing.T) {
	type items = []owned[string]
	type groups = []Shared[string]
	tests := []struct {
		name  string
		items items
		want  groups
	}{
		{"each cluster's own file", items{{"eu", "edit clusters/eu.yaml"}, {"us", "edit clusters/us.yaml"}},
			groups{{[]string{"eu", "us"}, "edit clusters/<cluster>.yaml"}}},
		{"a cluster on its own keeps its name", items{{"eu", "eu is late"}, {"us", "us is early"}},
			groups{{[]string{"eu"}, "eu is late"}, {[]string{"us"}, "us is early"}}},
		{"a name that all mention stays", items{{"prod", "in prod"}, {"test", "in prod"}},
			groups{{[]string{"prod", "test"}, "in prod"}}},
		{"part of a word is no name", items{{"eu", "eu queues us"}, {"us", "us queues us"}, {"ue", "ue queues us"}},
			groups{{[]string{"eu", "ue"}, "<cluster> queues us"}, {[]string{"us"}, "us queues us"}}},
		{"twice in one cluster is once", items{{"eu", "in eu"}, {"eu", "in eu"}}, groups{{[]string{"eu"}, "in eu"}}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := alike(tt.items, func(s *string) []*string { return []*string{s} }, itself); !reflect.DeepEqual(got, tt.want) {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestImpactClaimsNoMoreThanIsKnown(t *testing.T) {
	change := func(effect plan.Effect, kind string) plan.Change {
		return plan.Change{Ref: state.Ref{Kind: kind, Name: "a"}, Effect: effect}
	}
	tests := []struct {
		name   string
		impact plan.Impact
		reason format.Reason
		want   string
	}{
		{"nothing to do", plan.Impact{}, "", ""},
		{"harmless", plan.Impact{Changes: []plan.Change{change(plan.Created, "Role")}}, "",
			"Changes 1 object created| Nothing is deleted, replaced or drained."},
		{"an adopted object may roll", plan.Impact{Changes: []plan.Change{change(plan.Updated, "Deployment")}}, "",
			"Changes 1 object updated in place| Nothing is deleted, replaced or drained."},
		{"a failed render may hide anything", plan.Impact{Changes: []plan.Change{change(plan.Created, "Role")}}, format.RenderFailed,
			"Changes 1 object created| As far as is known, nothing is deleted, replaced or drained."},
		{"unknown manifests", plan.Impact{Unknown: []string{"web"}}, "",
			"Unknown what changes in web, since it is not known what runs now| As far as is known, nothing is deleted, replaced or drained."},
		{"data comes first", plan.Impact{Changes: []plan.Change{change(plan.Deleted, "Role"), change(plan.Deleted, "Namespace")}}, "",
			"Deleted Namespace a, Role a"},
		{"upkeep drains", plan.Impact{Drains: []plan.Drain{{Subject: "pool/a", Driver: format.KubeadmDriver, Times: 2, Nodes: []string{"n1", "n2"}, AtOnce: "10%"}}}, "",
			"Drained each node of pool/a (n1 and n2) twice, 10% at a time"},
		{"a provider drains", plan.Impact{Drains: []plan.Drain{{Subject: "pool/a", Driver: format.External, Times: 3}}}, "",
			"Drained each node of pool/a 3 times, or replaced, as its provider sees fit"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			f := reconcile.Forecast{Impact: tt.impact}
			if tt.reason != "" {
				f.Inherited = []format.Finding{{Subject: "component/db", Reason: tt.reason}}
			}
			var lines []string
			for _, l := range impact(f) {
				lines = append(lines, l.Label+" "+l.Text)
			}
			if got := strings.Join(lines, "|"); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestManyChangesStayApart(t *testing.T) {
	var before, after strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&before, "line", i)
		fmt.Fprintln(&after, map[bool]string{false: "line", true: "changed"}[i%10 == 0], i)
	}
	all, added := edits(before.String(), after.String()), 0
	for _, e := range all {
		added += strings.Count(e.New, "\n")
	}
	if got, err := udiff.Apply(before.String(), all); err != nil || got != after.String() || added != 500 {
		t.Errorf("%d lines are added, want 500; the edits give the new text: %t, %v", added, got == after.String(), err)
	}
}
