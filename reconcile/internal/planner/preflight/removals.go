package preflight

import "strings"

// removals merges Kubernetes' deprecation guide with the lifecycles in k8s.io/api,
// which forgets old kinds and never had some. A test holds it to the linked module.
// Where there is a choice, the successor is one that is served before the removal too.
var removals = []struct {
	minor                        int
	apiVersion, kinds, successor string
}{
	{16, "apps/v1beta1", "ControllerRevision Deployment StatefulSet", "apps/v1"},
	{16, "apps/v1beta2", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", "apps/v1"},
	{16, "extensions/v1beta1", "DaemonSet Deployment ReplicaSet", "apps/v1"},
	{16, "extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1"},
	{16, "extensions/v1beta1", "PodSecurityPolicy", "policy/v1beta1"},
	{22, "admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1"},
	{22, "apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "apiextensions.k8s.io/v1"},
	{22, "apiregistration.k8s.io/v1beta1", "APIService", "apiregistration.k8s.io/v1"},
	{22, "authentication.k8s.io/v1beta1", "TokenReview", "authentication.k8s.io/v1"},
	{22, "authorization.k8s.io/v1beta1", "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview", "authorization.k8s.io/v1"},
	{22, "certificates.k8s.io/v1beta1", "CertificateSigningRequest", "certificates.k8s.io/v1"},
	{22, "coordination.k8s.io/v1beta1", "Lease", "coordination.k8s.io/v1"},
	{22, "extensions/v1beta1", "Ingress", "networking.k8s.io/v1"},
	{22, "networking.k8s.io/v1beta1", "Ingress IngressClass", "networking.k8s.io/v1"},
	{22, "rbac.authorization.k8s.io/v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding", "rbac.authorization.k8s.io/v1"},
	{22, "scheduling.k8s.io/v1beta1", "PriorityClass", "scheduling.k8s.io/v1"},
	{22, "storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", "storage.k8s.io/v1"},
	{24, "storage.k8s.io/v1alpha1", "CSIStorageCapacity", "storage.k8s.io/v1beta1"},
	{24, "storage.k8s.io/v1alpha1", "VolumeAttachment", "storage.k8s.io/v1"},
	{25, "autoscaling/v2beta1", "HorizontalPodAutoscaler", "autoscaling/v2"},
	{25, "batch/v1beta1", "CronJob", "batch/v1"},
	{25, "discovery.k8s.io/v1beta1", "EndpointSlice", "discovery.k8s.io/v1"},
	{25, "events.k8s.io/v1beta1", "Event", "events.k8s.io/v1"},
	{25, "node.k8s.io/v1beta1", "RuntimeClass", "node.k8s.io/v1"},
	{25, "policy/v1beta1", "Eviction PodDisruptionBudget", "policy/v1"},
	{25, "policy/v1beta1", "PodSecurityPolicy", "Pod Security Admission"},
	{26, "autoscaling/v2beta2", "HorizontalPodAutoscaler", "autoscaling/v2"},
	{26, "flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema PriorityLevelConfiguration", "flowcontrol.apiserver.k8s.io/v1beta2"},
	{27, "storage.k8s.io/v1beta1", "CSIStorageCapacity", "storage.k8s.io/v1"},
	{29, "flowcontrol.apiserver.k8s.io/v1beta2", "FlowSchema PriorityLevelConfiguration", "flowcontrol.apiserver.k8s.io/v1beta3"},
	{31, "networking.k8s.io/v1alpha1", "IPAddress ServiceCIDR", "networking.k8s.io/v1beta1"},
	{32, "admissionregistration.k8s.io/v1alpha1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1"},
	{32, "authentication.k8s.io/v1alpha1", "SelfSubjectReview", "authentication.k8s.io/v1"},
	{32, "coordination.k8s.io/v1alpha1", "LeaseCandidate", "coordination.k8s.io/v1alpha2"},
	{32, "flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema PriorityLevelConfiguration", "flowcontrol.apiserver.k8s.io/v1"},
	{33, "authentication.k8s.io/v1beta1", "SelfSubjectReview", "authentication.k8s.io/v1"},
	{34, "admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1"},
	{34, "resource.k8s.io/v1alpha3", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", "resource.k8s.io/v1beta1"},
	{35, "storage.k8s.io/v1alpha1", "VolumeAttributesClass", "storage.k8s.io/v1"},
	{37, "certificates.k8s.io/v1alpha1", "ClusterTrustBundle", "certificates.k8s.io/v1beta1"},
	{37, "networking.k8s.io/v1beta1", "IPAddress ServiceCIDR", "networking.k8s.io/v1"},
	{37, "storage.k8s.io/v1beta1", "VolumeAttributesClass", "storage.k8s.io/v1"},
	{38, "admissionregistration.k8s.io/v1alpha1", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1"},
	{38, "coordination.k8s.io/v1alpha2", "LeaseCandidate", "coordination.k8s.io/v1beta1"},
	{38, "resource.k8s.io/v1beta1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", "resource.k8s.io/v1"},
	{39, "coordination.k8s.io/v1beta1", "LeaseCandidate", ""},
	{39, "resource.k8s.io/v1alpha3", "DeviceTaintRule", "resource.k8s.io/v1beta2"},
	{39, "resource.k8s.io/v1beta2", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", "resource.k8s.io/v1"},
	{40, "admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1"},
	{40, "certificates.k8s.io/v1beta1", "ClusterTrustBundle PodCertificateRequest", "certificates.k8s.io/v1"},
	{40, "storagemigration.k8s.io/v1beta1", "StorageVersionMigration", "storagemigration.k8s.io/v1"},
	{42, "resource.k8s.io/v1alpha3", "ResourcePoolStatusRequest", ""},
	{42, "resource.k8s.io/v1beta2", "DeviceTaintRule", "resource.k8s.io/v1"},
	{43, "lifecycle.k8s.io/v1alpha1", "Eviction EvictionRequest", ""},
	{43, "scheduling.k8s.io/v1beta1", "PodGroup Workload", ""},
}

// An API is a kind in one version of its group.
type API struct{ Version, Kind string }

// A Removal is the end of an API.
type Removal struct {
	// Minor is the first Kubernetes that does not serve it.
	Minor int
	// Successor is an apiVersion, the name of a feature, or empty.
	Successor string
}

var removalOf = func() map[API]Removal {
	index := map[API]Removal{}
	for _, r := range removals {
		for kind := range strings.FieldsSeq(r.kinds) {
			index[API{r.apiVersion, kind}] = Removal{r.minor, r.successor}
		}
	}
	return index
}()

// Removed reports whether a Kubernetes minor has ceased to serve an API. The
// successor is one that this minor does serve.
func Removed(api API, minor int) (Removal, bool) {
	r, listed := removalOf[api]
	if !listed || r.Minor > minor {
		return Removal{}, false
	}
	if next, gone := Removed(API{r.Successor, api.Kind}, minor); gone {
		r.Successor = next.Successor
	}
	return r, true
}
