package planner_test

import (
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

func TestWhatBarsTheWay(t *testing.T) {
	checkTrips(t, []trip{
		{name: "a minor without a release", site: from("1.31.1", "1.34.3", "1.31.2").with(workers("1.31.1").heldAt("1.32.1")),
			want: `MissingRelease: the way from 1.31.1 to 1.34.3 leads through 1.32 and 1.33`},
		{name: "in OpenShift's numbers", site: from("4.21.1", "5.1.1"),
			want: `MissingRelease: the way from 4.21.1 to 5.1.1 leads through 4.22 and 5.0`},
		{name: "a target without a patch or a release", site: from("1.33.4", "1.34"), want: `
			control-plane 1.33.4 -> 1.34
			MissingRelease: 1.34 names no patch, and releases has no entry for it`},
		{name: "kubeadm picks no patch", site: from("1.33.4", "1.34", "1.34").by("kubeadm"), want: `
			control-plane 1.33.4 -> 1.34
			MissingRelease: kubeadm cannot pick a patch of 1.34 by itself`},
		{name: "kube-proxy cannot go back to a patch that is not known",
			site: from("1.34.3", "1.33", "1.33").runs(proxy("1.34.3")), also: accepting(format.Downgrade), want: `
			control-plane 1.34.3 -> 1.33
			kube-proxy 1.34.3 -> 1.33
			MissingRelease: kube-proxy has to go back to 1.33 before the control plane does, and that names no patch`},

		{name: "a held pool bars the whole way before its first step",
			site: from("1.32.3", "1.34.3", "1.33.4").with(workers("1.30.1").heldAt("1.30.1")), want: `
			control-plane 1.32.3 -> 1.33.4
			control-plane 1.33.4 -> 1.34.3
			KubeletSkew: the kubelets of pool/workers (workers-0) at 1.30.1 would be 4 minors behind a control plane at 1.34.3, where 3 is the most`},
		{name: "a paused pool bars the next minor", site: from("4.6.3", "4.7.2").with(workers("1.18.0").pause()), want: `
			control-plane 4.6.3 -> 4.7.2
			KubeletSkew: the kubelets of pool/workers (workers-0) at 1.18.0 would be 2 minors behind a control plane at 4.7.2, where 1 is the most`},
		{name: "but no patch", site: from("4.6.3", "4.6.9").with(workers("1.18.0").pause()), want: `* control-plane 4.6.3 -> 4.6.9`},
		{name: "a skipped node counts for skew", site: from("1.33.4", "1.34.3").with(workers().by("kubeadm").skip("1.30.1")), want: `
			control-plane 1.33.4 -> 1.34.3
			KubeletSkew: the kubelets of pool/workers (workers-0) at 1.30.1 would be 4 minors behind a control plane at 1.34.3, where 3 is the most
			NodeSkipped: workers-0 is left out of upgrades (bad disk), and still counts for skew`},
		{name: "a pool cannot be held ahead of the control plane", site: from("1.33.4", "1.33.4").with(workers("1.33.4").heldAt("1.34.3")),
			want: `KubeletSkew: pool workers is to run 1.34.3, which is newer than the control plane's 1.33.4`},
		{name: "API servers two minors apart", site: from("1.32.3 1.34.3", "1.34.3"),
			want: `ControlPlaneSkew: the API servers run 1.32.3 and 1.34.3, which are more than a minor apart`},

		{name: "going back a minor", site: from("1.34.3", "1.33.4"), want: `Downgrade: the control plane runs 1.34.3, and Git asks for 1.33.4`},
		{name: "which only a command may be let do", site: from("1.34.3", "1.33.4").by("kubeadm"), also: accepting(format.Downgrade),
			want: `Downgrade: the control plane runs 1.34.3, and Git asks for 1.33.4`},
		{name: "going back a patch", site: from("1.34.3", "1.34.1").by("kubeadm"), want: `Downgrade: the control plane runs 1.34.3, and Git asks for 1.34.1`},
		{name: "which any driver may", site: from("1.34.3", "1.34.1").by("kubeadm"), also: accepting(format.Downgrade), want: `* control-plane 1.34.3 -> 1.34.1`},
		{name: "a pool held below what it runs", site: from("1.34.3", "1.34.3").with(workers("1.34.3").heldAt("1.33.4")),
			want: `Downgrade: pool workers runs 1.34.3, and Git holds it at 1.33.4`},
		{name: "goes back in one move once that is accepted", site: from("1.34.3", "1.33.4").with(workers("1.34.3").heldAt("1.32.3")), also: accepting(format.Downgrade), want: `
			* pool/workers 1.34.3 -> 1.32.3
			control-plane 1.34.3 -> 1.33.4`},

		{name: "a component that does not support the target", site: from("1.33.4", "1.34.3").runs(cni("1.16.2", "1.16.2")), want: `
			control-plane 1.33.4 -> 1.34.3
			Incompatible: cni 1.16.2 supports Kubernetes >=1.32 <=1.33, not 1.34.3`},
		{name: "unless that is accepted", site: from("1.33.4", "1.34.3").runs(cni("1.16.2", "1.16.2")), also: accepting(format.Incompatible),
			want: `* control-plane 1.33.4 -> 1.34.3`},
		{name: "one with no version for both sides of a hop",
			site: from("1.33.4", "1.34.3").runs(part{name: "cni", runs: "1", wants: "2", spans: map[string][2]int{"1": {32, 33}, "2": {34, 35}}}), want: `
			control-plane 1.33.4 -> 1.34.3
			cni 1 -> 2
			Incompatible: no version of cni from 1 to 2 can carry it over the hop to Kubernetes 1.34.3`},
		{name: "an adopted one whose version cannot be told", site: from("1.33.4", "1.34.3").runs(cni("", "1.17.0")),
			also: func(v *voyage) { v.Unclaimed = map[string][]string{"cni": {"example.com/agent:latest"}} }, want: `
			* cni 1.17.0
			control-plane 1.33.4 -> 1.34.3
			Incompatible: cni runs already, but its images do not tell which of its versions it is`},
		{name: "halfway through a hop, a component has to suit both sides", site: from("1.32.3 1.33.4", "").runs(cni("1.16.2", "1.15.3")), want: `
			cni 1.16.2 -> 1.15.3
			Incompatible: cni 1.15.3 supports Kubernetes >=1.31 <=1.32, and the cluster runs 1.33.4`},
	})
}

func hoppedJustNow(v *voyage) {
	v.cluster.ControlPlane.Soak, v.Journal.Hopped = time.Hour, v.at.Now.Add(-time.Minute)
}

func TestWhatALegWaitsFor(t *testing.T) {
	checkTrips(t, []trip{
		{name: "a hop's soak", site: from("1.34.3", "1.34.3").with(workers("1.33.4")), also: hoppedJustNow, want: `
			pool/workers 1.33.4 -> 1.34.3
			next pool/workers: Soaking until 00:59:00`},
		{name: "unless that is accepted", site: from("1.33.4", "1.34.3"), also: func(v *voyage) { hoppedJustNow(v); accepting(format.Soaking)(v) },
			want: `* control-plane 1.33.4 -> 1.34.3`},
		{name: "an external control plane", site: from("1.33.4", "1.34.3").by("external").with(workers("1.33.4")), want: `
			control-plane 1.33.4 -> 1.34.3
			pool/workers 1.33.4 -> 1.34.3
			next control-plane: WaitingForExternal`},
		{name: "a pool that is changing version", site: from("1.33.4", "1.34.3").with(workers("1.32.3", "1.33.4").by("external")),
			also: func(v *voyage) { v.Nodes[1].Cordoned = true }, want: `
			control-plane 1.33.4 -> 1.34.3
			pool/workers 1.32.3 -> 1.34.3
			next control-plane: WaitingForExternal`},
		{name: "a component's health", site: from("1.33.4", "1.34.3").runs(part{name: "web", runs: "1", wants: "1"}),
			also: func(v *voyage) { unwell("web")(v.world) }, want: `
			* web 1
			control-plane 1.33.4 -> 1.34.3`},
		{name: "a pause, which upkeep cannot enforce on an external pool", site: from("1.34.3", "1.34.3").with(workers("1.33.4").by("external").pause()), want: `
			HoldNotEnforced: pool workers is held, but upkeep does not drive it, so nothing stops its upgrade
			next pool/workers: Paused`},
	})
}

func TestAFixLandsDuringAnUpgrade(t *testing.T) {
	web := part{name: "web", stage: "workloads", runs: "1", wants: "2"}
	rolling := from("1.34.3", "1.34.3").with(workers("1.33.4")).runs(web)
	begin := func(v *voyage) { v.Journal.Rollouts = v.plan().Kubernetes.Rollouts }
	checkTrips(t, []trip{
		{name: "past a blocker, though no stop is made for a way that is barred",
			site: from("1.32.3", "1.34.3", "1.33.4").with(workers("1.30.1").pause()).runs(cni("1.15.3", "1.17.0"), web), want: `
			* web 1 -> 2
			cni 1.15.3 -> 1.16.2
			control-plane 1.32.3 -> 1.33.4
			cni 1.16.2 -> 1.17.0
			control-plane 1.33.4 -> 1.34.3
			KubeletSkew: the kubelets of pool/workers (workers-0) at 1.30.1 would be 4 minors behind a control plane at 1.34.3, where 3 is the most`},
		{name: "past a wait", site: from("1.33.4", "1.34.3").runs(web), also: hoppedJustNow, want: `
			* web 1 -> 2
			control-plane 1.33.4 -> 1.34.3
			next control-plane: Soaking until 00:59:00`},
		{name: "past a failure", site: rolling, also: func(v *voyage) {
			begin(v)
			r := v.Journal.Rollouts["pool/workers"]
			r.Failed = true
			v.Journal.Rollouts["pool/workers"] = r
			v.Journal.Failures = map[format.Subject]state.Failure{"pool/workers": {Finding: format.Finding{Reason: format.DriverFailed, Message: "exit 1"}}}
		}, want: `
			* web 1 -> 2
			* pool/workers 1.33.4 -> 1.34.3
			DriverFailed: exit 1`},
		{name: "a change that came with a pool's rollout waits for it", site: rolling, also: begin, want: `
			* pool/workers 1.33.4 -> 1.34.3
			web 1 -> 2`},
		{name: "one merged since does not", site: rolling, also: func(v *voyage) { begin(v); v.cluster.Components[0].Version = version("3") }, want: `
			* web 1 -> 3
			* pool/workers 1.33.4 -> 1.34.3`},
	})
}

func TestUpgradeableNamesTheNodesThatTheNextMinorWouldStrand(t *testing.T) {
	for want, s := range map[string]site{
		"4.7 would leave these kubelets too far behind: workers-0 (1.18.0)":  from("4.6.3", "4.6.3").with(workers("1.18.0", "1.19.0").pause()),
		"1.34 would leave these kubelets too far behind: pool/spot (1.30.1)": from("1.33.4", "").with(group{name: "spot", driven: "1.30.1"}),
		"": from("1.33.4", "1.33.4").with(workers("1.31.1").pause(), group{name: "emptied", driver: "kubeadm", driven: "1.29.1"}),
	} {
		if got := s.begin().plan().Kubernetes.NotUpgradeable; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStatusFileGivesTheSameRoute(t *testing.T) {
	v := from("1.32.3", "1.34.3", "1.33.4").with(workers("1.30.1")).runs(cni("1.15.3", "1.17.0"), proxy("1.32.3")).begin()
	live := itinerary(v.plan())
	v.Cluster = planner.Recall(format.Status{
		Kubernetes: format.KubernetesStatus{Observed: version("1.32.3")},
		Pools:      map[string]format.PoolStatus{"workers": {Observed: []format.Version{version("1.30.1")}}},
		Components: map[string]format.ComponentStatus{"cni": {Observed: version("1.15.3")}, "kube-proxy": {Observed: version("1.32.3")}},
	})
	if got := itinerary(v.plan()); got != live || live == "" {
		t.Errorf("the plan is:\n%s\nwant:\n%s", got, live)
	}
}
