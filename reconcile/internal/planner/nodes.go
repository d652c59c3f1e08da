package planner

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/source/format"
)

// continueNodes plans the next task of each node in hand. A node finishes
// whatever else happens, unless it has only been drained so far, or has failed.
func (d *rollout) continueNodes() {
	r := &d.r
	for _, name := range sortedKeys(r.Nodes) {
		n := r.Nodes[name]
		i := slices.IndexFunc(d.seen.Nodes, func(node state.Node) bool { return node.Name == name })
		begun := n.Task == state.Arrive || d.inHand(format.NodeSubject(name), n.Task)
		if i >= 0 && !begun && !n.Failed && n.Task == state.Drive && n.Phase == state.KubeletPhase {
			n = d.recheck(d.seen.Nodes[i], n)
			r.Nodes[name] = n
		}
		if n.Revived && !d.held() {
			n.Revived = false
			r.Nodes[name] = n
		}
		skipped := i >= 0 && d.seen.Nodes[i].Skip != ""
		switch {
		case i < 0 && (r.Pool.Driver != format.NodeCommandDriver || !begun) && !n.Failed:
			delete(r.Nodes, name) // Only a command could bring a replacement.
		case n.Task == state.Drain && !begun && d.held():
			delete(r.Nodes, name)
		case n.Task == state.Drain && !begun && i >= 0 && !d.seen.Nodes[i].Cordoned && d.othersOut(name):
			delete(r.Nodes, name) // It is back in service, so taking it out again has to fit the budget.
		case skipped && (n.Failed || !begun || n.Phase == state.KubeletPhase && n.Task != state.Drive):
			delete(r.Nodes, name) // A driver that runs is not cut short, nor the wait for an API server.
		case n.Revived && n.Task == state.Drive:
		case !n.Failed && (!r.Failed || n.Task != state.Drain || begun):
			d.k.Tasks = append(d.k.Tasks, d.nodeTask(name, n))
		}
	}
	if _, inHand := r.Nodes[d.undrained()]; d.undrained() != "" && !inHand && !r.Failed {
		d.gate.failure = nil // No further try could ever lift it.
	}
}

func (d *rollout) othersOut(name string) bool {
	return slices.ContainsFunc(d.route.Movable(d.r.Pool), func(n state.Node) bool {
		_, inHand := d.r.Nodes[n.Name]
		return n.Name != name && !inHand && preflight.Out(d.r.Pool, n)
	})
}

// recheck looks at a drained node before its driver starts. Since the drain, and
// above all since a failure, someone may have upgraded it or put it back in service.
func (d *rollout) recheck(node state.Node, n state.NodeProgress) state.NodeProgress {
	switch {
	case node.Ready && node.Kubelet.Reaches(d.r.To, d.r.Back):
		n.Task = state.Arrive
	case !node.Cordoned:
		n.Task, n.Attempt, n.Evicted = state.Drain, n.Attempt+1, evicted(node, d.seen.Workloads)
	}
	return n
}

// undrained names the node whose drain has failed, if one has.
func (d *rollout) undrained() string {
	if failure := d.seen.Journal.Failures[d.subject]; failure.Reason == format.DrainFailed {
		return failure.Culprit.Name
	}
	return ""
}

// startNodes takes further nodes in hand, and reports whether all are done.
// The nodes are chosen afresh each time, from those that exist now.
func (d *rollout) startNodes() (finished bool) {
	r, members := &d.r, d.route.Movable(d.r.Pool)
	if d.subject == format.ControlPlane && !d.done(state.Arrive) {
		// No kubelet moves until every API server has.
		i := slices.IndexFunc(members, d.needsControlPlanePhase)
		switch {
		case len(r.Nodes) > 0:
		case i < 0:
			d.add(state.Arrive, state.Goal{Version: r.To, Back: r.Back, Servers: true}, false)
		case d.mayStart():
			d.take(members[i], state.ControlPlanePhase, members)
		}
		return false
	}

	room := r.Pool.MaxUnavailable.Of(len(members)) - len(r.Nodes)
	var old []state.Node
	for _, n := range members {
		if _, inHand := r.Nodes[n.Name]; inHand {
			continue
		}
		if preflight.Out(r.Pool, n) {
			room--
		}
		if !n.Kubelet.Reaches(r.To, r.Back) {
			old = append(old, n)
		}
	}
	// Nodes that are out already cost nothing more, so they go first; upkeep's own before others'.
	rank := func(n state.Node) int { return slices.Index([]bool{n.Ours, n.Cordoned, true}, true) }
	slices.SortStableFunc(old, func(a, b state.Node) int { return cmp.Compare(rank(a), rank(b)) })
	// Where a reviewer has accepted that too many are out, the rest go one at a time.
	unhealthy := format.Finding{Subject: d.subject, Reason: format.ClusterUnhealthy}
	for _, n := range old {
		switch out := preflight.Out(r.Pool, n); {
		case !d.mayStart() || !n.Ready && !n.Ours || len(r.Nodes) >= r.Pool.MaxUnavailable.Of(len(members)):
		case out:
			d.take(n, state.KubeletPhase, members)
		case room > 0, len(r.Nodes) == 0 && d.route.Accepts(unhealthy, r.To):
			room--
			d.take(n, state.KubeletPhase, members)
		}
	}
	return len(old)+len(r.Nodes) == 0
}

// needsControlPlanePhase reports whether a control-plane node still needs its control-plane phase.
func (d *rollout) needsControlPlanePhase(n state.Node) bool {
	if slices.Contains(d.r.Served, n.Name) {
		return false
	}
	goal := state.Goal{Version: d.r.To, Back: d.r.Back, Servers: true}
	if len(d.seen.Servers) > 0 {
		goal.Node = n.Name
		return d.runsOldServer(n.Name) || goal.Unmet(state.Cluster{Control: d.seen.Control}) != ""
	}
	// Without pods, one node's servers cannot be told from another's.
	return len(d.r.Served) > 0 || goal.Unmet(state.Cluster{Control: d.seen.Control}) != ""
}

func (d *rollout) runsOldServer(node string) bool {
	return slices.ContainsFunc(d.seen.Servers, func(s state.Server) bool { return s.Node == node && !s.Version.Reaches(d.r.To.Release(), d.r.Back) })
}

func (d *rollout) take(node state.Node, phase state.Phase, members []state.Node) {
	r := &d.r
	n := state.NodeProgress{Phase: phase, Task: state.Drive, From: r.From, Started: d.Now.UTC().Truncate(time.Second), Attempt: r.Attempt}
	if phase == state.KubeletPhase {
		n.Task, n.From, n.Evicted, n.Arrived = state.Drain, node.Kubelet, evicted(node, d.seen.Workloads), 1
		for _, other := range members {
			if _, inHand := r.Nodes[other.Name]; inHand || other.Ready && other.Kubelet.Reaches(r.To, r.Back) {
				n.Arrived++
			}
		}
		// A node in hand may have gone, and its replacement be still to come.
		for _, other := range r.Nodes {
			n.Arrived = max(n.Arrived, other.Arrived+1)
		}
	}
	if r.Nodes == nil {
		r.Nodes = map[string]state.NodeProgress{}
	}
	r.Nodes[node.Name] = n
	d.k.Tasks = append(d.k.Tasks, d.nodeTask(node.Name, n))
}

func (d *rollout) nodeTask(name string, n state.NodeProgress) Task {
	r := d.r
	t := d.newTask(format.NodeSubject(name), state.Work{Task: n.Task, Node: name, Phase: n.Phase, Goal: d.nodeGoal(name, n)}, n.Started, n.Attempt)
	t.Retry = d.undrained() != "" && n.Task != state.Drive && !d.inHand(t.Subject, n.Task)
	switch t.From = n.From; n.Task {
	case state.Drain:
		t.Work.Drain, t.Work.Timeout = r.Pool.Drain, r.Pool.Drain.Timeout
	case state.Arrive:
		t.Work.Evicted, t.Deadline = n.Evicted, n.Deadline
	case state.Drive:
		if run := t.Template.Kubeadm; run != nil {
			run.First = n.Phase == state.ControlPlanePhase && len(r.Served) == 0
			run.OnControlPlane = d.subject == format.ControlPlane
			run.Leave = slices.DeleteFunc([]string{"coredns", "kube-proxy"}, func(name string) bool {
				c := d.route.Configured(name)
				return c.Name == "" || c.Observe != nil // What is only observed is still kubeadm's to move.
			})
			if n.Phase == state.ControlPlanePhase {
				t.Work.Goal = state.Goal{} // kubeadm has more to do after the servers are up.
			}
		}
	}
	return t
}

func (d *rollout) nodeGoal(name string, n state.NodeProgress) state.Goal {
	return state.Goal{
		Version: d.r.To, Back: d.r.Back, Nodes: d.r.Pool.Nodes, Node: name, Arrived: n.Arrived,
		Kubelets: n.Phase == state.KubeletPhase, Servers: n.Phase == state.ControlPlanePhase, Steady: d.subject == format.ControlPlane,
	}
}

// evicted lists the workloads that draining a node disturbs, and how well they are now.
func evicted(node state.Node, w *state.Workloads) (workloads []state.Workload) {
	if w == nil {
		return nil
	}
	ready := map[state.Ref]int{}
	for i := range w.Pods {
		pod := &w.Pods[i]
		if owner, ok := preflight.Controller(pod); ok && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
			ready[owner]++
		}
	}
	for _, pod := range preflight.Evicted(w)[node.Name] {
		owner, _ := preflight.Controller(pod)
		replicated := owner.Group == "apps" || owner.Kind == "ReplicationController"
		if workload := (state.Workload{Ref: owner, Ready: ready[owner]}); replicated && workload.Ready > 0 && !slices.Contains(workloads, workload) {
			workloads = append(workloads, workload)
		}
	}
	return workloads
}
