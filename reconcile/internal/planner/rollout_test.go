package planner_test

import (
	"fmt"
	"testing"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// amid opens the rollout that the site calls for, and lets edit say how far it has come.
func (v *voyage) amid(subject format.Subject, edit func(*state.Rollout)) {
	v.Journal.Rollouts = v.plan().Kubernetes.Rollouts
	r := v.Journal.Rollouts[subject]
	edit(&r)
	v.Journal.Rollouts[subject] = r
}

// doing lists the tasks of the next decision, and the rollouts that it closes.
func (v *voyage) doing() string {
	k, all := v.plan().Kubernetes, []string{}
	for _, task := range k.Tasks {
		all = append(all, fmt.Sprintf("%s %s", task.Work.Task, task.Subject))
	}
	for subject, how := range k.Closed {
		all = append(all, fmt.Sprintf("%s %s", subject, how.Result))
	}
	return fmt.Sprint(all)
}

func TestAnOpenRolloutFollowsTheClusterAndGit(t *testing.T) {
	const pool = format.Subject("pool/workers")
	byNode := from("1.34.3", "1.34.3").with(workers("1.33.4", "1.33.4").by("node-command"))
	surged := func(v *voyage, edit func(*state.Rollout)) {
		v.cluster.Pools[0].Surge, v.cluster.Pools[0].Resize = 1, &format.Action{Command: []string{"resize"}}
		v.amid(pool, func(r *state.Rollout) { r.Grown, r.Done = true, []state.Task{state.Grow}; edit(r) })
	}
	upgraded := func(v *voyage) {
		for i := range v.Nodes {
			v.Nodes[i].Kubelet = version("1.34.3")
		}
	}
	node := func(v *voyage, name string) *state.Node {
		for i := range v.Nodes {
			if v.Nodes[i].Name == name {
				return &v.Nodes[i]
			}
		}
		panic("no node " + name)
	}
	tests := []struct {
		name string
		site site
		then func(*voyage)
		want string
	}{
		{"a pool shrinks although its surge has left Git", byNode, func(v *voyage) {
			surged(v, func(r *state.Rollout) { r.Done = append(r.Done, state.Fill) })
			v.cluster.Pools[0].Surge, v.cluster.Pools[0].Resize = 0, nil
			upgraded(v)
		}, "[Shrink pool/workers]"},
		{"and although it never filled", byNode, func(v *voyage) {
			surged(v, func(r *state.Rollout) { r.Failed = true })
			v.cluster.Pools[0].Surge, v.cluster.Pools[0].Resize = 0, nil
			upgraded(v)
		}, "[Shrink pool/workers]"},
		{"a failed shrink does not outlive its pool", byNode, func(v *voyage) {
			surged(v, func(r *state.Rollout) { r.Abandoned, r.Failed = true, true })
			v.Journal.Failures = map[format.Subject]state.Failure{pool: {Finding: format.Finding{Reason: format.DriverFailed}}}
			v.cluster.Pools = v.cluster.Pools[1:]
		}, "[pool/workers RolledBack]"},
		{"a retried hop goes ahead", from("1.33.4", "1.34.3").with(workers("1.33.4")), func(v *voyage) {
			v.amid(format.ControlPlane, func(r *state.Rollout) { r.Failed = true })
		}, "[Drive control-plane]"},
		{"but not once an old node has joined", from("1.33.4", "1.34.3").with(workers("1.33.4")), func(v *voyage) {
			v.amid(format.ControlPlane, func(r *state.Rollout) { r.Failed = true })
			node(v, "workers-0").Kubelet = version("1.30.1")
		}, "[control-plane RolledBack]"},
		{"a pool stops when an older API server comes back", byNode, func(v *voyage) {
			v.amid(pool, func(r *state.Rollout) { r.Nodes = nil })
			v.APIServers = []format.Version{version("1.33.4"), version("1.34.3")}
		}, "[pool/workers RolledBack]"},
		{"a node put back in service is not drained while another is out", byNode, func(v *voyage) {
			v.amid(pool, func(*state.Rollout) {})
			node(v, "workers-1").Ready = false
		}, "[]"},
		{"an old controller-manager gets its node driven", from("1.34.3", "1.34.3").by("node-command").kubelets("1.34.3"), func(v *voyage) {
			v.Servers = []state.Server{
				{Program: state.APIServer, Node: "master-0", Version: version("1.34.3"), Ready: true},
				{Program: "kube-controller-manager", Node: "master-0", Version: version("1.33.4"), Ready: true},
			}
		}, "[Drive node/master-0]"},
		{"an image's tag need not spell the vendor's suffix", from("1.34.3", "1.34.3+rke2r1").vendor("+rke2r1"), func(v *voyage) {
			v.Servers = []state.Server{{Program: state.APIServer, Node: "master-0", Version: version("1.34.3-rke2r1-build20261210"), Ready: true}}
		}, "[]"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			v := tt.site.begin()
			tt.then(v)
			if got := v.doing(); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestOnlyWhatAHopReplacesMayBeUnwell(t *testing.T) {
	failed := func(name string) func(*voyage) {
		return func(v *voyage) {
			unwell(name)(v.world)
			for _, step := range v.plan().Steps {
				if step.Action == state.Await {
					v.Journal.Failures = map[format.Subject]state.Failure{step.Subject: {
						Inputs: step.Inputs, Finding: format.Finding{Reason: format.Unhealthy, Message: "ImagePullBackOff"},
					}}
				}
			}
		}
	}
	checkTrips(t, []trip{
		{name: "kube-proxy, whose image has gone", site: from("1.34.0", "1.34.3").runs(proxy("1.34.0")), also: failed("kube-proxy"), want: `
			* control-plane 1.34.0 -> 1.34.3
			kube-proxy 1.34.0 -> 1.34.3
			Unhealthy: ImagePullBackOff`},
		{name: "but no other", site: from("1.34.0", "1.34.3").runs(part{name: "web", runs: "1", wants: "1"}), also: failed("web"), want: `
			control-plane 1.34.0 -> 1.34.3
			ClusterUnhealthy: Kubernetes is not upgraded while a component is unwell: web
			Unhealthy: ImagePullBackOff`},
	})
}
