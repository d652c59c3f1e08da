package web

import (
	"slices"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// fleet is /api/v1/fleet.
type fleet struct {
	origin
	Waves    []wave `json:"waves"`
	Clusters []row  `json:"clusters"`
}

type wave struct {
	Name        string `json:"name"`
	SoakSeconds int    `json:"soakSeconds,omitempty"`
	MaxParallel *int   `json:"maxParallel,omitempty"`
}

// A heading is what both the grid and a cluster's own document say of it.
type heading struct {
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Wave        string            `json:"wave,omitempty"`
	Phase       format.Phase      `json:"phase,omitempty"`
	Summary     string            `json:"summary,omitempty"`
	Next        *format.Next      `json:"next,omitempty"`
	Failures    []format.Finding  `json:"failures,omitempty"`
	Skew        []plan.Skew       `json:"skew,omitempty"`
}

type row struct {
	heading
	Kubernetes versions                           `json:"kubernetes,omitzero"`
	Components map[string]versions                `json:"components,omitempty"`
	Rolling    map[format.Subject]*format.Rolling `json:"rolling,omitempty"`
}

type versions struct {
	Desired  format.Version `json:"desired,omitzero"`
	Observed format.Version `json:"observed,omitzero"`
	Phase    format.Phase   `json:"phase,omitempty"`
}

func newFleet(m moment) fleet {
	f := fleet{origin: m.origin(), Waves: []wave{}, Clusters: []row{}}
	if i := slices.IndexFunc(m.Members, func(c *reconcile.Member) bool { return len(c.Waves) > 0 }); i >= 0 {
		for _, w := range m.Members[i].Waves {
			f.Waves = append(f.Waves, wave{w.Name, int(w.Soak.Seconds()), w.MaxParallel})
		}
	}
	for _, member := range m.Members {
		k := member.Status.Kubernetes
		r := row{newHeading(member), versions{Desired: k.Desired, Observed: k.Observed}, map[string]versions{}, rolling(member.Status)}
		for name, c := range member.Status.Components {
			r.Components[name] = versions{c.Desired, c.Observed, c.Phase}
		}
		f.Clusters = append(f.Clusters, r)
	}
	return f
}

// newHeading shows a fault in the files at once, before any reconciler has recorded it.
func newHeading(m *reconcile.Member) heading {
	s := m.Status
	h := heading{m.Name, m.Description, m.Labels, m.Wave, s.Phase, s.Summary, s.Next, s.Failures, plan.Skews(m.Cluster, s)}
	if len(m.Faults) > 0 {
		h.Wave, h.Phase, h.Summary, h.Next, h.Failures = s.Wave, format.PhaseInvalid, m.Faults[0].Message, nil, m.Faults
	}
	return h
}
