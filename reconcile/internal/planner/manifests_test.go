package planner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// oldFlows adds an object whose API is gone in 1.32.
func oldFlows(b *planner.Build) {
	renders("FlowSchema", "", "flows")(b)
	b.Objects[len(b.Objects)-1].SetAPIVersion("flowcontrol.apiserver.k8s.io/v1beta3")
}

// surveyed plans as a survey does, with what ran and the later stops. The given
// versions of any component use oldFlows.
func (v *voyage) surveyed(old ...string) planner.Plan {
	build := func(c format.Component, at format.Version) planner.Build {
		b := app(c.Name, at.String())
		if b.Component, b.Version = c, at; slices.Contains(old, at.String()) {
			oldFlows(&b)
		}
		return b
	}
	var all builds
	for _, c := range route.Find(v.cluster, v.Cluster, v.at.Now).Components() {
		all = append(all, build(c, c.Version))
	}
	w := planner.Prepare(v.cluster, all, v.Cluster)
	for _, e := range w.Templates(v.Cluster, v.at.Now) {
		if e.Component != nil {
			b := build(*e.Component, e.Version)
			w.SetFilled(e, planner.Filled{Objects: b.Objects, Source: b.Source})
		}
	}
	for _, b := range all {
		if h := v.Inventories[b.Name].Healthy; h != nil && h.Version != b.Version {
			w.SetFormer(build(b.Component, h.Version))
		}
	}
	w.Search(v.Cluster, v.at.Now, func(planner.TemplateKey) map[string]string { return nil })
	return planner.Decide(w, v.Cluster, v.at)
}

func TestRemovedAPIsAlongTheWay(t *testing.T) {
	web := func(runs, wants string, spans map[string][2]int) part {
		return part{name: "web", runs: runs, wants: wants, spans: spans}
	}
	const gone = " uses flowcontrol.apiserver.k8s.io/v1beta3, which Kubernetes 1.32 no longer serves; flowcontrol.apiserver.k8s.io/v1 replaces it"
	for _, tt := range []struct {
		name string
		site site
		old  string
		want []string
	}{
		{"a mend goes before the hop", from("1.31.4", "1.32.3").runs(web("1", "2", nil)), "1",
			[]string{"* web 1 -> 2", "control-plane 1.31.4 -> 1.32.3"}},
		{"and before a later hop", from("1.30.3", "1.32.3", "1.31.4").runs(web("1", "2", nil)), "1",
			[]string{"* control-plane 1.30.3 -> 1.31.4", "web 1 -> 2", "control-plane 1.31.4 -> 1.32.3"}},
		{"a version that suits the running Kubernetes goes on", from("1.31.4", "1.32.3").runs(web("1", "2", nil)), "2",
			[]string{"* web 1 -> 2", "control-plane 1.31.4 -> 1.32.3", "RemovedAPI: FlowSchema flows" + gone}},
		{"what runs on while its mend waits for the hop", from("1.31.4", "1.32.3").runs(web("1", "2", map[string][2]int{"1": {31, 32}, "2": {32, 33}})), "1",
			[]string{"control-plane 1.31.4 -> 1.32.3", "web 1 -> 2", "RemovedAPI: FlowSchema flows, which stays while web waits," + gone}},
		{"a paused mend", from("1.31.4", "1.32.3").runs(part{name: "web", runs: "1", wants: "2", paused: true}), "1",
			[]string{"web 1 -> 2", "control-plane 1.31.4 -> 1.32.3", "RemovedAPI: FlowSchema flows, which stays while web waits," + gone, "next web: Paused"}},
		{"a stop on the way", from("1.30.3", "1.32.3", "1.31.4").runs(web("1", "3", map[string][2]int{"1": {30, 31}, "2": {31, 32}, "3": {32, 33}})), "2",
			[]string{"control-plane 1.30.3 -> 1.31.4", "web 1 -> 2", "control-plane 1.31.4 -> 1.32.3", "web 2 -> 3", "RemovedAPI: FlowSchema flows of web 2" + gone}},
		{"a stop that is left in time", from("1.30.3", "1.32.3", "1.31.4").runs(web("1", "3", map[string][2]int{"1": {30, 30}, "2": {30, 31}, "3": {31, 32}})), "2",
			[]string{"* web 1 -> 2", "control-plane 1.30.3 -> 1.31.4", "web 2 -> 3", "control-plane 1.31.4 -> 1.32.3"}},
		{"a component that follows Kubernetes is replaced by the hop", from("1.31.4", "1.32.3").runs(part{name: "web", wants: "kubernetes"}), "1.31.4",
			[]string{"* web 1.31.4", "control-plane 1.31.4 -> 1.32.3", "web 1.31.4 -> 1.32.3"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got, want := itinerary(tt.site.begin().surveyed(tt.old)), strings.Join(tt.want, "\n"); got != want {
				t.Errorf("the plan is:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestOnlyCallsThatTheWayBreaksAreWarnedOf(t *testing.T) {
	v := from("1.32.3", "1.34.3", "1.33.4").begin()
	if p := v.plan(); !slices.Contains(p.Unchecked, format.DeprecatedAPI) {
		t.Errorf("without metrics, unchecked is %v", p.Unchecked)
	}
	v.Calls = state.Calls{Known: true, APIs: []state.Call{
		{APIVersion: "a/v1beta1", Resource: "things", Removed: version("1.34")},
		{APIVersion: "b/v1beta1", Resource: "things", Removed: version("1.35")},
	}}
	first := v.plan()
	messages := each(first.Warnings, func(f format.Finding) string { return f.Message })
	if want := []string{"clients have called things in a/v1beta1, which Kubernetes 1.34 no longer serves"}; !slices.Equal(messages, want) || first.Unchecked != nil {
		t.Errorf("warnings are %q and unchecked %v, want %q", messages, first.Unchecked, want)
	}
	for _, answered := range [][]state.Call{v.Calls.APIs, nil} {
		v.Calls.APIs, v.Calls.Reported = answered, first.Warnings
		if got := v.plan().Warnings; !slices.Equal(got, first.Warnings) {
			t.Errorf("after another server has answered %v, warnings are %v", answered, got)
		}
	}
}

// A history is a world that remembers what each component last ran well.
type history struct {
	*world
	ran map[string]planner.Build
}

func (h history) survey(components builds) planner.Plan {
	w := planner.Prepare(format.Cluster{Name: "prod"}, components, h.Cluster)
	for _, b := range components {
		if ran, ok := h.ran[b.Name]; ok && ran.Source != b.Source {
			w.SetFormer(ran)
		}
	}
	w.Search(h.Cluster, h.at.Now, func(planner.TemplateKey) map[string]string { return nil })
	return planner.Decide(w, h.Cluster, h.at)
}

// merge rolls the components out, and returns the warnings of a later pass.
func (h history) merge(components ...planner.Build) string {
	for h.advance(h.survey(components)) {
		for _, b := range components {
			if healthy := h.Inventories[b.Name].Healthy; healthy != nil && b.Gave(*healthy) {
				h.ran[b.Name] = b
			}
		}
	}
	return strings.Join(each(h.survey(components).Warnings, func(f format.Finding) string { return f.Message }), "\n")
}

func pinning(name, at, tag string) planner.Build {
	return app(name, at, func(b *planner.Build) { b.Objects[0].Object["data"], b.Source = "pull a.io/pause:"+tag, at+tag })
}

func TestAStalePinStandsUntilItIsMended(t *testing.T) {
	h, unit := history{running(nil), map[string]planner.Build{}}, pinning("unit", "1", "1")
	expect := func(after, got, successor string) {
		t.Helper()
		want := ""
		if successor != "" {
			want = "runtime replaces a.io/pause:1 with a.io/pause:" + successor + ", but the old one is still in ConfigMap default/unit"
		}
		if got != want {
			t.Fatalf("after %s, the warnings are %q, want %q", after, got, want)
		}
	}
	fail := func(b planner.Build) {
		step, healthy := h.survey(builds{b, unit}).Steps[0].Step, h.Inventories[b.Name].Healthy
		h.succeed(step)
		inventory := h.Inventories[b.Name]
		inventory.Healthy = healthy
		h.Inventories[b.Name] = inventory
	}
	expect("the install", h.merge(pinning("runtime", "1", "1"), unit), "")
	fail(pinning("runtime", "2", "2"))
	expect("the revert of a failed bump", h.merge(pinning("runtime", "1", "1"), unit), "")
	expect("a bump", h.merge(pinning("runtime", "2", "2"), unit), "2")
	fail(pinning("runtime", "3", "3"))
	expect("the revert of a second, failed bump", h.merge(pinning("runtime", "2", "2"), unit), "2")
	expect("a second bump", h.merge(pinning("runtime", "3", "3"), unit), "3")
	expect("the revert of both", h.merge(pinning("runtime", "1", "1"), unit), "")
	expect("the bump again", h.merge(pinning("runtime", "2", "2"), unit), "2")
	h.merge(pinning("runtime", "2", "2"), app("unit", "1", broken))
	expect("a render that failed for a while", h.merge(pinning("runtime", "2", "2"), unit), "2")
	expect("the mend", h.merge(pinning("runtime", "2", "2"), pinning("unit", "1", "2")), "")
	if left := h.Inventories["runtime"].Replaced; len(left) > 0 {
		t.Errorf("the inventory still has %v, so each pass would search", left)
	}
}

func TestABumpWithoutEffectStandsUntilTheNextChange(t *testing.T) {
	h := history{running(nil), map[string]planner.Build{}}
	for i, tt := range []struct{ version, tag, want string }{
		{"1", "1", ""},
		{"2", "1", "web 2 renders the same manifests as 1"},
		{"1", "1", ""}, // a revert
		{"2", "1", "web 2 renders the same manifests as 1"},
		{"2", "2", ""},
	} {
		if got := h.merge(pinning("web", tt.version, tt.tag)); got != tt.want {
			t.Fatalf("after change %d, the warnings are %q, want %q", i, got, tt.want)
		}
	}
}
