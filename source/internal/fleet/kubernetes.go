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
	k.Version, k.FollowsKubelets = f.target(d, file)
	checkNumbering(d, d.At("kubernetes"), k.Version, k.Distribution)
	if file.Releases != nil {
		k.Releases = file.Releases
		checkReleases(d, k.Releases)
	}
	for i, r := range file.Releases {
		if at := d.At(fmt.Sprintf("releases.%d", i)); isOwn(at) && isRelease(r.Version) {
			checkNumbering(d, at, r.Version, k.Distribution)
		}
	}
	// A fleet's releases may serve both distributions.
	k.Releases = slices.DeleteFunc(slices.Clone(k.Releases), func(r format.Release) bool { return !suits(r.Version, k.Distribution) })
	if most := k.MaxKubeletSkew; most != nil && *most > 3 {
		d.Fail(d.At("maxKubeletSkew"), "maxKubeletSkew can only tighten the policy, which allows 3 minors at most", "write 3 or less, or remove it")
	}
	if driver := file.ControlPlane.Driven.Driver; file.Kubernetes == "" && driver != "" && driver != format.External && isOwn(d.At("controlPlane.driver")) {
		d.Fail(d.At("controlPlane.driver"), "without kubernetes, the control plane's driver never runs",
			"add the version, such as kubernetes: 1.34.3; or kubernetes: external, to leave it unused for now")
	}
	return k
}

// isOwn reports whether a place is in a cluster's file, and so meant for that cluster.
func isOwn(at strict.Position) bool { return strings.HasPrefix(at.File, "clusters/") }

// target resolves the key kubernetes.
func (f *Fleet) target(d *strict.Decoder, file clusterFile) (_ format.Version, followsKubelets bool) {
	switch at, text := d.At("kubernetes"), strings.TrimSpace(file.Kubernetes); {
	case text == "" || text == "external":
	case text == "kubelets" && file.Distribution == format.OpenShift:
		d.Fail(at, "kubernetes cannot follow the kubelets on OpenShift, where they have no OpenShift version", "name a version")
	case text == "kubelets":
		followsKubelets = true
	case !f.settings.Channels[text].IsZero():
		return f.settings.Channels[text], false
	default:
		if v, _ := format.ParseVersion(text); isRelease(v) {
			return v, false
		}
		known := append(slices.Sorted(maps.Keys(f.settings.Channels)), "external", "kubelets")
		remedy := "write a version such as 1.34.3, or one of " + strings.Join(known, ", ")
		if nearest, ok := format.Nearest(text, known); ok {
			remedy = fmt.Sprintf("did you mean %q?", nearest)
		}
		d.Fail(at, fmt.Sprintf("%q is neither a Kubernetes version nor a channel", text), remedy)
	}
	return format.Version{}, followsKubelets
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
		path := fmt.Sprintf("releases.%d", i)
		checkRelease(d, path, r.Version)
		if slices.ContainsFunc(releases[:i], func(earlier format.Release) bool {
			return earlier.Version == r.Version && !maps.Equal(earlier.Vars, r.Vars)
		}) {
			d.Fail(d.At(path), fmt.Sprintf("%s is listed already, with other vars", r.Version), "merge the two entries")
		}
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
