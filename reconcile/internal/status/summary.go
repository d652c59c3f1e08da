package status

import (
	"fmt"
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// summarize gives the cluster's phase, and says in a sentence why.
func summarize(f Facts) (format.Phase, string) {
	byPhase := map[format.Phase][]string{}
	for _, name := range slices.Sorted(maps.Keys(f.Plan.Components)) {
		phase := f.Plan.Components[name].Phase
		byPhase[phase] = append(byPhase[phase], name)
	}
	waiting, paused, moves := byPhase[format.PhaseWaiting], byPhase[format.PhasePaused], moving(f.Plan)
	var behind string
	if len(waiting) > 0 {
		behind = "; waiting: " + format.List(waiting)
	}

	for _, phase := range []format.Phase{format.PhaseInvalid, format.PhaseFailed, format.PhaseBlocked} {
		var troubled []string
		for _, finding := range slices.Concat(f.Plan.Failures, f.Plan.Blockers) {
			if finding.Reason.Phase() == phase {
				troubled = append(troubled, fmt.Sprintf("%s (%s%s)", finding.Subject.Short(), finding.Reason, undone(f, finding)))
			}
		}
		if len(troubled) > 0 {
			return phase, fmt.Sprintf("%s: %s%s", phase, format.List(slices.Compact(troubled)), behind)
		}
	}
	pausedBy := planner.PausedBy(f.Cluster, f.Seen.Journal.Pause)
	switch next, k := f.Plan.Next, f.Plan.Kubernetes; {
	case len(moves) > 0 && pausedBy != "":
		return format.PhasePaused, format.OneLine("Paused by " + pausedBy + "; finishing what is in hand of " + format.List(moves))
	case len(moves) > 0 && k.Phase != "" && !f.Seen.Journal.Progress.To.IsZero():
		return format.PhaseUpgrading, progress(f)
	case len(moves) > 0:
		return format.PhaseUpgrading, "Working on " + format.List(moves) + behind
	case pausedBy != "":
		return format.PhasePaused, format.OneLine("Paused by " + pausedBy + held(f.Plan))
	case k.Message != "" && (next == nil || f.Plan.Components[next.Subject.Short()].Phase == ""):
		return k.Phase, format.OneLine(k.Message)
	case next != nil && next.Reason == format.Paused:
		return format.PhasePaused, "Paused: " + format.List(paused) + behind
	case len(waiting) > 0:
		name := waiting[0]
		if next != nil && slices.Contains(waiting, next.Subject.Short()) {
			name = next.Subject.Short()
		}
		return format.PhaseWaiting, format.OneLine(name + " " + f.Plan.Components[name].Message)
	case len(paused) > 0:
		return format.PhaseCurrent, fmt.Sprintf("%s current; paused: %s", format.Count(len(byPhase[format.PhaseCurrent]), "component"), format.List(paused))
	}
	current := format.Count(len(f.Plan.Components), "component") + " current"
	if desired := f.Plan.Kubernetes.Desired; !desired.IsZero() {
		if current = "Current at Kubernetes " + desired.String(); len(f.Plan.Components) > 0 {
			current += ", with " + format.Count(len(f.Plan.Components), "component")
		}
	}
	return format.PhaseCurrent, current
}

// progress says how far an upgrade of Kubernetes has come.
func progress(f Facts) string {
	way := f.Seen.Journal.Progress
	total := way.Done
	for _, step := range f.Plan.Steps {
		if step.Moves() {
			total++
		}
	}
	for subject, r := range f.Seen.Journal.Rollouts {
		// The plan drops a step once the versions show, which is before it is over.
		if !slices.ContainsFunc(f.Plan.Steps, func(s planner.Step) bool { return s.Subject == subject && s.To.Version == r.To }) {
			total++
		}
	}
	total = max(total, way.Done+1)
	text := fmt.Sprintf("Working towards %s: %d of %d steps done (%d%%)", way.To, way.Done, total, 100*way.Done/total)
	for _, subject := range slices.Sorted(maps.Keys(f.Seen.Journal.Rollouts)) {
		if r := f.Seen.Journal.Rollouts[subject]; len(r.Nodes) > 0 {
			text += fmt.Sprintf("; %s is upgrading %s", subject, nodeProgress(r, rolling(f.Seen, subject)))
		}
	}
	return text
}

// nodeProgress names a rollout's nodes in hand, and counts those that are done.
func nodeProgress(r state.Rollout, p *format.Rolling) string {
	if r.Nodes[p.Nodes[0]].Phase == state.ControlPlanePhase {
		return "the API server on " + format.List(p.Nodes)
	}
	return fmt.Sprintf("%s (%d of %s done)", format.List(p.Nodes), p.Done, format.Count(p.Total, "node"))
}

// rolling counts the kubelets of a rollout that goes node by node, if the subject has one.
func rolling(seen state.Cluster, subject format.Subject) *format.Rolling {
	r := seen.Journal.Rollouts[subject]
	if !r.Pool.Driver.ByNode() {
		return nil
	}
	p := &format.Rolling{To: r.To, Done: len(r.Moved), Total: len(r.Moved) + len(r.Nodes), Nodes: slices.Sorted(maps.Keys(r.Nodes))}
	for _, n := range state.Select(seen.Nodes, r.Pool.Nodes) {
		if n.Skip == "" && !n.Kubelet.Reaches(r.To, r.Back) && !slices.Contains(p.Nodes, n.Name) {
			p.Total++
		}
	}
	return p
}

// undone tells whoever is woken by a failure that the old version runs again.
func undone(f Facts, finding format.Finding) string {
	failure := f.Seen.Journal.Failures[finding.Subject]
	if failure.Finding == finding && failure.Rollback == state.RollbackOver && failure.Action != state.Rollback {
		return ", rolled back"
	}
	return ""
}

// moving describes the steps that are under way or about to be.
func moving(p planner.Plan) []string {
	var moves []string
	for _, task := range p.Kubernetes.Tasks {
		if move := format.Move(task.Work.Of, task.From, task.To.Version); task.Ready() && !task.Retry && !slices.Contains(moves, move) {
			moves = append(moves, move)
		}
	}
	for _, step := range p.Steps {
		if step.Moves() && step.Action != state.Upgrade && step.Ready() && !step.Retry {
			moves = append(moves, format.Move(step.Subject, step.From, step.To.Version))
		}
	}
	return moves
}

// held names the components' changes that a pause holds. One may be the revert that someone waits for.
func held(p planner.Plan) string {
	var moves []string
	for _, step := range p.Steps {
		if step.Moves() && step.Action != state.Upgrade && step.Wait == format.Paused {
			moves = append(moves, format.Move(step.Subject, step.From, step.To.Version))
		}
	}
	if moves == nil {
		return ""
	}
	return "; that holds " + format.List(moves)
}

func troubleSummary(trouble []format.Finding) string {
	if len(trouble) > 1 {
		return fmt.Sprintf("%s, and %s", trouble[0].Message, format.Count(len(trouble)-1, "more fault"))
	}
	return trouble[0].Message
}
