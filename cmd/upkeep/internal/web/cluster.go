package web

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

var errNoCluster = errors.New("there is no such cluster here")

// cluster is /api/v1/clusters/NAME.
type cluster struct {
	origin
	heading
	Route []stop `json:"route"`
	// Blockers are those that the plan foresees, and the status does not have yet.
	Blockers []format.Finding `json:"blockers"`
	Calendar calendar         `json:"calendar"`
	Events   []event          `json:"events"`
	Status   format.Status    `json:"status"`
}

// A stop is a step of the route, behind or ahead.
type stop struct {
	Subject format.Subject `json:"subject"`
	From    format.Version `json:"from,omitzero"`
	To      format.Version `json:"to,omitzero"`
	Action  state.Action   `json:"action,omitempty"`
	State   progress       `json:"state"`
	// At is when it was done, or else when its wait ends.
	At     time.Time       `json:"at,omitzero"`
	Reason format.Reason   `json:"reason,omitempty"`
	Nodes  *format.Rolling `json:"rolling,omitempty"`
}

type progress string

const (
	done    progress = "Done"
	running progress = "Running"
	waiting progress = "Waiting"
	blocked progress = "Blocked"
	failed  progress = "Failed"
	ahead   progress = "Ahead"
)

func newCluster(ctx context.Context, m moment, name string) (cluster, error) {
	member := m.Member(name)
	if member == nil {
		return cluster{}, errNoCluster
	}
	c := cluster{origin: m.origin(), heading: newHeading(member), Calendar: newCalendar(member.Calendar, m.now), Status: member.Status}
	p, err := m.Plan(ctx, member, time.Now())
	if err != nil && c.Problem == "" {
		c.Problem = "the route cannot be worked out: " + err.Error()
	}
	for _, e := range m.Trail(member) {
		c.Events = append(c.Events, event{name, e.Time, e.Subject, e.Result, e.Headline, e.RequestedBy, e.Detail})
	}
	if c.Events == nil {
		c.Events = list(history(member.Status))
	}
	c.Route = route(member.Status, p.Steps)
	c.Blockers = slices.DeleteFunc(list(p.Blockers), func(b format.Finding) bool {
		return slices.ContainsFunc(c.Failures, func(f format.Finding) bool { return f.Subject == b.Subject && f.Reason == b.Reason })
	})
	return c, nil
}

// route joins the last steps of the history to those of the plan. A plan made
// from files knows of no step in hand, so that is taken from the status.
func route(s format.Status, steps []plan.Step) []stop {
	const mostDone = 5
	stops := []stop{}
	for _, o := range s.History {
		if o.Result == format.Completed && isStep(o) && len(stops) < mostDone {
			stops = slices.Insert(stops, 0, stop{Subject: o.Subject, From: o.From, To: o.To, State: done, At: o.Finished})
		}
	}
	met := map[format.Subject]bool{}
	for _, o := range s.History {
		// The plan drops a step once its version shows, which is before it is over.
		planned := slices.ContainsFunc(steps, func(step plan.Step) bool { return step.Subject == o.Subject && step.To == o.To })
		if o.Result == format.Started && s.Phase == format.PhaseUpgrading && isStep(o) && o.Command == "" && !planned {
			met[o.Subject] = true
			stops = append(stops, stop{Subject: o.Subject, From: o.From, To: o.To, State: running, Nodes: rolling(s)[o.Subject]})
		}
	}
	for _, step := range steps {
		at := stop{Subject: step.Subject, From: step.From, To: step.To, Action: step.Action, State: ahead}
		if !met[step.Subject] {
			met[step.Subject] = true
			at = placed(at, step, s)
		}
		stops = append(stops, at)
	}
	return stops
}

func isStep(o format.Outcome) bool { return o.Subject != format.WholeCluster && !o.Subject.IsNode() }

// placed says how a subject's first step stands.
func placed(at stop, step plan.Step, s format.Status) stop {
	at.Nodes = rolling(s)[at.Subject]
	name, isComponent := at.Subject.Component()
	if c := s.Components[name]; isComponent && c.Desired == at.To && c.Observed != at.To {
		at.From = c.Observed // The plan takes a version that was tried to be there.
	}
	trouble := slices.IndexFunc(s.Failures, func(f format.Finding) bool { return f.Subject == at.Subject })
	last := slices.IndexFunc(s.History, func(o format.Outcome) bool { return o.Subject == at.Subject })
	started := last >= 0 && s.History[last].Result == format.Started || isComponent && s.Components[name].Phase == format.PhaseUpgrading
	switch {
	case trouble >= 0:
		if at.State, at.Reason = blocked, s.Failures[trouble].Reason; at.Reason.Phase() == format.PhaseFailed {
			at.State = failed
		}
	case at.Nodes != nil && len(at.Nodes.Nodes) > 0, started && s.Phase == format.PhaseUpgrading:
		at.State = running
	case step.Blocked:
		at.State = blocked
	case s.Next != nil && s.Next.Subject == at.Subject && s.Next.Reason != "":
		at.State, at.Reason, at.At = waiting, s.Next.Reason, s.Next.At
	case step.Wait != "" && len(step.After) == 0:
		at.State, at.Reason, at.At = waiting, step.Wait, step.At
	}
	return at
}

// rolling has the subjects that are being taken node by node.
func rolling(s format.Status) map[format.Subject]*format.Rolling {
	all := map[format.Subject]*format.Rolling{format.ControlPlane: s.Kubernetes.Rolling}
	for name, pool := range s.Pools {
		all[format.PoolSubject(name)] = pool.Rolling
	}
	maps.DeleteFunc(all, func(_ format.Subject, r *format.Rolling) bool { return r == nil })
	return all
}
