package planner

import (
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
)

// Outline returns the plan for people to read: without manifests, live objects
// and tasks, and without the steps that only keep records or wait for health.
func (p Plan) Outline() plan.Plan {
	out := plan.Plan{
		Blockers: p.Blockers, Failures: p.Failures, Warnings: p.Warnings, Unchecked: p.Unchecked, Next: p.Next, Notes: p.Kubernetes.Notes,
		Components: map[string]plan.Standing{}, Kubernetes: plan.Standing{Phase: p.Kubernetes.Phase, Message: p.Kubernetes.Message},
	}
	for name, c := range p.Components {
		out.Components[name] = plan.Standing{Phase: c.Phase, Message: c.Message}
	}
	for _, s := range p.Steps {
		if s.Moves() || s.Action == state.Repair {
			out.Steps = append(out.Steps, plan.Step{
				Subject: s.Subject, Action: s.Action, From: s.From, To: s.To.Version, Source: s.To.Source, Driver: s.Driver,
				Installs: s.Action == state.Apply && s.Inventory.Healthy == nil && s.From.IsZero(),
				After:    s.After, Blocked: s.Blocked, Wait: s.Wait, At: s.At, Why: s.Why(), Accepted: s.Accepted,
			})
		}
	}
	return out
}
