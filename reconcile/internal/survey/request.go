package survey

import (
	"fmt"
	"reflect"

	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Request finds the commit that asked for a component as it is now wanted, or
// for its removal. Of two people's changes that arrive together, each gets its own.
func (s *Survey) Request(subject format.Subject) format.Request {
	name, isComponent := subject.Component()
	if !isComponent {
		return s.kubernetesRequest(subject)
	}
	rendered := s.rendered[name]
	asked := func(cluster format.Cluster) (what format.Component) {
		if c, ok := component(cluster, name); ok {
			what = format.Component{Name: name, Version: c.Version, Path: c.Path, Vars: map[string]string{}}
			what.Namespace, what.Observe = c.Namespace, c.Observe
			if c.TracksKubernetes() {
				what.Vars[""] = cluster.Kubernetes.Version.String() // Whoever moves Kubernetes moves it too.
			}
			for _, variable := range rendered.Vars {
				what.Vars[variable] = c.Vars[variable]
			}
		}
		return what
	}
	return lastChange(s.Snapshot, append(s.Snapshot.Inputs(s.Cluster.Name, name), rendered.Inputs...), func(older *source.Snapshot) bool {
		then, existed := older.Cluster(s.Cluster.Name)
		return existed && s.Snapshot.SamePaths(older, rendered.Inputs) && reflect.DeepEqual(asked(then), asked(s.Cluster))
	})
}

// kubernetesRequest finds the commit that asked for the version of the control plane or a pool.
// For the whole cluster it is the last to change any such version, hold or pause.
func (s *Survey) kubernetesRequest(subject format.Subject) format.Request {
	asked := func(cluster format.Cluster) string {
		k := cluster.Kubernetes
		text := fmt.Sprint(k.Version, k.FollowsKubelets)
		for _, r := range k.Releases {
			if !k.Version.HasPatch() && r.Version.Minor() == k.Version.Minor() {
				text += " " + r.Version.String()
			}
		}
		for _, pool := range cluster.Pools {
			switch hold := fmt.Sprintln(pool.Name, pool.Version, pool.Paused); {
			case !pool.Paused && pool.Version.IsZero():
			case pool.Subject() == subject:
				text = hold
			case subject == format.WholeCluster:
				text += hold
			}
		}
		if subject == format.WholeCluster && cluster.PausedAt != "" {
			text += " paused"
		}
		return text
	}
	return lastChange(s.Snapshot, s.Snapshot.Inputs(s.Cluster.Name), func(older *source.Snapshot) bool {
		then, existed := older.Cluster(s.Cluster.Name)
		return existed && asked(then) == asked(s.Cluster)
	})
}

// Revision finds the commit that last changed what the cluster should run.
// Given the one on record, it need not search while that is still the answer.
func (s *Survey) Revision(recorded *source.Snapshot) format.Request {
	var names, manifests []string
	for _, c := range s.Cluster.Components {
		names, manifests = append(names, c.Name), append(manifests, s.rendered[c.Name].Inputs...)
	}
	same := func(older *source.Snapshot) bool {
		if !s.Snapshot.SamePaths(older, manifests) {
			return false
		}
		then, _ := older.Cluster(s.Cluster.Name)
		// When a cluster may change is no part of what it should run.
		then.Calendar, then.Wave, then.Waves = s.Cluster.Calendar, s.Cluster.Wave, s.Cluster.Waves
		return reflect.DeepEqual(essence(then), essence(s.Cluster))
	}
	from := s.Snapshot
	if recorded != nil && same(recorded) {
		from = recorded
	}
	return lastChange(from, append(s.Snapshot.Inputs(s.Cluster.Name, names...), manifests...), same)
}

// essence leaves out what changes nothing in a cluster.
func essence(c format.Cluster) format.Cluster {
	c.File, c.Description = "", ""
	if c.PausedAt != "" {
		c.PausedAt = "somewhere"
	}
	return c
}

// Culprit finds the commit that gave an invalid cluster its faults.
func Culprit(snapshot *source.Snapshot, cluster format.Cluster) format.Request {
	var names []string
	for _, c := range cluster.Components {
		names = append(names, c.Name)
	}
	return lastChange(snapshot, snapshot.Inputs(cluster.Name, names...), func(older *source.Snapshot) bool {
		then, _ := older.Cluster(cluster.Name)
		return reflect.DeepEqual(then.Faults, cluster.Faults)
	})
}

func lastChange(from *source.Snapshot, paths []string, same func(*source.Snapshot) bool) format.Request {
	change, err := from.LastChange(paths, same)
	if err != nil {
		// Unreadable history must not hold up a rollout.
		return format.Request{Revision: from.Commit()}
	}
	return change
}
