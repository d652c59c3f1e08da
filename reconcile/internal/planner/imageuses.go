package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An ImageUse is an image that runs, or that the way ahead brings in.
type ImageUse struct {
	Subject format.Subject
	Image   string
	// New means that the subject does not run it yet.
	New bool
	// Pods are those whose credentials may serve; an observed component's are
	// not known. Render is what is applied along with them.
	Pods   []state.Pull
	Render []state.Manifest
	// at is the version of the later stop or the driver's run that needs it.
	at format.Version
}

// Images returns all that registries have to be asked for.
func (w *Wanted) Images(seen state.Cluster) (uses []ImageUse) {
	for _, c := range w.components {
		uses = append(uses, w.componentImages(c, seen)...)
	}
	reported := map[string]bool{}
	for _, use := range uses {
		reported[use.Image] = reported[use.Image] || !use.New
	}
	for _, pull := range seen.Images.System {
		// A component speaks for its own pods, of which some may be on their way out.
		if pull.FromRegistry() && !reported[pull.Image] && w.claims[pull.Of] == nil {
			uses = append(uses, ImageUse{Subject: format.WholeCluster, Image: pull.Image, Pods: []state.Pull{pull}})
		}
	}
	for _, key := range w.templates {
		pulls, render := jobPulls(w.filled[key].Run)
		uses = append(uses, ImageUse{Subject: key.Subject, New: true, Render: render, at: key.Version}.forEach(pulls, nil)...)
	}
	return uses
}

// forEach returns a use like u for each image that is pulled and not yet listed.
func (u ImageUse) forEach(pulls []state.Pull, listed map[string]bool) (uses []ImageUse) {
	for _, pull := range pulls {
		if pull.FromRegistry() && !listed[pull.Image] {
			u.Image, u.Pods = pull.Image, []state.Pull{pull}
			uses = append(uses, u)
		}
	}
	return uses
}

func (w *Wanted) componentImages(c *component, seen state.Cluster) []ImageUse {
	inventory, subject := seen.Inventories[c.Name], format.ComponentSubject(c.Name)
	running := seen.Unclaimed[c.Name]
	if c.Observe != nil && seen.Live {
		running = seen.Sightings[c.Name].Images
	} else if inventory.Healthy != nil {
		running = inventory.Healthy.Images
	}
	former := w.former[c.Name]
	proven, ran := inventory.Proven()
	if proven.Source == "" { // The status file tells of the version alone.
		proven.Source = cmp.Or(former, c).target.Source
	}
	kept, changed := splitPulls(c, inventory, !seen.Live && ran && proven == c.target)
	all := slices.Concat(kept, changed)

	base := ImageUse{Subject: subject, Render: c.Manifests}
	uses, known := base.forEach(kept, nil), map[string]bool{}
	for _, pull := range kept {
		known[pull.Image] = true
	}
	for _, image := range running {
		if !known[image] && pulled(image, all) {
			uses = append(uses, ImageUse{Subject: subject, Image: image, Pods: all, Render: c.Manifests})
		}
		known[image] = true
	}
	for _, pull := range changed {
		known[pull.Image] = known[pull.Image] || slices.Contains(seen.Objects[pull.Of].Images, pull.Image)
	}
	if former != nil && inventory.Healthy != nil && !seen.Live && len(running) == 0 { // The status file lists none.
		for _, pull := range former.pulls() {
			known[pull.Image] = true
		}
	}

	base.New = true
	bring := func(pulls []state.Pull) {
		uses = append(uses, base.forEach(pulls, known)...)
		for _, pull := range pulls {
			known[pull.Image] = true
		}
	}
	bring(changed)
	for _, stop := range c.ahead {
		base.Render, base.at = stop.Manifests, cmp.Or(stop.Version, w.cluster.Kubernetes.Version, seen.Kubernetes())
		bring(stop.pulls())
	}
	return uses
}

// splitPulls tells the pods that are in the cluster as Git has them from the rest.
// A status file has no entries, and can say only whether all are current.
func splitPulls(c *component, inventory state.Inventory, current bool) (kept, changed []state.Pull) {
	for _, at := range sortedKeys(c.set.pulls()) {
		m, pulls := c.Manifests[at], c.set.pulls()[at]
		i := slices.IndexFunc(inventory.Entries, func(e state.Entry) bool { return e.Ref == m.Ref })
		switch {
		case i >= 0 && m.Once() && inventory.Entries[i].Once: // It is left as it is, whatever Git says now.
		case current, i >= 0 && inventory.Entries[i].Digest == m.Digest:
			kept = append(kept, pulls...)
		default:
			changed = append(changed, pulls...)
		}
	}
	return kept, changed
}

// pulled reports whether an image that was seen running comes from a registry.
// A bare word is a placeholder, or a custom resource's name for a machine image.
func pulled(image string, pulls []state.Pull) bool {
	repository := func(image string) string {
		image, _, _ = strings.Cut(image, "@")
		if i := strings.LastIndexByte(image, ':'); i > strings.LastIndexByte(image, '/') {
			return image[:i]
		}
		return image
	}
	return strings.ContainsAny(image, "/:") &&
		!slices.ContainsFunc(pulls, func(p state.Pull) bool { return p.Never && repository(p.Image) == repository(image) })
}

func (c *component) pulls() (all []state.Pull) {
	for _, at := range sortedKeys(c.set.pulls()) {
		all = append(all, c.set.pulls()[at]...)
	}
	return all
}

func pullsOf(manifests []state.Manifest) (pulls []state.Pull) {
	for _, m := range manifests {
		pulls = append(pulls, m.Pulls()...)
	}
	return pulls
}

// jobPulls lists the images of a driver's Job, if it runs one.
func jobPulls(run state.Run) (_ []state.Pull, render []state.Manifest) {
	if run.Kubeadm != nil {
		return []state.Pull{{Image: run.Kubeadm.Image, Of: state.Ref{Namespace: "kube-system"}, ServiceAccount: "default"}}, nil
	}
	if !run.Job {
		return nil, nil
	}
	for _, body := range run.Objects {
		ref := state.Ref{Group: body.GroupVersionKind().Group, Kind: body.GetKind(), Namespace: cmp.Or(body.GetNamespace(), "default"), Name: body.GetName()}
		render = append(render, state.Manifest{Ref: ref, Body: body})
	}
	return pullsOf(render), render
}
