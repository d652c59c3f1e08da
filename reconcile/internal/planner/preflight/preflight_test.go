package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

func parse[T any](text string) (value T) {
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

func ownedBy(apiVersion, kind string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: web, controller: true}]", apiVersion, kind)
}

var replica = ownedBy("apps/v1", "ReplicaSet")

func pod(name, node, metadata, spec string) corev1.Pod {
	return parse[corev1.Pod](fmt.Sprintf("{metadata: {name: %s, namespace: shop, labels: {app: web}, %s}, spec: {nodeName: %s, %s}}", name, metadata, node, spec))
}

func budgetOf(name string, desired, expected int, metadata string) policyv1.PodDisruptionBudget {
	return parse[policyv1.PodDisruptionBudget](fmt.Sprintf(
		"{metadata: {name: %s, namespace: shop, %s}, spec: {selector: {matchLabels: {app: web}}}, status: {desiredHealthy: %d, expectedPods: %d}}", name, metadata, desired, expected))
}

// node has 4 CPUs, and the traits that follow its name.
func node(description string) state.Node {
	words := strings.Fields(description)
	is := func(trait string) bool { return slices.Contains(words[1:], trait) }
	n := state.Node{
		Name: words[0], Ready: !is("unready"), Cordoned: is("cordoned") || is("ours"), Ours: is("ours"), Labels: map[string]string{},
		Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("10")},
	}
	for _, trait := range words[1:] {
		n.Labels[trait] = "yes"
	}
	if n.Cordoned {
		n.Taints = append(n.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	if is("tainted") {
		n.Taints = append(n.Taints, corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule})
	}
	return n
}

func nodes(descriptions string) (all []state.Node) {
	for description := range strings.SplitSeq(descriptions, ",") {
		all = append(all, node(description))
	}
	return all
}

func wantMessage(t *testing.T, what string, findings []format.Finding, want string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		if got = append(got, f.Message); f.Remedy == "" {
			t.Errorf("%q has no remedy", f.Message)
		}
	}
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestDrain(t *testing.T) {
	const (
		cannot = "pod shop/p on a cannot be evicted: "
		strict = cannot + "PodDisruptionBudget shop/b allows no disruption even when all its pods are ready"
	)
	type budgets = []policyv1.PodDisruptionBudget
	tight, scratch := budgets{budgetOf("b", 1, 1, "")}, pod("p", "a", replica, "volumes: [{name: tmp, emptyDir: {}}]")
	pending := pod("p", "a", replica, "")
	pending.Status.Phase = corev1.PodPending
	own := *scratch.DeepCopy()
	own.Namespace, own.Labels = state.Namespace, map[string]string{state.AppLabel: state.OwnApp}
	elsewhere := budgetOf("b", 1, 1, "")
	elsewhere.Namespace = "other"
	for _, tt := range []struct {
		name             string
		pod              corev1.Pod
		budgets          budgets
		policy           format.Drain
		operated         bool
		blocker, warning string
	}{
		{name: "a budget with room", pod: pod("p", "a", replica, ""), budgets: budgets{budgetOf("b", 2, 3, "")}},
		{name: "one replica under minAvailable 1", pod: pod("p", "a", replica, ""), budgets: tight, blocker: strict},
		{name: "a node that is not drained", pod: pod("p", "z", replica, ""), budgets: tight},
		{name: "a budget of another namespace", pod: pod("p", "a", replica, ""), budgets: budgets{elsewhere}},
		{name: "upkeep's own emptyDir is only a cache", pod: own, policy: format.Drain{EmptyDir: format.BlockPods}},
		{name: "a pending pod has no protection", pod: pending, budgets: tight},
		{name: "two budgets", pod: pod("p", "a", replica, ""), budgets: budgets{budgetOf("b", 1, 2, ""), budgetOf("c", 1, 2, "")},
			blocker: cannot + "it is under two budgets, b and c, and Kubernetes refuses to evict such a pod"},
		{name: "no controller", pod: pod("p", "a", "", ""), policy: format.Drain{UnmanagedPods: format.BlockPods}, blocker: cannot + "no controller would bring it back"},
		{name: "no controller, and leave to delete", pod: pod("p", "a", "", ""), policy: format.Drain{UnmanagedPods: format.DeletePods}},
		{name: "a static pod stays", pod: pod("p", "a", "annotations: {kubernetes.io/config.mirror: x}", ""), policy: format.Drain{UnmanagedPods: format.BlockPods}},
		{name: "a DaemonSet's pod stays", pod: pod("p", "a", ownedBy("apps/v1", "DaemonSet"), ""), budgets: tight},
		{name: "an emptyDir may go", pod: scratch, policy: format.Drain{EmptyDir: format.DeletePods}},
		{name: "an emptyDir that may not", pod: scratch, policy: format.Drain{EmptyDir: format.BlockPods}, blocker: cannot + "the data in its emptyDir would be lost"},
		{name: "an operator's pod", pod: pod("p", "a", ownedBy("example.com/v1", "Database"), ""), budgets: tight, warning: strict},
		{name: "an operator's workload", pod: pod("p", "a", replica, ""), budgets: tight, operated: true, warning: strict},
		{name: "an operator's budget", pod: pod("p", "a", replica, ""), budgets: budgets{budgetOf("b", 1, 1, ownedBy("example.com/v1", "Database"))}, warning: strict},
	} {
		t.Run(tt.name, func(t *testing.T) {
			owner, _ := Controller(&tt.pod)
			w := &state.Workloads{Pods: []corev1.Pod{tt.pod}, Budgets: tt.budgets, Operated: map[state.Ref]bool{owner: tt.operated}}
			blockers, warnings := Drain(format.Pool{Name: "workers", Drain: tt.policy}, nodes("a"), w)
			wantMessage(t, "blockers", blockers, tt.blocker)
			wantMessage(t, "warnings", warnings, tt.warning)
		})
	}
}

func TestCapacity(t *testing.T) {
	type pods = []corev1.Pod
	asking := func(name, node string, cpus int) corev1.Pod {
		return pod(name, node, replica, fmt.Sprintf("containers: [{name: main, resources: {requests: {cpu: %d}}}]", cpus))
	}
	with := func(spec string) pods { return pods{pod("p", "a", replica, spec)} }
	for _, tt := range []struct {
		name, nodes string
		pods        pods
		surge       int
		homeless    string
	}{
		{"an empty node needs no room", "a", nil, 0, ""},
		{"the only node", "a", with(""), 0, "shop/p"},
		{"a surge makes room, with the node's labels", "a ssd", with("nodeSelector: {ssd: 'yes'}"), 1, ""},
		{"another node has just enough", "a, b", pods{asking("p", "a", 2), asking("q", "b", 2)}, 0, ""},
		{"another node is too full", "a, b", pods{asking("p", "a", 2), asking("q", "b", 3)}, 0, "shop/p"},
		{"room is given only once", "a, b", pods{asking("p", "a", 2), asking("r", "a", 2), asking("q", "b", 1)}, 0, "shop/r"},
		{"big pods are placed first", "a, b, c", pods{asking("p", "a", 1), asking("r", "a", 3), asking("q", "b", 1), asking("s", "c", 3)}, 0, ""},
		{"unready, cordoned and tainted nodes take nothing", "a, b unready, c cordoned, d tainted", with(""), 0, "shop/p"},
		{"upkeep's own cordon will be lifted", "a, b ours", with(""), 0, ""},
		{"a tolerated taint", "a, b tainted", with("tolerations: [{key: dedicated, operator: Exists}]"), 0, ""},
		{"a selector that no other node meets", "a ssd, b", with("nodeSelector: {ssd: 'yes'}"), 0, "shop/p"},
		{"a pinned pod waits for its node", "a", with("nodeSelector: {kubernetes.io/hostname: a}"), 0, ""},
		{"a pod that tolerates the cordon comes back", "a", with("tolerations: [{operator: Exists}]"), 0, ""},
		{"a pod without a controller goes nowhere", "a", pods{pod("p", "a", "", "")}, 0, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			all, want := nodes(tt.nodes), ""
			if tt.homeless != "" {
				want = "with a drained, no other node could take pod " + tt.homeless
			}
			wantMessage(t, "blockers", Capacity(format.Pool{Name: "workers"}, all[:1], all, &state.Workloads{Pods: tt.pods}, tt.surge), want)
		})
	}
}

func TestNodes(t *testing.T) {
	const full = "1 node may be unavailable at once, and these are already: "
	pool := func(driver format.Driver, budget string) format.Pool {
		return format.Pool{Name: "workers", Driver: driver, MaxUnavailable: parse[format.Budget](`"` + budget + `"`)}
	}
	one, two := pool(format.NodeJobDriver, "1"), pool(format.NodeJobDriver, "50%")
	for _, tt := range []struct {
		name     string
		pool     format.Pool
		nodes    string
		want     string
		stranded bool
	}{
		{"all are in service", one, "a old, b old", "", false},
		{"an unready node uses up the budget", one, "a old, b unready", full + "b (NotReady)", false},
		{"so does someone else's cordon", one, "a old, b cordoned", full + "b (cordoned)", false},
		{"a percentage leaves room", two, "a old, b unready, c, d", "", false},
		{"the last old node is cordoned already", one, "a, b old cordoned", "", false},
		{"upkeep's own cordon is no obstacle", one, "a old, b ours, c old ours", "", false},
		{"a cordon does not count where upkeep does not drain", pool(format.CommandDriver, "1"), "a old, b cordoned", "", false},
		{"nor on the control plane", format.Pool{Driver: format.KubeadmDriver}, "a old cordoned, b old cordoned, c old", "", false},
		{"only dead nodes are left", two, "a, b, c, d old unready", "these nodes have yet to be upgraded, and are not Ready: d", true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			blockers, stranded := Nodes(tt.pool, nodes(tt.nodes), func(n state.Node) bool { return n.Labels["old"] != "" })
			if wantMessage(t, "blockers", blockers, tt.want); stranded != tt.stranded {
				t.Errorf("stranded is %v", stranded)
			}
		})
	}
}

func TestCommand(t *testing.T) {
	for _, tt := range []struct{ name, command, allowed, refused string }{
		{"whole words match", "aws eks update", "aws  eks", ""},
		{"part of a word does not", "aws eksctl", "aws eks", "aws eksctl"},
		{"an empty flag allows nothing", "ssh", " ", "ssh"},
		{"a longer flag does not allow less", "aws", "aws eks", "aws"},
		{"arguments are not quoted", "curl --token=secret", "aws", "curl"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			want := ""
			if tt.refused != "" {
				want = fmt.Sprintf("the command that begins %q is not one that this upkeep may run", tt.refused)
			}
			wantMessage(t, "blockers", Command(format.ControlPlane, strings.Fields(tt.command), []string{tt.allowed}), want)
		})
	}
}
