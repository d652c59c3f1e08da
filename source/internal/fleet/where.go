package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// A setting is what a cluster's files say about one subject's version.
type setting struct {
	text    string
	version format.Version
	// follows is what decides the version, if the text is not one itself.
	follows string
	at      strict.Position
}

// keys returns the path of a subject's version in a cluster's file.
func keys(subject format.Subject) []string {
	switch kind, name, _ := strings.Cut(string(subject), "/"); kind {
	case "component":
		return []string{"components", name}
	case "pool":
		return []string{"pools", name, "version"}
	}
	return []string{"kubernetes"}
}

// setting returns false for a subject that the cluster does not have.
func (r resolution) setting(subject format.Subject) (setting, bool) {
	at := r.decoder.At(strings.Join(keys(subject), "."))
	if subject == format.ControlPlane {
		s := setting{text: strings.TrimSpace(r.file.Kubernetes), version: r.Kubernetes.Version, at: at}
		switch written, _ := format.ParseVersion(s.text); {
		case r.Kubernetes.FollowsKubelets:
			s.follows = "its kubelets"
		case s.version.IsZero():
			s.text, s.follows = cmp.Or(s.text, "external"), "an external upgrade"
		case written != s.version:
			s.follows = "the channel " + s.text
		default:
			s.text = written.String()
		}
		return s, true
	}
	if c, ok := componentOf(r.Components, subject); ok {
		s := setting{text: c.Version.String(), version: c.Version, at: r.versionAt(c.Name)}
		if c.TracksKubernetes() {
			s.follows = "Kubernetes"
		}
		return s, true
	}
	for _, p := range r.Pools {
		if p.Subject() == subject && p.Name != format.Unassigned {
			s := setting{text: p.Version.String(), version: p.Version, at: at}
			if p.Version.IsZero() {
				s.follows = "the cluster's Kubernetes"
			}
			return s, true
		}
	}
	return setting{}, false
}

// versionAt finds the last layer that gives a component a version.
func (r resolution) versionAt(name string) strict.Position {
	for _, layer := range slices.Backward(r.file.Components[name]) {
		var c format.Component
		if strict.Decode(new(strict.Decoder), layer, "", &c); !c.Version.IsZero() {
			return layer.At()
		}
	}
	return strict.Position{}
}

func componentOf(components []format.Component, subject format.Subject) (format.Component, bool) {
	for _, c := range components {
		if format.ComponentSubject(c.Name) == subject {
			return c, true
		}
	}
	return format.Component{}, false
}

// subjects returns what has a version to bump in a cluster, as it is typed.
func subjects(cluster format.Cluster) []string {
	names := []string{"kubernetes"}
	for _, c := range cluster.Components {
		names = append(names, c.Name)
	}
	for _, p := range cluster.Pools {
		if p.Name != format.Unassigned {
			names = append(names, string(p.Subject()))
		}
	}
	return names
}
