package route

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (j *Route) findTarget() {
	running := j.Servers()[0]
	if j.cluster.Kubernetes.FollowsKubelets {
		j.Target = running.Release()
		all := Kubelets(slices.DeleteFunc(slices.Clone(j.seen.Nodes), func(n state.Node) bool { return n.Skip != "" || n.Kubelet.IsZero() }))
		if len(all) > 0 && all[0].Minor() == running.Minor() && !running.Meets(all[0].Release()) {
			j.Target = all[0].Release()
		}
	}
	if !j.Target.IsZero() {
		j.Target = j.resolve(format.ControlPlane, j.Target, running)
	}
}

// resolve gives a version without a patch the newest of releases. A minor that
// runs already needs none.
func (j *Route) resolve(subject format.Subject, v, running format.Version) format.Version {
	if newest, ok := NewestRelease(j.cluster.Kubernetes.Releases, v.Minor()); v.HasPatch() {
		return v
	} else if ok {
		return newest
	}
	if running.Minor() != v.Minor() {
		j.Block(format.Finding{Subject: subject, Reason: format.MissingRelease,
			Message: fmt.Sprintf("%s names no patch, and releases has no entry for it", v),
			Remedy:  fmt.Sprintf("name a full version, or add one to releases in upkeep.yaml; add %q there to let the provider pick", v)})
	}
	return v
}

// findHops sets the stops, and returns the control plane's legs.
func (j *Route) findHops() (hops []Leg) {
	servers, masters := j.Servers(), j.cluster.ControlPlane
	oldest, newest := servers[0], servers[len(servers)-1]
	j.Stops = []format.Version{oldest}
	if j.Target.IsZero() {
		return nil
	}
	if newest.Minor()-oldest.Minor() > 1 {
		j.Block(format.Finding{Subject: format.ControlPlane, Reason: format.ControlPlaneSkew,
			Message: fmt.Sprintf("the API servers run %s and %s, which are more than a minor apart", oldest, newest),
			Remedy:  "bring the oldest up by hand, one minor at a time"})
		return nil
	}
	if j.Back = !newest.Reaches(j.Target, true) && j.mayGoBack(newest); !j.Back && j.Target.Minor() < newest.Minor() {
		return nil
	}

	// A hop that someone has begun is finished first.
	from := oldest
	if j.Back {
		from, j.Stops[0] = newest, newest
	} else if newest.Minor() != oldest.Minor() {
		from, j.Stops = newest, append(j.Stops, j.askFor(newest))
	} else if newest.Release() != oldest.Release() && j.Target.Meets(newest.Release()) {
		from, j.Stops = newest, append(j.Stops, newest.Release())
	}
	further, missing := stopsBetween(from, j.Target, j.cluster.Kubernetes.Releases, j.Back)
	if missing != nil {
		j.missingReleases(from, missing)
		j.Stops = j.Stops[:1]
		return nil
	}
	j.Stops = append(j.Stops, further[1:]...)
	lagging, incomplete := j.lagging()
	if incomplete {
		j.Stops = slices.Insert(j.Stops, 1, j.current())
	}
	for slot, to := range j.Stops[1:] {
		hop := j.newLeg(masters, Move{Slot: slot, From: j.Stops[slot], To: to}, j.Back)
		if slot == 0 && incomplete {
			hop.From = lagging
		}
		hops = append(hops, hop)
	}
	j.checkControlPlaneNodes()
	return hops
}

// lagging finds a part of the control plane that has not caught up with its API
// servers. A patch matters only if no hop is to come, since any hop brings it along.
func (j *Route) lagging() (oldest format.Version, found bool) {
	behind := func(v, here format.Version) bool {
		return v.Minor() >= 0 && (v.Minor() < j.Stops[0].Minor() || len(j.Stops) == 1 && !v.Reaches(here, false))
	}
	versions := slices.DeleteFunc(Kubelets(j.Movable(j.cluster.ControlPlane)), func(v format.Version) bool { return !behind(v, j.current()) })
	for _, s := range j.seen.Servers {
		if behind(s.Version, j.current().Release()) { // An image's tag does not spell the vendor's suffix alike.
			versions = append(versions, s.Version)
		}
	}
	if len(versions) > 0 {
		return format.SortVersions(versions)[0], !j.Back
	}
	return oldest, false
}

// current is the version to give whatever follows the running control plane.
func (j *Route) current() format.Version { return j.askFor(j.Stops[0]) }

// askFor is how to ask for a version that runs: by the target or a release where
// one fits, since the provider may have picked a patch that cannot be asked for.
func (j *Route) askFor(running format.Version) format.Version {
	release, _ := NewestRelease(j.cluster.Kubernetes.Releases, running.Minor())
	for _, v := range []format.Version{j.Target, release} {
		if v.Minor() == running.Minor() && running.Reaches(v, false) && (v == j.Target || !v.HasPatch() || v.Release() == running.Release()) {
			return v
		}
	}
	return running.Release()
}

// mayGoBack decides about a control plane that is newer than the target.
func (j *Route) mayGoBack(running format.Version) bool {
	driver, minor := j.cluster.ControlPlane.Driver, j.Target.Minor() < running.Minor()
	finding := format.Finding{Subject: format.ControlPlane, Reason: format.Downgrade,
		Message: fmt.Sprintf("the control plane runs %s, and Git asks for %s", running, j.Target),
		Remedy:  fmt.Sprintf("set kubernetes to %s or newer", running.Release())}
	switch {
	case j.cluster.Kubernetes.FollowsKubelets:
	case minor && driver != format.CommandDriver:
		finding.Remedy += "; Kubernetes cannot go back a minor without restoring etcd"
		j.Blockers = append(j.Blockers, finding)
	case driver != format.External && j.Accepts(finding):
		return true
	case minor || driver.ByNode(): // A provider may pick a newer patch than it is asked for.
		j.Block(finding)
	}
	return false
}

func (j *Route) missingReleases(from format.Version, minors []int) {
	var names []string
	for _, minor := range minors {
		names = append(names, j.minorName(minor))
	}
	j.Block(format.Finding{Subject: format.ControlPlane, Reason: format.MissingRelease,
		Message: fmt.Sprintf("the way from %s to %s leads through %s", from, j.Target, format.List(names)),
		Remedy:  fmt.Sprintf("add a %s version to releases in upkeep.yaml", format.List(names))})
}

// checkControlPlaneNodes keeps a hop from leaving part of the control plane behind.
func (j *Route) checkControlPlaneNodes() {
	masters, last := j.cluster.ControlPlane, j.Stops[len(j.Stops)-1]
	for _, n := range j.Members(masters) {
		serves := masters.Driver.ByNode() && slices.ContainsFunc(j.seen.Servers, func(s state.Server) bool {
			return s.Node == n.Name && !s.Version.Reaches(last.Release(), j.Back)
		})
		if n.Skip != "" && serves && len(j.Stops) > 1 {
			j.Block(format.Finding{Subject: format.ControlPlane, Reason: format.ControlPlaneSkew,
				Message: fmt.Sprintf("%s is to be skipped, but runs part of the control plane", n.Name),
				Remedy:  fmt.Sprintf("remove its annotation %s, or take it out of the cluster", state.SkipAnnotation)})
			continue
		}
		kubelet := n.Kubelet
		for slot, next := range j.Stops[1:] {
			if next.Minor() != j.Stops[slot].Minor() && (n.Skip != "" || !j.Back) && !j.rule.Allows(next.Minor(), kubelet.Minor()) {
				j.breach(masters, &breach{Kubelet: kubelet, Server: next})
				break
			}
			if n.Skip == "" {
				kubelet = next
			}
		}
	}
}
