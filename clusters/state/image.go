package state

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Images is what is known about container images.
type Images struct {
	// Answers are by reference, as written. They are nil if no registry was to be asked.
	Answers map[string]ImageAnswer
	// System has the images of the pods in kube-system.
	System []Pull
}

// An ImageAnswer is what came of asking for an image.
type ImageAnswer struct {
	Registry string
	Verdict  ImageVerdict
}

// An ImageVerdict says whether an image exists, or why that is not known.
type ImageVerdict string

// The verdicts.
const (
	ImageFound   ImageVerdict = "found"
	ImageMissing ImageVerdict = "missing"
	// ImageMalformed is for a reference that names no image.
	ImageMalformed ImageVerdict = "malformed"
	ImageDenied    ImageVerdict = "denied"
	// RegistryAway covers outages and rate limits alike, since they take turns.
	RegistryAway      ImageVerdict = "away"
	RegistryUntrusted ImageVerdict = "untrusted"
	NotARegistry      ImageVerdict = "foreign"
)

// A Pull is an image, and where its pod gets credentials from.
type Pull struct {
	Image string
	// Of is the workload, whose namespace has the ServiceAccount and the Secrets.
	Of             Ref
	ServiceAccount string
	Secrets        []string
	// Never means that the node must have the image already.
	Never bool
}

// podSpecs are where Pods, CronJobs and other workloads keep theirs. Custom
// resources that embed a pod template put it in the same places.
var podSpecs = [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}}

// Pulls lists the images in the manifest's pod spec, if it has one.
func (m Manifest) Pulls() (pulls []Pull) {
	for _, path := range podSpecs {
		found, _, _ := unstructured.NestedFieldNoCopy(m.Body.Object, path...)
		spec, _ := found.(map[string]any)
		for _, container := range slices.Concat(items(spec, "containers"), items(spec, "initContainers")) {
			pull := Pull{
				Image: text(container, "image"), Of: m.Ref, Never: text(container, "imagePullPolicy") == "Never",
				ServiceAccount: cmp.Or(text(spec, "serviceAccountName"), text(spec, "serviceAccount"), "default"),
			}
			for _, secret := range items(spec, "imagePullSecrets") {
				pull.Secrets = append(pull.Secrets, text(secret, "name"))
			}
			pulls = append(pulls, pull)
		}
	}
	return pulls
}

// FromRegistry reports whether a node would ask a registry for the image as it
// is written. Istio's injector replaces "auto", and OpenShift's triggers a blank.
func (p Pull) FromRegistry() bool {
	return !p.Never && p.Image != "auto" && strings.TrimSpace(p.Image) != ""
}

func text(object map[string]any, key string) string {
	s, _ := object[key].(string)
	return s
}

func items(object map[string]any, key string) (all []map[string]any) {
	list, _ := object[key].([]any)
	for _, item := range list {
		if item, ok := item.(map[string]any); ok {
			all = append(all, item)
		}
	}
	return all
}
