package planner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A scenario is a cluster that runs some components, an event there, and a commit.
type scenario struct {
	name     string
	runs     builds
	happened func(*world)
	wanted   builds
	want     []string
}

func check(t *testing.T, scenarios []scenario) {
	for _, tt := range scenarios {
		t.Run(tt.name, func(t *testing.T) {
			w := running(tt.runs)
			if tt.happened != nil {
				tt.happened(w)
			}
			if got := describe(w.decide(tt.wanted)); !slices.Equal(got, tt.want) {
				t.Errorf("the plan is:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(tt.want, "\n"))
			}
		})
	}
}

// pair is web, which depends on db.
func pair(db, web string, dbOptions ...option) builds {
	return builds{app("db", db, dbOptions...), app("web", web, dependsOn("db"))}
}

func TestOrder(t *testing.T) {
	check(t, []scenario{
		{name: "what runs needs no step", runs: pair("1", "1"), wanted: pair("1", "1")},
		{name: "unrelated components go side by side",
			wanted: builds{app("a", "1"), app("b", "1")},
			want:   []string{"Apply a 1", "Apply b 1"}},
		{name: "a stage waits for every earlier one",
			wanted: builds{app("a", "1", stage("workloads")), app("b", "1"), app("c", "1", stage("webhooks"))},
			want:   []string{"Apply c 1", "Apply b 1; after c", "Apply a 1; after c, b"}},
		{name: "dependsOn reaches through a component that does not change",
			runs:   builds{app("a", "1", dependsOn("b")), app("b", "1", dependsOn("c")), app("c", "1")},
			wanted: builds{app("a", "2", dependsOn("b")), app("b", "1", dependsOn("c")), app("c", "2")},
			want:   []string{"Apply c 1 -> 2", "Apply a 1 -> 2; after c"}},
		{name: "a CRD and a Namespace go before what needs them",
			wanted: builds{app("a", "1", usesGadgets), app("b", "1", usesShop), app("crds", "1", definesGadgets), app("ns", "1", definesShop)},
			want:   []string{"Apply crds 1", "Apply ns 1", "Apply a 1; after crds", "Apply b 1; after ns"}},
		{name: "needing what a later stage defines is an error",
			wanted: builds{app("hook", "1", stage("webhooks"), usesShop), app("ns", "1", definesShop)},
			want:   []string{"Apply hook 1", "Apply ns 1; after hook", "InvalidConfig: hook"}},
		{name: "once it exists, the written order wins",
			runs:   builds{app("ns", "1", definesShop)},
			wanted: builds{app("hook", "1", stage("webhooks"), usesShop), app("ns", "2", definesShop)},
			want:   []string{"Apply hook 1", "Apply ns 1 -> 2; after hook"}},
		{name: "going back runs in reverse", runs: pair("2", "2"), wanted: pair("1", "1"),
			want: []string{"Apply web 2 -> 1", "Apply db 2 -> 1; after web"}},
		{name: "going back does not wait for a move forward", runs: pair("1", "2"), wanted: pair("2", "1"),
			want: []string{"Apply web 2 -> 1", "Apply db 1 -> 2"}},
		{name: "going back waits for a dependency to recover", runs: pair("1", "2"), happened: unwell("db"), wanted: pair("1", "1"),
			want: []string{"Await db 1", "Apply web 2 -> 1; after db"}},
	})
}

func TestAFixAlwaysLands(t *testing.T) {
	check(t, []scenario{
		{name: "a healthy component waits for an unwell dependency", runs: pair("1", "1"), happened: unwell("db"), wanted: pair("1", "2"),
			want: []string{"Await db 1", "Apply web 1 -> 2; after db"}},
		{name: "an unwell one does not", runs: pair("1", "1"), happened: unwell("db", "web"), wanted: pair("1", "2"),
			want: []string{"Await db 1", "Apply web 1 -> 2"}},
		{name: "nor does its revert wait for its dependants", runs: pair("2", "2"), happened: unwell("db"), wanted: pair("1", "1"),
			want: []string{"Apply web 2 -> 1", "Apply db 2 -> 1"}},
		{name: "but it waits for a CRD that it cannot do without",
			runs: builds{app("web", "1")}, happened: unwell("web"),
			wanted: builds{app("crds", "1", definesGadgets), app("web", "2", usesGadgets)},
			want:   []string{"Apply crds 1", "Apply web 1 -> 2; after crds"}},
		{name: "a failed render holds only what comes after it",
			wanted: append(pair("1", "1", broken), app("other", "1")),
			want:   []string{"Apply other 1", "Apply web 1; after db", "RenderFailed: db"}},
	})
}

func TestRemovals(t *testing.T) {
	check(t, []scenario{
		{name: "dependants and later stages leave first", runs: append(pair("1", "1"), app("hook", "1", stage("webhooks"))),
			want: []string{"Remove web 1; delete web", "Remove db 1; delete db; after web", "Remove hook 1; delete hook; after db, web"}},
		{name: "a replacement arrives first", runs: builds{app("old", "1")}, wanted: builds{app("new", "1")},
			want: []string{"Apply new 1", "Remove old 1; delete old; after new"}},
		{name: "with all that it comes after", runs: builds{app("old", "1")}, wanted: pair("1", "1"),
			want: []string{"Apply db 1", "Apply web 1; after db", "Remove old 1; delete old; after db, web"}},
		{name: "a moved object stays listed until its heir lists it",
			runs: builds{app("old", "1", sharesSettings)}, wanted: builds{app("new", "1", sharesSettings, paused)},
			want: []string{"Apply new 1; Paused", "Remove old 1; delete old; after new", "next new: Paused"}},
		{name: "a failed render may hide an heir", runs: builds{app("old", "1")}, wanted: builds{app("new", "1", broken)},
			want: []string{"Remove old 1; after new", "RenderFailed: new"}},
		{name: "a shared object is left to the other",
			runs: builds{app("a", "1", sharesSettings), app("b", "1", sharesSettings)}, wanted: builds{app("b", "1", sharesSettings)},
			want: []string{"Remove a 1; delete a; forget settings"}},
		{name: "also to one that is paused on the manifests that have it",
			runs: builds{app("a", "1", sharesSettings), app("b", "1", sharesSettings)}, wanted: builds{app("a", "1"), app("b", "1", paused)},
			want: []string{"Apply a 1; forget settings", "Apply b 1; delete settings; Paused", "next b: Paused"}},
		{name: "or that never prunes",
			runs: builds{app("a", "1", sharesSettings), app("b", "1", sharesSettings, neverPrunes)},
			want: []string{"Remove a 1; delete a; forget settings", "Remove b 1; forget b, settings"}},
		{name: "a Namespace or a CRD that is still in use stays",
			runs:   builds{app("base", "1", definesShop, definesGadgets), app("web", "1", usesShop, usesGadgets)},
			wanted: builds{app("web", "1", usesShop, usesGadgets)},
			want:   []string{"Remove base 1; delete base; forget gadgets, shop"}},
		{name: "one that is not needs accepting", runs: builds{app("base", "1", definesShop)},
			want: []string{"Remove base 1; delete base, shop", "UnsafePrune: base"}},
	})
}

func TestWaits(t *testing.T) {
	hold := func(reason format.Reason) func(*world) {
		return func(w *world) { drifted("db")(w); w.at.Hold = reason }
	}
	sighted := func(at string) func(*world) {
		return func(w *world) { w.Sightings["db"] = state.Sighting{Version: version(at)} }
	}
	check(t, []scenario{
		{name: "a paused change holds its dependants", runs: pair("1", "1"), wanted: pair("2", "2", paused),
			want: []string{"Apply db 1 -> 2; Paused", "Apply web 1 -> 2; after db", "next db: Paused"}},
		{name: "a pause with nothing to hold holds no one", runs: pair("1", "1"), wanted: pair("1", "2", paused),
			want: []string{"Apply web 1 -> 2"}},
		{name: "drift is put back whatever comes before", runs: pair("1", "1"), happened: drifted("web"), wanted: pair("2", "1", paused),
			want: []string{"Repair web 1", "Apply db 1 -> 2; Paused", "next db: Paused"}},
		{name: "but not under a pause", runs: pair("1", "1"), happened: drifted("db"), wanted: pair("1", "1", paused),
			want: []string{"Repair db 1; Paused", "Drifted: db"}},
		{name: "or under a change that waits", runs: pair("1", "1"), happened: drifted("web"), wanted: pair("2", "2"),
			want: []string{"Apply db 1 -> 2", "Apply web 1 -> 2; after db", "Drifted: web"}},
		{name: "without Git, drift is put back and nothing new starts", runs: pair("1", "1"), happened: hold(format.SourceUnavailable), wanted: pair("1", "2"),
			want: []string{"Repair db 1", "Apply web 1 -> 2; after db; SourceUnavailable", "next web: SourceUnavailable"}},
		{name: "without the Lease, nothing starts", runs: pair("1", "1"), happened: hold(format.Locked), wanted: pair("1", "1"),
			want: []string{"Repair db 1; Locked", "Drifted: db", "next db: Locked"}},
		{name: "an observed component that is behind holds its dependants", happened: sighted("1"), wanted: pair("2", "1", observed),
			want: []string{"Observe db 1", "Apply web 1; after db", "next db: WaitingForExternal"}},
		{name: "one that is ahead holds them only until that is recorded", happened: sighted("3"), wanted: pair("2", "1", observed),
			want: []string{"Observe db 3", "Apply web 1; after db"}},
		{name: "and not at all if a pause keeps it from being recorded", happened: sighted("3"), wanted: pair("2", "1", observed, paused),
			want: []string{"Observe db 3; Paused", "Apply web 1"}},
	})
}

// BenchmarkDecide is one decision halfway along a chain, of which the loop makes one for each step.
func BenchmarkDecide(b *testing.B) {
	for _, size := range []struct{ components, objects int }{{20, 50}, {20, 500}, {200, 50}} {
		cluster := format.Cluster{Name: "prod"}
		var chain builds
		for i := range size.components {
			link := app(fmt.Sprintf("c%03d", i), "1", dependsOn(fmt.Sprintf("c%03d", i-1)))
			for j := 1; j < size.objects; j++ {
				renders("ConfigMap", "default", fmt.Sprint(link.Name, "-", j))(&link)
			}
			link.Contents = planner.NewContents(link.Objects)
			chain, cluster.Components = append(chain, link), append(cluster.Components, link.Component)
		}
		w := running(chain[:size.components/2])
		wanted := planner.Prepare(cluster, chain, w.Cluster)
		wanted.Compare(w.Cluster)
		b.Run(fmt.Sprint(size.components, "x", size.objects), func(b *testing.B) {
			for b.Loop() {
				planner.Decide(wanted, w.Cluster, w.at)
			}
		})
	}
}
