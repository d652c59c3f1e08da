package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// kubernetes resolves the keys that say which Kubernetes a cluster should run.
func (f *Fleet) kubernetes(d *strict.Decoder, file clusterFile) format.Kubernetes {
	k := format.Kubernetes{Releases: f.settings.Releases, Distribution: file.Distribution, MaxKubeletSkew: file.MaxKubeletSkew}
	if file.Releases != nil {
		k.Releases = file.Releases
		checkReleases(d, k.Releases)
	}
	at := d.At("kubernetes")
	switch text := strings.TrimSpace(file.Kubernetes); {
	case text == "" || text == "external":
	case text == "kubelets" && k.Distribution == format.OpenShift:
		d.Fail(at, "kubernetes cannot follow the kubelets on OpenShift, where they have no OpenShift version", "name a version")
	case text == "kubelets":
		k.FollowsKubelets = true
	case !f.settings.Channels[text].IsZero():
		k.Version = f.settings.Channels[text]
	default:
		if k.Version, _ = format.ParseVersion(text); !isRelease(k.Version) {
			known := append(slices.Sorted(maps.Keys(f.settings.Channels)), "external", "kubelets")
			remedy := "write a version such as 1.34.3, or one of " + strings.Join(known, ", ")
			if nearest, ok := format.Nearest(text, known); ok {
				remedy = fmt.Sprintf("did you mean %q?", nearest)
			}
			d.Fail(at, fmt.Sprintf("%q is neither a Kubernetes version nor a channel", text), remedy)
			k.Version = format.Version{}
		}
	}
	checkNumbering(d, at, k.Version, k.Distribution)
	// A fleet's releases may serve both distributions.
	k.Releases = slices.DeleteFunc(slices.Clone(k.Releases), func(r format.Release) bool { return !suits(r.Version, k.Distribution) })
	return k
}

// isRelease reports whether a cluster could run v. Only a full version takes a
// suffix: 1.34.x and 1.34.3.1 would be handed to a driver and never be reached.
func isRelease(v format.Version) bool {
	suffix := strings.TrimPrefix(v.String(), v.Release().String())
	return v.Minor() >= 0 && (suffix == "" || v.HasPatch() && strings.ContainsAny(suffix[:1], "-+"))
}

func suits(v format.Version, distribution format.Distribution) bool {
	major, _ := v.Numbers()
	return isRelease(v) && (major == 1) == (distribution != format.OpenShift)
}

func checkNumbering(d *strict.Decoder, at strict.Position, v format.Version, distribution format.Distribution) {
	switch {
	case v.IsZero() || suits(v, distribution):
	case distribution == format.OpenShift:
		d.Fail(at, fmt.Sprintf("%s is not a version of OpenShift", v), "write one such as 4.18.3, or remove distribution")
	default:
		d.Fail(at, fmt.Sprintf("%s is not a version of Kubernetes", v), "write one such as 1.34.3, or set distribution: openshift")
	}
}

func checkReleases(d *strict.Decoder, releases []format.Release) {
	for i, r := range releases {
		checkRelease(d, fmt.Sprintf("releases.%d", i), r.Version)
	}
}

func checkRelease(d *strict.Decoder, path string, v format.Version) {
	if !isRelease(v) {
		d.Fail(d.At(path), fmt.Sprintf("%q is not a Kubernetes version", v), "write one such as 1.34.3, or 1.34 to let the provider pick the patch")
	}
}

func (f *Fleet) checkVersions(d *strict.Decoder) {
	checkReleases(d, f.settings.Releases)
	for _, name := range slices.Sorted(maps.Keys(f.settings.Channels)) {
		checkRelease(d, "channels."+name, f.settings.Channels[name])
		if v, _ := format.ParseVersion(name); name == "external" || name == "kubelets" || v.Minor() >= 0 {
			d.Fail(d.At("channels."+name), fmt.Sprintf("%q has a meaning of its own, so it cannot name a channel", name), "use a name such as stable")
		}
	}
}
