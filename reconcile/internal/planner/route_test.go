package planner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A trip is a site, what else is true of it, and the whole plan for it.
type trip struct {
	name string
	site site
	also func(*voyage)
	want string
}

func checkTrips(t *testing.T, trips []trip) {
	for _, tt := range trips {
		t.Run(tt.name, func(t *testing.T) {
			v := tt.site.begin()
			if tt.also != nil {
				tt.also(v)
			}
			if got, want := itinerary(v.plan()), strings.TrimSpace(strings.ReplaceAll(tt.want, "\t", "")); got != want {
				t.Errorf("the plan is:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

// itinerary gives a line for each step, finding and wait. A star marks what may start now.
func itinerary(p planner.Plan) string {
	var lines []string
	for _, s := range p.Steps {
		line := format.Move(s.Subject, s.From, s.To.Version)
		if s.Ready() {
			line = "* " + line
		}
		lines = append(lines, line)
	}
	for _, f := range slices.Concat(p.Blockers, p.Failures, p.Warnings) {
		lines = append(lines, fmt.Sprint(f.Reason, ": ", f.Message))
	}
	if next := p.Next; next != nil && next.Reason != "" {
		if lines = append(lines, fmt.Sprint("next ", next.Subject.Short(), ": ", next.Reason)); !next.At.IsZero() {
			lines[len(lines)-1] += " until " + next.At.Format(time.TimeOnly)
		}
	}
	return strings.Join(append(lines, p.Kubernetes.Notes...), "\n")
}

func from(running, target string, releases ...string) site {
	s := site{servers: strings.Fields(running), target: target, releases: releases}
	s.masters.nodes = s.servers[:1]
	return s
}

func (s site) with(pools ...group) site      { s.pools = pools; return s }
func (s site) runs(parts ...part) site       { s.parts = parts; return s }
func (s site) by(driver string) site         { s.masters.driver = driver; return s }
func (s site) skewOf(most int) site          { s.maxSkew = &most; return s }
func (s site) vendor(suffix string) site     { s.suffix = suffix; return s }
func (s site) kubelets(nodes ...string) site { s.masters.nodes = nodes; return s }

func workers(nodes ...string) group       { return group{name: "workers", nodes: nodes} }
func (g group) by(driver string) group    { g.driver = driver; return g }
func (g group) heldAt(hold string) group  { g.hold = hold; return g }
func (g group) pause() group              { g.paused = true; return g }
func (g group) skip(node ...string) group { g.skipped = node; return g }

func accepting(reason format.Reason) func(*voyage) {
	return func(v *voyage) { v.cluster.Accept = append(v.cluster.Accept, format.Acceptance{Reason: reason}) }
}

func proxy(at string) part { return part{name: "kube-proxy", runs: at, wants: "kubernetes"} }

// cni has a version for each of three hops.
func cni(runs, wants string) part {
	return part{name: "cni", runs: runs, wants: wants, spans: map[string][2]int{"1.15.3": {31, 32}, "1.16.2": {32, 33}, "1.17.0": {33, 34}}}
}

// everyStage has a component in each stage, named against their order.
func everyStage(runs, wants string) (parts []part) {
	for i, stage := range []string{"workloads", "addons", "cloud-controller-manager", "controller-manager", "aggregated-apis", "webhooks"} {
		parts = append(parts, part{name: fmt.Sprint(i, "-", stage), stage: stage, runs: runs, wants: wants})
	}
	return parts
}

func TestTheOrderOfAHop(t *testing.T) {
	checkTrips(t, []trip{
		{name: "the stages go round the control plane and the pools",
			site: from("1.33.4", "1.34.3").with(group{name: "infra", nodes: []string{"1.33.4"}}, workers("1.33.4")).runs(everyStage("1", "2")...), want: `
			* 5-webhooks 1 -> 2
			control-plane 1.33.4 -> 1.34.3
			4-aggregated-apis 1 -> 2
			3-controller-manager 1 -> 2
			2-cloud-controller-manager 1 -> 2
			1-addons 1 -> 2
			pool/infra 1.33.4 -> 1.34.3
			pool/workers 1.33.4 -> 1.34.3
			0-workloads 1 -> 2`},
		{name: "going back runs the order in reverse",
			site: from("1.34.3", "1.33.4").with(workers("1.34.3")).runs(everyStage("2", "1")...), also: accepting(format.Downgrade), want: `
			* 0-workloads 2 -> 1
			pool/workers 1.34.3 -> 1.33.4
			1-addons 2 -> 1
			2-cloud-controller-manager 2 -> 1
			3-controller-manager 2 -> 1
			4-aggregated-apis 2 -> 1
			control-plane 1.34.3 -> 1.33.4
			5-webhooks 2 -> 1`},
		{name: "a tracker follows each hop, and a component stops where the next hop needs it",
			site: from("1.32.3", "1.34.3", "1.33.4").runs(cni("1.15.3", "1.17.0"), proxy("1.32.3")), want: `
			* cni 1.15.3 -> 1.16.2
			control-plane 1.32.3 -> 1.33.4
			cni 1.16.2 -> 1.17.0
			kube-proxy 1.32.3 -> 1.33.4
			control-plane 1.33.4 -> 1.34.3
			kube-proxy 1.33.4 -> 1.34.3`},
		{name: "going back, both go before each hop",
			site: from("1.34.3", "1.32.3", "1.33.4").runs(cni("1.17.0", "1.16.2"), proxy("1.34.3")), also: accepting(format.Downgrade), want: `
			* kube-proxy 1.34.3 -> 1.33.4
			control-plane 1.34.3 -> 1.33.4
			kube-proxy 1.33.4 -> 1.32.3
			cni 1.17.0 -> 1.16.2
			control-plane 1.33.4 -> 1.32.3`},
		{name: "a webhook waits with what it depends on for a newer Kubernetes",
			site: from("1.33.4", "1.34.3").runs(part{name: "a", stage: "webhooks", runs: "1", wants: "2", dependsOn: []string{"b"}},
				part{name: "b", stage: "webhooks", runs: "1", wants: "2", spans: map[string][2]int{"1": {33, 34}, "2": {34, 34}}}), want: `
			* control-plane 1.33.4 -> 1.34.3
			b 1 -> 2
			a 1 -> 2`},
		{name: "an adopted component's version is read from its images",
			site: from("1.32.3", "1.34.3", "1.33.4").runs(cni("", "1.17.0")),
			also: func(v *voyage) { v.Unclaimed = map[string][]string{"cni": {"example.com/agent:v1.15.3"}} }, want: `
			* cni 1.16.2
			control-plane 1.32.3 -> 1.33.4
			cni 1.16.2 -> 1.17.0
			control-plane 1.33.4 -> 1.34.3`},
	})
}

func TestTheStopsOfTheControlPlane(t *testing.T) {
	checkTrips(t, []trip{
		{name: "a newer patch of the running minor comes first, then the newest of each minor",
			site: from("1.32.1", "1.34.1", "1.32.3", "1.33.4", "1.33.10", "1.34.3"), want: `
			* control-plane 1.32.1 -> 1.32.3
			control-plane 1.32.3 -> 1.33.10
			control-plane 1.33.10 -> 1.34.1`},
		{name: "a minor alone is its newest release", site: from("1.33.4", "1.34", "1.34.3", "1.34.1"), want: `* control-plane 1.33.4 -> 1.34.3`},
		{name: "a release without a patch is the provider's to pick", site: from("1.32.9", "1.34", "1.33", "1.34").vendor("-eks-bbe087e"), want: `
			* control-plane 1.32.9-eks-bbe087e -> 1.33
			control-plane 1.33 -> 1.34`},
		{name: "a provider's newer patch is current", site: from("1.34.5", "1.34.3").vendor("-gke.27").with(workers("1.34.4"))},
		{name: "kubelets brings the control plane and kube-proxy along",
			site: from("1.19.4", "kubelets").kubelets("1.19.7").with(workers("1.19.7", "1.19.8")).runs(proxy("1.19.4")), want: `
			* control-plane 1.19.4 -> 1.19.7
			kube-proxy 1.19.4 -> 1.19.7`},
		{name: "but not before every kubelet has moved", site: from("1.19.4", "kubelets").kubelets("1.19.7").with(workers("1.19.4", "1.19.7"))},
		{name: "the rest follows an external version",
			site: from("1.34.3", "").by("external").with(workers("1.33.4")).runs(proxy("1.33.4")), want: `
			* kube-proxy 1.33.4 -> 1.34.3
			pool/workers 1.33.4 -> 1.34.3`},
		{name: "nothing follows until every API server has arrived",
			site: from("1.33.4 1.34.3", "1.34.3").with(workers("1.33.4")).runs(proxy("1.33.4")), want: `
			* control-plane 1.33.4 -> 1.34.3
			kube-proxy 1.33.4 -> 1.34.3
			pool/workers 1.33.4 -> 1.34.3`},
		{name: "a hop that has overshot its patch is finished without a detour",
			site: from("1.33.1 1.34.5", "1.34.3", "1.33.4"), want: `* control-plane 1.33.1 -> 1.34.3`},
		{name: "the control plane's kubelets catch up before the next hop", site: from("1.33.4", "1.34.3").kubelets("1.32.3"), want: `
			* control-plane 1.32.3 -> 1.33.4
			control-plane 1.33.4 -> 1.34.3`},
	})
}

func TestAPoolMovesAsSeldomAsItMay(t *testing.T) {
	far := from("1.30.1", "1.34.1", "1.31.1", "1.32.1", "1.33.1")
	near := from("1.32.1", "1.34.1", "1.33.1")
	checkTrips(t, []trip{
		{name: "three minors behind is the most", site: far.with(workers("1.30.1")), want: `
			* control-plane 1.30.1 -> 1.31.1
			control-plane 1.31.1 -> 1.32.1
			control-plane 1.32.1 -> 1.33.1
			pool/workers 1.30.1 -> 1.33.1
			control-plane 1.33.1 -> 1.34.1
			pool/workers 1.33.1 -> 1.34.1`},
		{name: "or two, below 1.25", site: from("1.26.1", "1.27.1").with(workers("1.24.1")), want: `
			* pool/workers 1.24.1 -> 1.26.1
			control-plane 1.26.1 -> 1.27.1
			pool/workers 1.26.1 -> 1.27.1`},
		{name: "or one, under kubeadm before 1.29", site: from("1.27.1", "1.29.1", "1.28.1").by("kubeadm").with(workers("1.26.1")), want: `
			* pool/workers 1.26.1 -> 1.27.1
			control-plane 1.27.1 -> 1.28.1
			control-plane 1.28.1 -> 1.29.1
			pool/workers 1.27.1 -> 1.29.1`},
		{name: "maxKubeletSkew tightens the rule", site: near.skewOf(1).with(workers("1.32.1")), want: `
			* control-plane 1.32.1 -> 1.33.1
			pool/workers 1.32.1 -> 1.33.1
			control-plane 1.33.1 -> 1.34.1
			pool/workers 1.33.1 -> 1.34.1`},
		{name: "OpenShift 4 bears two minors when even, and one when odd",
			site: from("4.5.9", "4.7.2", "4.6.3").with(workers("1.18.0")), want: `
			* control-plane 4.5.9 -> 4.6.3
			pool/workers 1.18.0 -> 4.6.3
			control-plane 4.6.3 -> 4.7.2
			pool/workers 4.6.3 -> 4.7.2`},
		{name: "OpenShift 5 bears three minors", site: from("4.22.1", "5.2.1", "5.0.1", "5.1.1").with(workers("1.35.0")), want: `
			* control-plane 4.22.1 -> 5.0.1
			control-plane 5.0.1 -> 5.1.1
			control-plane 5.1.1 -> 5.2.1
			pool/workers 1.35.0 -> 5.2.1`},
		{name: "a held pool stops at its version, whatever patch the provider picks",
			site: from("1.32.1", "1.34", "1.33", "1.34").skewOf(1).with(workers("1.32.1").heldAt("1.33.2")), want: `
			* control-plane 1.32.1 -> 1.33
			pool/workers 1.32.1 -> 1.33.2
			control-plane 1.33 -> 1.34`},
		{name: "an empty pool counts at the version last driven",
			site: from("1.33.1", "1.34.1").with(group{name: "spot", driven: "1.30.1"}, workers().by("kubeadm")), want: `
			* pool/spot 1.30.1 -> 1.33.1
			control-plane 1.33.1 -> 1.34.1
			pool/spot 1.33.1 -> 1.34.1`},
		{name: "an external pool may move at every hop", site: near.with(workers("1.32.1").by("external")), want: `
			* control-plane 1.32.1 -> 1.33.1
			control-plane 1.33.1 -> 1.34.1
			pool/workers 1.32.1 -> 1.34.1
			pool/workers is external, and may move at every hop`},
		{name: "and need not go back a patch", site: from("1.34.3", "1.34.1").with(workers("1.34.3").by("external")), also: accepting(format.Downgrade),
			want: `* control-plane 1.34.3 -> 1.34.1`},
	})
}
