package preflight

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// ImagesNotFound refuses images that a subject needs: now, or at a version on the way.
func ImagesNotFound(subject format.Subject, at format.Version, images []string) format.Finding {
	who := subject.Short()
	if _, isComponent := subject.Component(); !isComponent {
		who = "a Job of " + who
	}
	message := fmt.Sprintf("%s needs %s, which the registry does not have", who, format.List(images))
	if !at.IsZero() {
		message = fmt.Sprintf("on the way, at %s: %s", at, message)
	}
	return format.Finding{Subject: subject, Reason: format.ImageNotFound, Message: message, Remedy: "correct the reference or push the image", Items: strings.Join(images, "\n")}
}

// ImagesGone warns of images that a component runs, or for the whole cluster, kube-system.
func ImagesGone(subject format.Subject, images []string) format.Finding {
	who := subject.Short()
	if subject == format.WholeCluster {
		who = "kube-system"
	}
	return format.Finding{
		Subject: subject, Reason: format.ImageGone,
		Message: fmt.Sprintf("%s runs %s, which the registry no longer has: a node without a copy cannot start it", who, format.List(images)),
		Remedy:  "push the image again, or move to a version that exists",
	}
}

// ImagesUnverified has one warning for each registry that gave no verdict, and
// one for the references that name none.
func ImagesUnverified(answers map[string]state.ImageAnswer) (warnings []format.Finding) {
	registries := map[string]map[state.ImageVerdict][]string{}
	for _, image := range slices.Sorted(maps.Keys(answers)) {
		a := answers[image]
		if registries[a.Registry] == nil {
			registries[a.Registry] = map[state.ImageVerdict][]string{}
		}
		if a.Verdict == state.ImageMalformed {
			image = fmt.Sprintf("%.200q", image)
		}
		registries[a.Registry][a.Verdict] = append(registries[a.Registry][a.Verdict], image)
	}
	for _, registry := range slices.Sorted(maps.Keys(registries)) {
		f := format.Finding{Subject: format.WholeCluster, Reason: format.ImageUnverified}
		// The lasting causes come first, so that an outage beside one changes no text.
		switch images := registries[registry]; {
		case images[state.ImageMalformed] != nil:
			f.Message = "no image can be named " + format.List(images[state.ImageMalformed])
			f.Remedy = "write REGISTRY/NAME:TAG or REGISTRY/NAME@sha256:DIGEST, with the name in lower case"
		case images[state.ImageDenied] != nil:
			f.Message = fmt.Sprintf("%s denies access to %s", registry, format.List(images[state.ImageDenied]))
			f.Remedy = "check the name; if it is private, use docker login where upkeep runs, or give the pod a pull secret"
		case images[state.RegistryUntrusted] != nil:
			f.Message = fmt.Sprintf("the certificate of %s is not trusted, so its images are not checked", registry)
			f.Remedy = "add its certificate authority to the system's, or to the file in SSL_CERT_FILE"
		case images[state.NotARegistry] != nil:
			f.Message = fmt.Sprintf("%s does not answer like a registry, so its images are not checked", registry)
			f.Remedy = "check the host's name, and any proxy on the way"
		default:
			f.Message = fmt.Sprintf("%s is down, out of reach or limiting requests, so its images are not checked", registry)
			f.Remedy = "check that upkeep's network reaches it; where none can, pass --image-check=false"
		}
		warnings = append(warnings, f)
	}
	return warnings
}
