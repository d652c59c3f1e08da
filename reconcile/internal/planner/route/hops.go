package route

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (rt *Route) findTarget() {
	running := rt.Servers()[0]
	if rt.cluster.Kubernetes.FollowsKubelets {
		rt.Target = running.Release()
		all := Kubelets(slices.DeleteFunc(slices.Clone(rt.seen.Nodes), func(n state.Node) bool { return n.Skip != "" || n.Kubelet.IsZero() }))
		if len(all) > 0 && all[0].Minor() == running.Minor() && !running.Meets(all[0].Release()) {
			rt.Target = all[0].Release()
		}
	}
	if !rt.Target.IsZero() {
		rt.Target = rt.resolve(format.ControlPlane, rt.Target, running)
	}
}

// resolve gives a version without a patch the newest of releases. A minor that
// runs already needs none.
func (rt *Route) resolve(subject format.Subject, v, running format.Version) format.Version {
	if newest, ok := NewestRelease(rt.cluster.Kubernetes.Releases, v.Minor()); v.HasPatch() {
		return v
	} else if ok {
		return newest
	}
	if running.Minor() != v.Minor() {
		rt.Block(format.Finding{Subject: subject, Reason: format.MissingRelease,
			Message: fmt.Sprintf("%s names no patch, and releases has no entry for it", v),
			Remedy:  fmt.Sprintf("name a full version, or add one to releases in upkeep.yaml; add %q there to let the provider pick", v)})
	}
	return v
}

// findHops sets the stops, and returns the control plane's legs.
func (rt *Route) findHops() (hops []Leg) {
	servers, masters := rt.Servers(), rt.cluster.ControlPlane
	oldest, newest := servers[0], servers[len(servers)-1]
	rt.Stops = []format.Version{oldest}
	if rt.Target.IsZero() {
		return nil
	}
	if newest.Minor()-oldest.Minor() > 1 {
		rt.Block(format.Finding{Subject: format.ControlPlane, Reason: format.ControlPlaneSkew,
			Message: fmt.Sprintf("the API servers run %s and %s, which are more than a minor apart", oldest, newest),
			Remedy:  "bring the oldest up by hand, one minor at a time"})
		return nil
	}
	if rt.Back = !newest.Reaches(rt.Target, true) && rt.mayGoBack(newest); !rt.Back && rt.Target.Minor() < newest.Minor() {
		return nil
	}

	// A hop that someone has begun is finished first.
	from := oldest
	if rt.Back {
		from, rt.Stops[0] = newest, newest
	} else if newest.Minor() != oldest.Minor() {
		from, rt.Stops = newest, append(rt.Stops, rt.askFor(newest))
	} else if newest.Release() != oldest.Release() && rt.Target.Meets(newest.Release()) {
		from, rt.Stops = newest, append(rt.Stops, newest.Release())
	}
	further, missing := stopsBetween(from, rt.Target, rt.cluster.Kubernetes.Releases, rt.Back)
	if missing != nil {
		rt.missingReleases(from, missing)
		rt.Stops = rt.Stops[:1]
		return nil
	}
	rt.Stops = append(rt.Stops, further[1:]...)
	lagging, incomplete := rt.lagging()
	if incomplete {
		rt.Stops = slices.Insert(rt.Stops, 1, rt.current())
	}
	for slot, to := range rt.Stops[1:] {
		hop := rt.newLeg(masters, Move{Slot: slot, From: rt.Stops[slot], To: to}, rt.Back)
		if slot == 0 && incomplete {
			hop.From = lagging
		}
		hops = append(hops, hop)
	}
	rt.checkControlPlaneNodes()
	return hops
}

// lagging finds a part of the control plane that has not caught up with its API
// servers. A patch matters only if no hop is to come, since any hop brings it along.
func (rt *Route) lagging() (oldest format.Version, found bool) {
	behind := func(v, here format.Version) bool {
		return v.Minor() >= 0 && (v.Minor() < rt.Stops[0].Minor() || len(rt.Stops) == 1 && !v.Reaches(here, false))
	}
	versions := slices.DeleteFunc(Kubelets(rt.Movable(rt.cluster.ControlPlane)), func(v format.Version) bool { return !behind(v, rt.current()) })
	for _, s := range rt.seen.Servers {
		if behind(s.Version, rt.current().Release()) { // An image's tag does not spell the vendor's suffix alike.
			versions = append(versions, s.Version)
		}
	}
	if len(versions) > 0 {
		return format.SortVersions(versions)[0], !rt.Back
	}
	return oldest, false
}

// current is the version to give whatever follows the running control plane.
func (rt *Route) current() format.Version { return rt.askFor(rt.Stops[0]) }

// askFor is how to ask for a version that runs: by the target or a release where
// one fits, since the provider may have picked a patch that cannot be asked for.
func (rt *Route) askFor(running format.Version) format.Version {
	release, _ := NewestRelease(rt.cluster.Kubernetes.Releases, running.Minor())
	for _, v := range []format.Version{rt.Target, release} {
		if v.Minor() == running.Minor() && running.Reaches(v, false) && (v == rt.Target || !v.HasPatch() || v.Release() == running.Release()) {
			return v
		}
	}
	return running.Release()
}

// mayGoBack decides about a control plane that is newer than the target.
func (rt *Route) mayGoBack(running format.Version) bool {
	driver, minor := rt.cluster.ControlPlane.Driver, rt.Target.Minor() < running.Minor()
	finding := format.Finding{Subject: format.ControlPlane, Reason: format.Downgrade,
		Message: fmt.Sprintf("the control plane runs %s, and Git asks for %s", running, rt.Target),
		Remedy:  fmt.Sprintf("set kubernetes to %s or newer", running.Release())}
	switch {
	case rt.cluster.Kubernetes.FollowsKubelets:
	case minor && driver != format.CommandDriver:
		finding.Remedy += "; Kubernetes cannot go back a minor without restoring etcd"
		rt.Blockers = append(rt.Blockers, finding)
	case driver != format.External && rt.Accepts(finding):
		return true
	case minor || driver.ByNode(): // A provider may pick a newer patch than it is asked for.
		rt.Block(finding)
	}
	return false
}

func (rt *Route) missingReleases(from format.Version, minors []int) {
	var names []string
	for _, minor := range minors {
		names = append(names, rt.minorName(minor))
	}
	rt.Block(format.Finding{Subject: format.ControlPlane, Reason: format.MissingRelease,
		Message: fmt.Sprintf("the way from %s to %s leads through %s", from, rt.Target, format.List(names)),
		Remedy:  fmt.Sprintf("add a %s version to releases in upkeep.yaml", format.List(names))})
}

// checkControlPlaneNodes keeps a hop from leaving part of the control plane behind.
func (rt *Route) checkControlPlaneNodes() {
	masters, last := rt.cluster.ControlPlane, rt.Stops[len(rt.Stops)-1]
	for _, n := range rt.Members(masters) {
		serves := masters.Driver.ByNode() && slices.ContainsFunc(rt.seen.Servers, func(s state.Server) bool {
			return s.Node == n.Name && !s.Version.Reaches(last.Release(), rt.Back)
		})
		if n.Skip != "" && serves && len(rt.Stops) > 1 {
			rt.Block(format.Finding{Subject: format.ControlPlane, Reason: format.ControlPlaneSkew,
				Message: fmt.Sprintf("%s is to be skipped, but runs part of the control plane", n.Name),
				Remedy:  fmt.Sprintf("remove its annotation %s, or take it out of the cluster", state.SkipAnnotation)})
			continue
		}
		kubelet := n.Kubelet
		for slot, next := range rt.Stops[1:] {
			if next.Minor() != rt.Stops[slot].Minor() && (n.Skip != "" || !rt.Back) && !rt.rule.Allows(next.Minor(), kubelet.Minor()) {
				rt.breach(masters, &breach{Kubelet: kubelet, Server: next})
				break
			}
			if n.Skip == "" {
				kubelet = next
			}
		}
	}
}
