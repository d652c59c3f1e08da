package prepull

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func manifest(t *testing.T, kind, podSpec string) state.Manifest {
	t.Helper()
	return state.Manifest{
		Ref:  state.Ref{Group: "apps", Kind: kind, Namespace: "shop", Name: "web"},
		Body: &unstructured.Unstructured{Object: parse[map[string]any](t, "spec: {template: {spec: {"+podSpec+"}}}")},
	}
}

func TestOnlyNewImagesFromARegistryArePulled(t *testing.T) {
	m := manifest(t, "Deployment", `initContainers: [{name: a, image: "init:2"}, {name: b, image: "web:2"}],
  containers: [{name: c, image: "web:2"}, {name: d, image: "old:1"}, {name: e, image: auto}, {name: f, image: "local:2", imagePullPolicy: Never}]`)
	put := []state.Manifest{m}
	if got := Workloads(put, map[state.Ref]state.Object{m.Ref: {Images: []string{"old:1"}}})[0].images(); !slices.Equal(got, []string{"init:2", "web:2"}) {
		t.Errorf("got %q", got)
	}
	if got := Workloads(put, map[state.Ref]state.Object{m.Ref: {Images: []string{"old:1", "init:2", "web:2"}}}); got != nil {
		t.Errorf("with no new image, got %+v", got)
	}
}

func TestSuits(t *testing.T) {
	const (
		pulls, never = "", "never"
		gpu          = "taints: [{key: gpu, effect: NoSchedule}]"
		cordon       = "cordoned: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"
		noNetwork    = "taints: [{key: node.kubernetes.io/network-unavailable, effect: NoSchedule}]"
	)
	for _, tt := range []struct{ name, kind, spec, node, want string }{
		{"a selector must match", "Deployment", "nodeSelector: {kubernetes.io/arch: arm64}", "labels: {kubernetes.io/arch: amd64}", never},
		{"required affinity must match", "Deployment",
			"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: NotIn, values: [a]}]}]}}}", "", never},
		{"a taint repels", "Deployment", "", gpu, never},
		{"a toleration lifts it", "Deployment", "tolerations: [{key: gpu, operator: Exists}]", gpu, pulls},
		{"a preference does not repel", "Deployment", "", "taints: [{key: gpu, effect: PreferNoSchedule}]", pulls},
		{"nodeName rules out the others", "Deployment", "nodeName: b", "", never},
		{"nodeName goes round the scheduler", "Deployment", "nodeName: a", "cordoned: true, " + gpu, pulls},
		{"but not round the kubelet", "Deployment", "nodeName: a", "taints: [{key: gpu, effect: NoExecute}]", never},
		{"the pod's OS must be the node's", "Deployment", "os: {name: linux}", "labels: {kubernetes.io/os: windows}", never},
		{"a cordon keeps a Deployment away", "Deployment", "", cordon, "cordoned"},
		{"but not a DaemonSet", "DaemonSet", "", cordon, pulls},
		{"a DaemonSet needs the pod network", "DaemonSet", "", noNetwork, "tainted node.kubernetes.io/network-unavailable"},
		{"unless it uses the host's", "DaemonSet", "hostNetwork: true", noNetwork, pulls},
		{"a full disk takes no pull", "DaemonSet", "", "taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]", "tainted node.kubernetes.io/disk-pressure"},
		{"a skipped node is left alone", "DaemonSet", "", "skip: broken", "skipped"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := Workloads([]state.Manifest{manifest(t, tt.kind, "containers: [{name: main, image: web}], "+tt.spec)}, nil)[0]
			meant, got := w.suits(parse[state.Node](t, "{name: a, ready: true, "+tt.node+"}"))
			if !meant {
				got = never
			}
			if got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestRead(t *testing.T) {
	w := Workload{fresh: []corev1.Container{{Name: "a", Image: "a:2"}, {Name: "b", Image: "b:2"}}}
	withB := func(b string) string { return "containerStatuses: [{name: a, imageID: x}, {name: b, " + b + "}]" }
	waiting := func(reason string) string { return withB("state: {waiting: {reason: " + reason + "}}") }
	for _, tt := range []struct {
		name, status string
		want         reading
	}{
		{"nothing reported yet", "phase: Pending", reading{underWay, "a:2", "Pending"}},
		{"containerd misses the command", "phase: Failed, " + withB("containerID: x, state: {terminated: {reason: StartError, exitCode: 128}}"), reading{stage: pulled}},
		{"CRI-O misses the command", waiting("CreateContainerError"), reading{stage: pulled}},
		{"the image's user is refused", waiting("CreateContainerConfigError"), reading{stage: pulled}},
		{"one image is not all", waiting("ContainerCreating"), reading{underWay, "b:2", "ContainerCreating"}},
		{"a failed pull reads like its back-off", waiting("ErrImagePull"), reading{backingOff, "b:2", "ImagePullBackOff"}},
		{"an unknown reason is no success", waiting("SignatureValidationFailed"), reading{backingOff, "b:2", "SignatureValidationFailed"}},
		{"a bad name will not mend", waiting("InvalidImageName"), reading{badImage, "b:2", "InvalidImageName"}},
		{"an ended container that never was", "phase: Failed, reason: Evicted, " + withB("state: {terminated: {reason: ContainerStatusUnknown, exitCode: 137}}"), reading{lost, "b:2", "Evicted"}},
		{"a node with all its pods", "phase: Failed, reason: OutOfpods", reading{rejected, "a:2", "OutOfpods"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := w.read(parse[corev1.PodStatus](t, "{"+tt.status+"}")); got != tt.want {
				t.Errorf("got %+v, want %+v", got, tt.want)
			}
		})
	}
}
