package driver

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upkeep-sh/upkeep/clusters/internal/drain"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

var target, _ = format.ParseVersion("1.34.3")

func budgetHolds(c cluster) {
	c.addNode("guarded", "db")
	pod := c.deploy("db", "")
	budget := func(available string) {
		c.apply("tester", `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: quorum}, spec: {selector: {matchLabels: {app: db}}, minAvailable: `+available+`}}`)
	}
	budget("1")
	workloads, err := observe.Workloads(c.Context(), c.client)
	if c.must(err); len(workloads.Budgets) != 1 || len(workloads.Pods) == 0 {
		c.Fatalf("%d budgets and %d pods are seen", len(workloads.Budgets), len(workloads.Pods))
	}

	work := state.Work{Task: state.Drain, Node: "guarded"}
	c.fails(c.step(state.Step{Work: &work, Deadline: time.Now().Add(time.Second)}, nil), format.DrainFailed,
		"PodDisruptionBudget default/quorum does not allow the eviction of pod default/"+pod.Name)
	c.wantCordon("guarded", true, true)
	if now := c.running("db"); now.UID != pod.UID || now.DeletionTimestamp != nil {
		c.Fatal("the pod was evicted against its budget")
	}

	c.succeeds(c.do(work, func(text string) {
		if strings.HasPrefix(text, "draining") {
			budget("0")
		}
	}))
	evicted := []state.Workload{{Ref: state.Ref{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "db"}, Ready: 3}}
	c.succeeds(c.do(state.Work{Task: state.Arrive, Node: "guarded", Evicted: evicted}, nil))
	c.wantCordon("guarded", false, false)
	if c.running("db").UID == pod.UID {
		c.Fatal("the pod was not evicted")
	}
}

func podComesBack(c cluster) {
	c.addNode("sticky", "agent")
	pod := c.deploy("agent", "{operator: Exists}")
	c.succeeds(c.do(state.Work{Task: state.Drain, Node: "sticky"}, nil))
	if now := c.running("agent"); now.UID == pod.UID || now.Spec.NodeName != "sticky" {
		c.Fatalf("pod %s is on %s; want a new one on the same node", now.Name, now.Spec.NodeName)
	}
	c.succeeds(c.do(state.Work{Task: state.Drain, Node: "long-gone"}, nil))
}

func policiesStand(c cluster) {
	c.addNode("theirs", "bare")
	c.apply("tester", `{apiVersion: v1, kind: Node, metadata: {name: theirs}, spec: {unschedulable: true}}`)
	c.apply("tester", `{apiVersion: v1, kind: Pod, metadata: {name: bare, labels: {app: bare}},
  spec: {nodeName: theirs, volumes: [{name: scratch, emptyDir: {}}], containers: [{name: main, image: "example.com/app:1"}]}}`)
	c.running("bare")
	with := func(unmanaged, emptyDir format.PodPolicy) *state.Failure {
		return c.do(state.Work{Task: state.Drain, Node: "theirs", Drain: format.Drain{UnmanagedPods: unmanaged, EmptyDir: emptyDir}}, nil)
	}
	c.fails(with(format.BlockPods, format.DeletePods), format.DrainFailed, "no controller would bring back pod default/bare")
	c.fails(with(format.DeletePods, format.BlockPods), format.DrainFailed, "the emptyDir of pod default/bare")
	c.succeeds(with(format.DeletePods, format.DeletePods))
	c.succeeds(c.do(state.Work{Task: state.Uncordon, Node: "theirs"}, nil))
	c.wantCordon("theirs", true, false)
}

func ownPodNeedsRoom(c cluster) {
	c.addNode("home", "upkeep")
	pod := c.deploy("upkeep", "")
	d := drain.Drain{
		Client: c.client, Node: "home", Deadline: time.Now().Add(2 * time.Minute), Report: func(string) {},
		Self: types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name},
	}
	if c.must(d.Do(c.Context())); c.running("upkeep").UID != pod.UID {
		c.Fatal("it was evicted with nowhere to go")
	}
	c.addNode("refuge", "upkeep")
	d.Replaceable = func() bool { return false }
	if c.must(d.Do(c.Context())); c.running("upkeep").UID != pod.UID {
		c.Fatal("it was evicted although no successor could start")
	}
	d.Replaceable = func() bool { return true }
	if c.must(d.Do(c.Context())); c.running("upkeep").Spec.NodeName != "refuge" {
		c.Fatal("it has not moved")
	}
}

func clusterMeetsGoal(c cluster) {
	c.addNode("old", "replaced")
	goal := state.Goal{Version: target, Nodes: format.Selection{Any: []string{"pool=replaced"}}, Node: "old", Kubelets: true, Arrived: 1}
	work := state.Work{Task: state.Arrive, Node: "old", Goal: goal, Timeout: time.Hour}
	c.fails(c.late(work), format.DriverFailed, "the driver reported success, but after 1h the cluster does not show it: not yet at 1.34.3: old (1.33.4)")
	remove := sync.OnceFunc(func() { c.must(c.client.Core.Nodes().Delete(c.Context(), "old", metav1.DeleteOptions{})) })
	c.succeeds(c.do(work, func(text string) {
		if remove(); strings.Contains(text, "no node has replaced it") {
			c.addNodeAt("new", "replaced", "v1.34.3")
		}
	}))
	c.node("new")
	c.succeeds(c.late(state.Work{Task: state.Arrive, Node: "control-plane-1", Goal: state.Goal{Version: target, Servers: true, Steady: true, Node: "control-plane-1"}}))
}

func jobRunsOnce(c cluster) {
	c.addNode("scripted", "scripted")
	job := func(id, tag string) state.Work {
		manifest := c.object(`{apiVersion: batch/v1, kind: Job, metadata: {name: script}, spec: {ttlSecondsAfterFinished: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "example.com/script:` + tag + `"}]}}}}`)
		return state.Work{Task: state.Drive, ID: id, Of: "pool/scripted", Node: "scripted", Run: state.Run{Job: true, Objects: []*unstructured.Unstructured{manifest}}}
	}
	c.succeeds(c.do(job("00000000000000a1", "1"), nil))
	c.succeeds(c.late(job("00000000000000a1", "1")))
	pods, err := c.client.Core.Pods("default").List(c.Context(), metav1.ListOptions{LabelSelector: "job-name=script-00000000000000a1"})
	if c.must(err); len(pods.Items) != 1 || pods.Items[0].Spec.NodeName != "scripted" {
		c.Fatalf("its pods are %v; want one, on its node", pods.Items)
	}

	crash := job("00000000000000a2", "crash")
	c.fails(c.do(crash, nil), format.DriverFailed, "Job default/script-00000000000000a2 on scripted has failed: container main exited")
	c.setKubelet("scripted", "v1.34.3")
	crash.Goal = state.Goal{Version: target, Nodes: format.Selection{Any: []string{"pool=scripted"}}, Node: "scripted", Kubelets: true}
	c.succeeds(c.do(crash, nil))
}

func rivalIsDisputed(c cluster) {
	c.apply("kustomize-controller", `{apiVersion: v1, kind: ConfigMap, metadata: {name: machines}, data: {version: 1.33.4, region: eu}}`)
	c.apply("tester", `{apiVersion: v1, kind: ConfigMap, metadata: {name: machines}, data: {image: old}}`)
	run := state.Run{Context: "sandbox", Objects: []*unstructured.Unstructured{
		c.object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: machines}, data: {version: 1.34.3, image: new}}`),
		c.object(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: missing}, spec: {replicas: 2}}`),
	}}
	disputes, err := Disputes(c.Context(), c.client, "pool/workers", run)
	if want := []string{"Flux declares data.version of ConfigMap default/machines"}; err != nil || !slices.Equal(disputes, want) {
		c.Fatalf("Disputes() = %q, %v; want %q", disputes, err, want)
	}

	c.fails(c.do(state.Work{Task: state.Drive, Of: "pool/workers", Run: run}, nil), format.DriverFailed, "Deployment missing cannot be applied")
	live, err := c.client.Core.ConfigMaps("default").Get(c.Context(), "machines", metav1.GetOptions{})
	if c.must(err); live.Data["version"] != "1.34.3" || live.Data["region"] != "eu" || len(live.Labels) > 0 {
		c.Fatalf("data %v, labels %v; want only the given fields changed", live.Data, live.Labels)
	}
}

func leasesTell(c cluster) {
	versionRequests := func() int {
		log, err := os.ReadFile(c.box.AuditLog())
		c.must(err)
		return strings.Count(string(log), `"requestURI":"/version`)
	}
	lease := func(name, labels string, renewed time.Time) {
		c.apply("tester", `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: kube-system, name: `+name+`, labels: {`+labels+`}},
  spec: {holderIdentity: one, leaseDurationSeconds: 15, renewTime: "`+renewed.UTC().Format(metav1.RFC3339Micro)+`"}}`)
	}
	look := func() (state.Cluster, int) {
		before := versionRequests()
		seen, err := observe.Facts(c.Context(), c.client)
		c.must(err)
		return seen, versionRequests() - before
	}
	leases := c.client.Leases.Leases("kube-system")
	defer func() {
		c.must(errors.Join(leases.Delete(c.Context(), "second", metav1.DeleteOptions{}), leases.Delete(c.Context(), "kube-scheduler", metav1.DeleteOptions{})))
	}()
	const identity = "apiserver.kubernetes.io/identity: kube-apiserver"

	lease("second", identity, time.Now().Add(-10*time.Minute))
	if seen, asked := look(); asked != 1 || seen.Problem != "" || len(seen.Servers) != 3 {
		c.Errorf("beside a dead server: %d requests for the version, %+v", asked, seen.Control)
	}
	lease("second", identity, time.Now())
	lease("kube-scheduler", "", time.Now().Add(-time.Minute))
	if seen, asked := look(); asked < 2 || !strings.Contains(seen.Problem, "no kube-scheduler is leading") || !slices.Equal(seen.APIServers, []format.Version{target}) {
		c.Errorf("beside a live server and a lapsed leader: %d requests for the version, %+v", asked, seen.Control)
	}
	if version, err := c.client.VersionAt(c.Context(), strings.TrimPrefix(c.client.Address(), "https://")); version != "v1.34.3" {
		c.Errorf("VersionAt() = %q, %v", version, err)
	}
}

func outageIsRiddenOut(c cluster) {
	c.addNode("patient", "web")
	c.deploy("web", "")
	back := make(chan error, 1)
	outage := sync.OnceFunc(func() {
		c.must(c.box.StopAPIServer(c.Context()))
		go func() { back <- c.box.StartAPIServer(c.Context()) }()
	})
	failure := c.do(state.Work{Task: state.Drain, Node: "patient"}, func(text string) {
		if strings.HasPrefix(text, "draining") {
			outage()
		}
	})
	c.succeeds(failure)
	c.must(<-back)
	c.wantCordon("patient", true, true)
}
