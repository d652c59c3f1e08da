package planner

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Template is an action with the values for its placeholders. Filling it in
// takes the repository's files, so the caller does that.
type Template struct {
	TemplateKey
	Action format.Action
	// Job means that Action.Path holds a Job to run, and Kubeadm the built-in one.
	Job     bool
	Kubeadm *state.KubeadmRun
	// Component is set where it is a later stop of that component.
	Component *format.Component
	// Commit is the one to take the files from, if not the newest.
	Commit string

	Kubernetes format.Version
	Vars       map[string]string
	Pool, Node string
	Phase      state.Phase
	Size       string
}

// A TemplateKey identifies a template along the way.
type TemplateKey struct {
	Subject format.Subject
	Task    state.Task
	Version format.Version
	// Slot is that of a component's stop.
	Slot int
}

// Filled is what came of filling a template in.
type Filled struct {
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

// Refusal is the CommandNotAllowed of its command, if it has earned one.
func (t Filled) Refusal(subject format.Subject, allowed []string) *format.Finding {
	if refusals := preflight.Command(subject, t.Run.Command, allowed); refusals != nil {
		return &refusals[0]
	}
	return nil
}

// Templates returns all that the way ahead will have to render or run, with a
// stand-in for each node and size, so that a fault shows before the first step.
func (w *Wanted) Templates(seen state.Cluster, now time.Time) []Template {
	rt := route.Find(w.cluster, seen, now)
	var all []Template
	listed := map[TemplateKey]bool{}
	add := func(subject format.Subject, r state.Rollout) {
		for _, tmpl := range templatesOf(subject, r) {
			if !listed[tmpl.TemplateKey] {
				all, listed[tmpl.TemplateKey] = append(all, tmpl), true
			}
		}
	}
	for _, subject := range sortedKeys(seen.Journal.Rollouts) {
		if r, ok := rt.Rewritten(subject, seen.Journal.Rollouts[subject]); ok {
			add(subject, r)
		}
	}
	for _, l := range rt.Legs {
		add(l.Subject, rt.NewRollout(l))
	}
	for _, c := range w.components {
		if len(c.Command) > 0 {
			add(format.ComponentSubject(c.Name), rt.NewRollout(rt.AddonLeg(c.Component.Component, format.Version{})))
		}
		if c.Observe == nil {
			all = append(all, stopsOf(rt, c)...)
		}
	}
	return all
}

// IdleTemplates returns those of the drivers that have nothing to do, at the version
// that runs. Otherwise a change that breaks one would show only at the next upgrade.
func (w *Wanted) IdleTemplates(seen state.Cluster, now time.Time) (all []Template) {
	rt := route.Find(w.cluster, seen, now)
	for _, pool := range append([]format.Pool{w.cluster.ControlPlane}, w.cluster.Pools...) {
		l := route.Leg{Subject: pool.Subject(), Pool: pool}
		l.To = cmp.Or(rt.Goals[pool.Name], rt.Target)
		if !l.To.IsZero() && len(rt.Servers()) > 0 && !slices.ContainsFunc(rt.Legs, func(other route.Leg) bool { return other.Subject == l.Subject }) {
			l.Vars = rt.VarsAt(l.To)
			all = append(all, templatesOf(l.Subject, rt.NewRollout(l))...)
		}
	}
	return all
}

// SetIdleFailure adds why one of the [Wanted.IdleTemplates] cannot be filled in.
func (w *Wanted) SetIdleFailure(f format.Finding) { w.idleFailures = append(w.idleFailures, f) }

// templatesOf returns what a rollout runs, with stand-ins.
func templatesOf(subject format.Subject, r state.Rollout) (all []Template) {
	for _, task := range []state.Task{state.Before, state.Grow, state.Drive} {
		tmpl, ok := templateOf(subject, r, task)
		if !ok {
			continue
		}
		if tmpl.Commit = ""; task == state.Grow {
			tmpl.Size = "1"
		} else if task == state.Drive && r.Pool.Driver.ByNode() {
			tmpl.Node, tmpl.Phase = "node", state.KubeletPhase
		}
		all = append(all, tmpl)
	}
	return all
}

// stopsOf lists a component's renders after the one in hand: one for each of
// its moves, and one for each hop if it depends on the Kubernetes version.
func stopsOf(rt *route.Route, c *component) (stops []Template) {
	version, moves := c.Version, rt.Moves[c.Name]
	if len(moves) > 0 {
		version = moves[0].From
	}
	for slot := range rt.Stops {
		add := func() {
			// A stop without a patch has no version to render yet.
			unknown := !version.HasPatch() && rt.Tracks(c.Name) || !rt.KubernetesAt(slot).HasPatch() && c.usesKubernetes
			if !unknown && (version != c.Version || len(stops) > 0 || slot > 0 && c.usesKubernetes) {
				key := TemplateKey{Subject: format.ComponentSubject(c.Name), Version: version, Slot: slot}
				stops = append(stops, Template{TemplateKey: key, Component: &c.Component.Component, Kubernetes: rt.KubernetesAt(slot)})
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

// templateOf returns what a task of a rollout runs, if it runs anything.
func templateOf(subject format.Subject, r state.Rollout, task state.Task) (Template, bool) {
	tmpl := Template{TemplateKey: TemplateKey{Subject: subject, Task: task, Version: r.To}, Commit: r.Commit, Kubernetes: r.Kubernetes, Vars: r.Vars, Pool: r.Pool.Name}
	switch pool := r.Pool; {
	case task == state.Before && pool.Before != nil:
		tmpl.Action, tmpl.Job = *pool.Before, pool.Before.Path != ""
	case (task == state.Grow || task == state.Shrink) && pool.Resize != nil:
		tmpl.Action = *pool.Resize
	case task == state.Drive && pool.Driver == format.KubeadmDriver:
		tmpl.Kubeadm = &state.KubeadmRun{Kubeadm: pool.Kubeadm, Version: r.To}
	case task == state.Drive && pool.Driver != format.External:
		tmpl.Action, tmpl.Job = pool.Action, pool.Driver == format.NodeJobDriver
	case task == state.Withdraw:
		tmpl.Action, tmpl.Version, tmpl.Vars = pool.Action, r.From.Release(), r.FormerVars
	default:
		return tmpl, false
	}
	return tmpl, true
}
