package install

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	core "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

const (
	// user is the Dockerfile's. It is named here too, for images that add a cloud's programs as root.
	user = 65532
	// scratch is the one folder that can be written to: the cache, and commands' files.
	scratch = "/tmp"
)

var port = intstr.FromInt32(8080)

func (in Install) pod(container *core.ContainerApplyConfiguration) *core.PodTemplateSpecApplyConfiguration {
	// This keeps a standby off the active pod's node. And since a pod counts until
	// it has gone, it steers an evicted pod's successor away from the drained node.
	apart := core.WeightedPodAffinityTerm().WithWeight(100).
		WithPodAffinityTerm(core.PodAffinityTerm().WithTopologyKey(corev1.LabelHostname).WithLabelSelector(in.selector()))
	spec := core.PodSpec().WithServiceAccountName(in.Name).
		// A Service's variables, such as UPKEEP_PORT, could be taken for flags.
		WithEnableServiceLinks(false).
		// Time to tidy the journal, push, and send the last notifications.
		WithTerminationGracePeriodSeconds(45).
		WithNodeSelector(map[string]string{corev1.LabelOSStable: string(corev1.Linux)}).
		WithAffinity(core.Affinity().WithPodAntiAffinity(core.PodAntiAffinity().WithPreferredDuringSchedulingIgnoredDuringExecution(apart))).
		WithSecurityContext(core.PodSecurityContext().WithRunAsNonRoot(true).WithRunAsUser(user).WithRunAsGroup(user).WithFSGroup(user).
			WithSeccompProfile(core.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault))).
		WithVolumes(core.Volume().WithName("scratch").WithEmptyDir(core.EmptyDirVolumeSource()))
	container.WithVolumeMounts(core.VolumeMount().WithName("scratch").WithMountPath(scratch))

	if !in.Hub {
		// Otherwise a pod lost while the only node is cordoned could never come back to uncordon it.
		spec.WithTolerations(core.Toleration().WithKey(corev1.TaintNodeUnschedulable).
			WithOperator(corev1.TolerationOpExists).WithEffect(corev1.TaintEffectNoSchedule))
	}
	if len(in.Keys) > 0 {
		// With each key named, the kubelet says which is missing. Without subPath, it rotates them.
		secret := core.SecretVolumeSource().WithSecretName(in.Name).WithDefaultMode(0o440)
		for _, key := range in.Keys {
			secret.WithItems(core.KeyToPath().WithKey(key).WithPath(key))
		}
		spec.WithVolumes(core.Volume().WithName("secret").WithSecret(secret))
		container.WithVolumeMounts(core.VolumeMount().WithName("secret").WithMountPath(SecretFolder).WithReadOnly(true))
	}
	return core.PodTemplateSpec().WithLabels(in.labels()).WithSpec(spec.WithContainers(container)).
		// The autoscaler would keep a node for the sake of an emptyDir.
		WithAnnotations(map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "scratch"})
}

func (in Install) container(command ...string) *core.ContainerApplyConfiguration {
	args := slices.Concat(command, in.Flags, in.Clusters)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "$", "$$") // The kubelet expands $(NAME) and $$.
	}
	ofPod := func(name, field string) *core.EnvVarApplyConfiguration {
		return core.EnvVar().WithName(name).WithValueFrom(core.EnvVarSource().WithFieldRef(core.ObjectFieldSelector().WithFieldPath(field)))
	}
	return core.Container().WithName(state.OwnApp).WithImage(in.Image).WithCommand("upkeep").WithArgs(args...).
		WithEnv(core.EnvVar().WithName("HOME").WithValue(scratch),
			ofPod(state.PodNameVariable, "metadata.name"), ofPod(state.PodNamespaceVariable, "metadata.namespace")).
		WithResources(core.ResourceRequirements().
			WithRequests(corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}).
			// Enough to refuse a repository that is past upkeep's limits, and say so.
			WithLimits(corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")})).
		WithSecurityContext(core.SecurityContext().WithReadOnlyRootFilesystem(true).WithAllowPrivilegeEscalation(false).
			WithCapabilities(core.Capabilities().WithDrop("ALL"))).
		WithTerminationMessagePolicy(corev1.TerminationMessageFallbackToLogsOnError)
}

// served adds the port of --listen, and its probes. They are patient, since a
// node that is being upgraded is busy, and a restart mends nothing there.
func served(container *core.ContainerApplyConfiguration) *core.ContainerApplyConfiguration {
	probe := func(path string, period, failures int32) *core.ProbeApplyConfiguration {
		return core.Probe().WithHTTPGet(core.HTTPGetAction().WithPath(path).WithPort(port)).
			WithTimeoutSeconds(5).WithPeriodSeconds(period).WithFailureThreshold(failures)
	}
	return container.WithPorts(core.ContainerPort().WithName("http").WithContainerPort(port.IntVal)).
		WithLivenessProbe(probe("/healthz", 20, 6)).WithReadinessProbe(probe("/readyz", 5, 3))
}
