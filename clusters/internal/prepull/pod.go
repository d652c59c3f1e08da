package prepull

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

const (
	namePrefix = "upkeep-pre-pull-"
	// noCommand is in no image. It takes the place of the entrypoint and of its arguments.
	noCommand = "/upkeep-pre-pull/missing"
	nobody    = 65534
)

// pod asks a node for the workload's new images, and can run nothing. It has
// none of the workload's labels, so nothing of the workload's selects it, and not
// its priority, for which a full node would evict another pod.
func (w Workload) pod(n state.Node, id string, size corev1.ResourceList, timeout time.Duration) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: namePrefix, Namespace: w.Namespace,
			Labels: map[string]string{observe.PrePullLabel: id, "sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"},
			Annotations: map[string]string{
				"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false",
				"cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
			},
		},
		Spec: corev1.PodSpec{
			NodeName: n.Name, OS: &corev1.PodOS{Name: osOf(n)}, Tolerations: w.spec.Tolerations, RuntimeClassName: w.spec.RuntimeClassName,
			ServiceAccountName: w.spec.ServiceAccountName, ImagePullSecrets: w.spec.ImagePullSecrets,
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(0)),
			// The kubelet stops trying by itself, should upkeep never come back.
			ActiveDeadlineSeconds: new(int64((timeout + time.Minute).Seconds())),
			SecurityContext:       &corev1.PodSecurityContext{RunAsNonRoot: new(true)},
		},
	}
	var confined *corev1.SecurityContext
	if osOf(n) != corev1.Windows {
		// A network plugin's fix must not need the pod network.
		pod.Spec.HostNetwork = w.spec.HostNetwork
		confined = &corev1.SecurityContext{
			RunAsUser: new(int64(nobody)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}
	}
	// None is an init container, since its failure would keep the next from being pulled.
	for _, c := range w.fresh {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: c.Name, Image: c.Image, ImagePullPolicy: c.ImagePullPolicy, Command: []string{noCommand},
			Resources: corev1.ResourceRequirements{Requests: size, Limits: size}, SecurityContext: confined,
		})
	}
	return pod
}

// smallest is the least that a container may ask for. An explicit zero fits any
// node, satisfies a quota that wants a figure, and keeps a LimitRange's defaults out.
func smallest(ranges []corev1.LimitRange) corev1.ResourceList {
	// A limit that is not zero has to leave the runtime room to set the pod up.
	workable := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
	size := corev1.ResourceList{}
	for name, floor := range workable {
		amounts := []resource.Quantity{{}}
		for _, r := range ranges {
			for _, limit := range r.Spec.Limits {
				if least, ratio := limit.Min[name], limit.MaxLimitRequestRatio[name]; !least.IsZero() || !ratio.IsZero() {
					amounts = append(amounts, least, floor)
				}
			}
		}
		size[name] = slices.MaxFunc(amounts, func(a, b resource.Quantity) int { return a.Cmp(b) })
	}
	return size
}
