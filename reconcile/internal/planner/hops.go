package planner

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (j *journey) findTarget() {
	running := j.servers()[0]
	if j.cluster.Kubernetes.FollowsKubelets {
		j.target = running.Release()
		all := kubelets(slices.DeleteFunc(slices.Clone(j.seen.Nodes), func(n state.Node) bool { return n.Skip != "" || n.Kubelet.IsZero() }))
		if len(all) > 0 && all[0].Minor() == running.Minor() && !running.Meets(all[0].Release()) {
			j.target = all[0].Release()
		}
	}
	if !j.target.IsZero() {
		j.target = j.resolve(format.ControlPlane, j.target, running)
	}
}

// resolve gives a version without a patch the newest of releases. A minor that
// runs already needs none.
func (j *journey) resolve(subject format.Subject, v, running format.Version) format.Version {
	if newest, ok := route.Newest(j.cluster.Kubernetes.Releases, v.Minor()); v.HasPatch() {
		return v
	} else if ok {
		return newest
	}
	if running.Minor() != v.Minor() {
		j.block(format.Finding{Subject: subject, Reason: format.MissingRelease,
			Message: fmt.Sprintf("%s names no patch, and releases has no entry for it", v),
			Remedy:  fmt.Sprintf("name a full version, or add one to releases in upkeep.yaml; add %q there to let the provider pick", v)})
	}
	return v
}

// findHops sets the stops, and returns the control plane's legs.
func (j *journey) findHops() (hops []leg) {
	servers, masters := j.servers(), j.cluster.ControlPlane
	oldest, newest := servers[0], servers[len(servers)-1]
	j.stops = []format.Version{oldest}
	if j.target.IsZero() {
		return nil
	}
	if newest.Minor()-oldest.Minor() > 1 {
		j.block(format.Finding{Subject: format.ControlPlane, Reason: format.ControlPlaneSkew,
			Message: fmt.Sprintf("the API servers run %s and %s, which are more than a minor apart", oldest, newest),
			Remedy:  "bring the oldest up by hand, one minor at a time"})
		return nil
	}
	if j.back = !newest.Reaches(j.target, true) && j.mayGoBack(newest); !j.back && j.target.Minor() < newest.Minor() {
		return nil
	}

	// A hop that someone has begun is finished first.
	from := oldest
	if j.back {
		from, j.stops[0] = newest, newest
	} else if newest.Minor() != oldest.Minor() {
		from, j.stops = newest, append(j.stops, j.askFor(newest))
	} else if newest.Release() != oldest.Release() && j.target.Meets(newest.Release()) {
		from, j.stops = newest, append(j.stops, newest.Release())
	}
	further, missing := route.Stops(from, j.target, j.cluster.Kubernetes.Releases, j.back)
	if missing != nil {
		j.missingReleases(from, missing)
		j.stops = j.stops[:1]
		return nil
	}
	j.stops = append(j.stops, further[1:]...)
	lagging, incomplete := j.lagging()
	if incomplete {
		j.stops = slices.Insert(j.stops, 1, j.here())
	}
	for slot, to := range j.stops[1:] {
		hop := j.newLeg(masters, route.Move{Slot: slot, From: j.stops[slot], To: to}, j.back)
		if slot == 0 && incomplete {
			hop.From = lagging
		}
		hops = append(hops, hop)
	}
	j.checkMasters()
	return hops
}

// lagging finds a part of the control plane that has not caught up with its API
// servers. A patch matters only if no hop is to come, since any hop brings it along.
func (j *journey) lagging() (oldest format.Version, found bool) {
	behind := func(v, here format.Version) bool {
		return v.Minor() >= 0 && (v.Minor() < j.stops[0].Minor() || len(j.stops) == 1 && !v.Reaches(here, false))
	}
	versions := slices.DeleteFunc(kubelets(j.movable(j.cluster.ControlPlane)), func(v format.Version) bool { return !behind(v, j.here()) })
	for _, s := range j.seen.Servers {
		if behind(s.Version, j.here().Release()) { // An image's tag does not spell the vendor's suffix alike.
			versions = append(versions, s.Version)
		}
	}
	if len(versions) > 0 {
		return format.SortVersions(versions)[0], !j.back
	}
	return oldest, false
}

// here is the version to give whatever follows the running control plane.
func (j *journey) here() format.Version { return j.askFor(j.stops[0]) }

// askFor is how to ask for a version that runs: by the target or a release where
// one fits, since the provider may have picked a patch that cannot be asked for.
func (j *journey) askFor(running format.Version) format.Version {
	release, _ := route.Newest(j.cluster.Kubernetes.Releases, running.Minor())
	for _, v := range []format.Version{j.target, release} {
		if v.Minor() == running.Minor() && running.Reaches(v, false) && (v == j.target || !v.HasPatch() || v.Release() == running.Release()) {
			return v
		}
	}
	return running.Release()
}

// mayGoBack decides about a control plane that is newer than the target.
func (j *journey) mayGoBack(running format.Version) bool {
	driver, minor := j.cluster.ControlPlane.Driver, j.target.Minor() < running.Minor()
	finding := format.Finding{Subject: format.ControlPlane, Reason: format.Downgrade,
		Message: fmt.Sprintf("the control plane runs %s, and Git asks for %s", running, j.target),
		Remedy:  fmt.Sprintf("set kubernetes to %s or newer", running.Release())}
	switch {
	case j.cluster.Kubernetes.FollowsKubelets:
	case minor && driver != format.CommandDriver:
		finding.Remedy += "; Kubernetes cannot go back a minor without restoring etcd"
		j.blockers = append(j.blockers, finding)
	case driver != format.External && j.accepts(finding):
		return true
	case minor || driver.ByNode(): // A provider may pick a newer patch than it is asked for.
		j.block(finding)
	}
	return false
}

func (j *journey) missingReleases(from format.Version, minors []int) {
	var names []string
	for _, minor := range minors {
		names = append(names, j.minorName(minor))
	}
	j.block(format.Finding{Subject: format.ControlPlane, Reason: format.MissingRelease,
		Message: fmt.Sprintf("the way from %s to %s leads through %s", from, j.target, format.List(names)),
		Remedy:  fmt.Sprintf("add a %s version to releases in upkeep.yaml", format.List(names))})
}

// minorName writes a Kubernetes minor in the distribution's numbering.
func (j *journey) minorName(minor int) string {
	for _, major := range []int{5, 4} {
		first, _ := format.ParseVersion(fmt.Sprintf("%d.0", major))
		if j.cluster.Kubernetes.Distribution == format.OpenShift && minor >= first.Minor() {
			return fmt.Sprintf("%d.%d", major, minor-first.Minor())
		}
	}
	return fmt.Sprintf("1.%d", minor)
}

// checkMasters keeps a hop from leaving part of the control plane behind.
func (j *journey) checkMasters() {
	masters, last := j.cluster.ControlPlane, j.stops[len(j.stops)-1]
	for _, n := range j.members(masters) {
		serves := masters.Driver.ByNode() && slices.ContainsFunc(j.seen.Servers, func(s state.Server) bool {
			return s.Node == n.Name && !s.Version.Reaches(last.Release(), j.back)
		})
		if n.Skip != "" && serves && len(j.stops) > 1 {
			j.block(format.Finding{Subject: format.ControlPlane, Reason: format.ControlPlaneSkew,
				Message: fmt.Sprintf("%s is to be skipped, but runs part of the control plane", n.Name),
				Remedy:  fmt.Sprintf("remove its annotation %s, or take it out of the cluster", state.SkipAnnotation)})
			continue
		}
		kubelet := n.Kubelet
		for slot, next := range j.stops[1:] {
			if next.Minor() != j.stops[slot].Minor() && (n.Skip != "" || !j.back) && !j.rule.Allows(next.Minor(), kubelet.Minor()) {
				j.breach(masters, &route.Breach{Kubelet: kubelet, Server: next})
				break
			}
			if n.Skip == "" {
				kubelet = next
			}
		}
	}
}
