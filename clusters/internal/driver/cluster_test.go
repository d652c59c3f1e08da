package driver

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/fixtures"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A cluster is the shared sandbox, as one test sees it.
type cluster struct {
	*testing.T
	box    *fixtures.Sandbox
	client *kube.Client
}

// TestOnSandbox gives each story a node of its own, on one sandbox.
func TestOnSandbox(t *testing.T) {
	box, err := fixtures.StartSandbox(t.Context(), fixtures.SandboxOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Stop() })
	client, err := kube.Connect(box.Kubeconfig(), "sandbox")
	if err == nil {
		err = client.Discover(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, story := range []struct {
		name string
		tell func(cluster)
	}{
		{"a budget holds until it allows", budgetHolds},
		{"a pod that comes back ends the drain", podComesBack},
		{"policies and others' cordons stand", policiesStand},
		{"upkeep's own pod needs another node", ownPodNeedsRoom},
		{"only the cluster meets a goal", clusterMeetsGoal},
		{"a Job runs once", jobRunsOnce},
		{"a rival's field is disputed", rivalIsDisputed},
		{"Leases tell of the control plane", leasesTell},
		{"a drain waits out the API server", outageIsRiddenOut},
	} {
		t.Run(story.name, func(t *testing.T) { story.tell(cluster{t, box, client}) })
	}
}

func (c cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c cluster) object(text string) *unstructured.Unstructured {
	c.Helper()
	u := &unstructured.Unstructured{}
	c.must(yaml.Unmarshal([]byte(text), u))
	return u
}

func (c cluster) apply(manager, text string) {
	c.Helper()
	at, body, err := locate(c.client, c.object(text))
	c.must(err)
	_, err = at.Apply(c.Context(), body.GetName(), body, metav1.ApplyOptions{FieldManager: manager, Force: true})
	c.must(err)
}

// addNode adds a Ready node that is a minor behind. The sandbox runs the pods of any node.
func (c cluster) addNode(name, pool string) {
	c.Helper()
	c.addNodeAt(name, pool, "v1.33.4")
}

func (c cluster) addNodeAt(name, pool, kubelet string) {
	c.Helper()
	_, err := c.client.Core.Nodes().Create(c.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": pool}},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("100")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:    corev1.NodeSystemInfo{KubeletVersion: kubelet},
		},
	}, metav1.CreateOptions{})
	c.must(err)
}

func (c cluster) setKubelet(name, version string) {
	c.Helper()
	_, err := c.client.Core.Nodes().PatchStatus(c.Context(), name, fmt.Appendf(nil, `{"status": {"nodeInfo": {"kubeletVersion": %q}}}`, version))
	c.must(err)
}

func (c cluster) node(name string) *corev1.Node {
	c.Helper()
	node, err := c.client.Core.Nodes().Get(c.Context(), name, metav1.GetOptions{})
	c.must(err)
	return node
}

// deploy runs one pod in the pool of the same name, and returns it when it is Running.
func (c cluster) deploy(name, tolerations string) corev1.Pod {
	c.Helper()
	c.apply("tester", strings.NewReplacer("NAME", name, "TOLERATIONS", tolerations).Replace(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME},
  spec: {replicas: 1, selector: {matchLabels: {app: NAME}}, template: {metadata: {labels: {app: NAME}},
    spec: {nodeSelector: {pool: NAME}, tolerations: [TOLERATIONS], containers: [{name: main, image: "example.com/app:1"}]}}}}`))
	return c.running(name)
}

func (c cluster) running(app string) corev1.Pod {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), 2*time.Minute)
	defer cancel()
	for pause := kube.NewBackoff(); ; pause.Wait(ctx) {
		pods, err := c.client.Core.Pods("default").List(ctx, metav1.ListOptions{LabelSelector: "app=" + app, FieldSelector: "status.phase=Running"})
		if c.must(err); len(pods.Items) == 1 {
			return pods.Items[0]
		}
	}
}

// do gives a task ample time, and returns its failure.
func (c cluster) do(work state.Work, report func(string)) *state.Failure {
	c.Helper()
	return c.step(state.Step{Work: &work, Deadline: time.Now().Add(2 * time.Minute)}, report)
}

// late resumes a task whose deadline has passed.
func (c cluster) late(work state.Work) *state.Failure {
	c.Helper()
	return c.step(state.Step{Work: &work, Deadline: time.Now().Add(-time.Minute), Resumed: true}, nil)
}

func (c cluster) step(step state.Step, report func(string)) *state.Failure {
	c.Helper()
	if report == nil {
		report = func(string) {}
	}
	result, err := Do(c.Context(), c.client, step, report)
	c.must(err)
	return result.Failure
}

func (c cluster) succeeds(f *state.Failure) {
	c.Helper()
	if f != nil {
		c.Fatalf("it failed: %v", f.Finding)
	}
}

func (c cluster) fails(f *state.Failure, reason format.Reason, words string) {
	c.Helper()
	if f == nil || f.Reason != reason || !strings.Contains(f.Message, words) || f.Remedy == "" {
		c.Fatalf("failure = %+v, want %s with %q and a remedy", f, reason, words)
	}
}

func (c cluster) wantCordon(name string, cordoned, ours bool) {
	c.Helper()
	if node := c.node(name); node.Spec.Unschedulable != cordoned || metav1.HasAnnotation(node.ObjectMeta, observe.CordonAnnotation) != ours {
		c.Fatalf("%s: unschedulable %t, annotations %v; want cordoned %t, upkeep's %t", name, node.Spec.Unschedulable, node.Annotations, cordoned, ours)
	}
}
