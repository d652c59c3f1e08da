package planner

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An Errand is an action with the values for its placeholders. Filling it in
// takes the repository's files, so the caller does that.
type Errand struct {
	ErrandKey
	Action format.Action
	// Job means that Action.Path holds a Job to run, and Kubeadm the built-in one.
	Job     bool
	Kubeadm *state.KubeadmRun
	// Component is set where the errand is a later stop of that component.
	Component *format.Component
	// Commit is the one to take the files from, if not the newest.
	Commit string

	Kubernetes format.Version
	Vars       map[string]string
	Pool, Node string
	Phase      state.Phase
	Size       string
}

// An ErrandKey identifies an errand along the way.
type ErrandKey struct {
	Subject format.Subject
	Task    state.Task
	Version format.Version
	// Slot is that of a component's stop.
	Slot int
}

// A Trial is what came of filling an errand in ahead of time.
type Trial struct {
	Run state.Run
	// Source is a digest of the files that went into it.
	Source string
	// Objects and Contents are those of a component's later stop, as in a [Build].
	Objects  []*unstructured.Unstructured
	Contents *Contents
	Failure  *format.Finding
	// Disputes name the fields that it sets and another tool declares.
	Disputes []string
}

// Refusal is the CommandNotAllowed of a trial's command, if it has earned one.
func (t Trial) Refusal(subject format.Subject, allowed []string) *format.Finding {
	if refusals := preflight.Command(subject, t.Run.Command, allowed); refusals != nil {
		return &refusals[0]
	}
	return nil
}

// Errands returns all that the way ahead will have to render or run, with a
// stand-in for each node and size, so that a fault shows before the first step.
func (w *Wanted) Errands(seen state.Cluster, now time.Time) []Errand {
	j := newJourney(w.cluster, seen, now)
	var all []Errand
	listed := map[ErrandKey]bool{}
	add := func(subject format.Subject, r state.Rollout) {
		for _, task := range []state.Task{state.Before, state.Grow, state.Drive} {
			if e, ok := errand(subject, r, task); ok && !listed[e.ErrandKey] {
				if e.Commit = ""; task == state.Grow {
					e.Size = "1"
				} else if task == state.Drive && r.Pool.Driver.ByNode() {
					e.Node, e.Phase = "node", state.KubeletPhase
				}
				all, listed[e.ErrandKey] = append(all, e), true
			}
		}
	}
	for _, subject := range sortedKeys(seen.Journal.Rollouts) {
		if r, ok := j.rewritten(subject, seen.Journal.Rollouts[subject]); ok {
			add(subject, r)
		}
	}
	for _, l := range j.legs {
		add(l.subject, j.rollout(l))
	}
	for _, c := range w.components {
		if len(c.Command) > 0 {
			add(format.ComponentSubject(c.Name), j.rollout(j.addonLeg(c.Component.Component, format.Version{})))
		}
		if c.Observe == nil {
			all = append(all, j.stopsOf(c)...)
		}
	}
	return all
}

// stopsOf lists a component's renders after the one in hand: one for each of
// its moves, and one for each hop if it depends on the Kubernetes version.
func (j *journey) stopsOf(c *component) (stops []Errand) {
	version, moves := c.Version, j.addons[c.Name]
	if len(moves) > 0 {
		version = moves[0].From
	}
	for slot := range j.stops {
		add := func() {
			// A stop without a patch has no version to render yet.
			unknown := !version.HasPatch() && j.tracks(c.Name) || !j.kubernetesAt(slot).HasPatch() && c.usesKubernetes
			if !unknown && (version != c.Version || len(stops) > 0 || slot > 0 && c.usesKubernetes) {
				key := ErrandKey{Subject: format.ComponentSubject(c.Name), Version: version, Slot: slot}
				stops = append(stops, Errand{ErrandKey: key, Component: &c.Component.Component, Kubernetes: j.kubernetesAt(slot)})
			}
		}
		moved := false
		for _, move := range moves {
			if move.Slot == slot {
				version, moved = move.To, true
				add()
			}
		}
		if !moved && slot > 0 && c.usesKubernetes && (len(moves) == 0 || moves[0].Slot < slot) {
			add()
		}
	}
	return stops
}

// errand returns what a task of a rollout runs, if it runs anything.
func errand(subject format.Subject, r state.Rollout, task state.Task) (Errand, bool) {
	e := Errand{ErrandKey: ErrandKey{Subject: subject, Task: task, Version: r.To}, Commit: r.Commit, Kubernetes: r.Kubernetes, Vars: r.Vars, Pool: r.Pool.Name}
	switch pool := r.Pool; {
	case task == state.Before && pool.Before != nil:
		e.Action, e.Job = *pool.Before, pool.Before.Path != ""
	case (task == state.Grow || task == state.Shrink) && pool.Resize != nil:
		e.Action = *pool.Resize
	case task == state.Drive && pool.Driver == format.KubeadmDriver:
		e.Kubeadm = &state.KubeadmRun{Kubeadm: pool.Kubeadm, Version: r.To}
	case task == state.Drive && pool.Driver != format.External:
		e.Action, e.Job = pool.Action, pool.Driver == format.NodeJobDriver
	case task == state.Withdraw:
		e.Action, e.Version, e.Vars = pool.Action, r.From.Release(), r.FormerVars
	default:
		return e, false
	}
	return e, true
}

// DrainsAhead reports whether a decision needs the cluster's workloads.
func DrainsAhead(cluster format.Cluster, seen state.Cluster, now time.Time) bool {
	for _, r := range seen.Journal.Rollouts {
		if r.Pool.Driver.ByNode() {
			return true
		}
	}
	for _, l := range newJourney(cluster, seen, now).legs {
		if l.pool.Driver.ByNode() {
			return true
		}
	}
	return false
}
