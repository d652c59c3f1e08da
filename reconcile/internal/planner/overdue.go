package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Position is where the control plane or a pool is, and where it could be.
type Position struct {
	Pool format.Pool
	// Nodes leaves out those that are skipped.
	Nodes []state.Node
	// Versions are a pool's kubelets, oldest first, or the control plane's own.
	Versions []format.Version
	// Due is the version that it lags behind, if it lags.
	Due format.Version
}

// Awaited reports whether it is for someone else to end its lag.
func (p Position) Awaited() bool {
	return !p.Due.IsZero() && p.Pool.Driver == format.External && !p.Pool.Held()
}

// Positions returns the control plane's position and then each pool's, or none
// if the control plane's version is unknown.
func Positions(cluster format.Cluster, seen state.Cluster, now time.Time) []Position {
	return newJourney(cluster, seen, now).positions()
}

func (j *journey) positions() []Position {
	if len(j.servers()) == 0 {
		return nil
	}
	short := func(v format.Version) bool { return !j.target.IsZero() && !v.Reaches(j.target, false) }
	masters := Position{Pool: j.cluster.ControlPlane, Nodes: j.movable(j.cluster.ControlPlane), Versions: j.servers()[:1]}
	if short(masters.Versions[0]) {
		masters.Due = j.target
	}
	all := []Position{masters}
	for _, pool := range j.cluster.Pools {
		p := Position{Pool: pool, Nodes: j.movable(pool)}
		// A pool lags only once the control plane has made room for it.
		here := j.here()
		if p.Versions = kubelets(p.Nodes); slices.ContainsFunc(p.Versions, func(v format.Version) bool {
			// Providers' nodes trail by a patch as a rule, and nobody has asked anything of these.
			unasked := j.target.IsZero() && pool.Name == format.Unassigned && v.Minor() == here.Minor()
			return !v.Reaches(here, false) && (j.target.IsZero() || short(v)) && !unasked
		}) {
			p.Due = here
		}
		all = append(all, p)
	}
	return all
}

// checkOverdue warns of upgrades that someone else should have made by now.
func (d *decision) checkOverdue() {
	for _, p := range d.journey.positions() {
		subject := p.Pool.Subject()
		since := d.seen.Journal.Sighted[subject].Since
		if !d.seen.Live && subject != format.ControlPlane {
			since = cmp.Or(since, d.seen.Since) // It has lagged since the last hop, at least.
		}
		if !p.Awaited() || since.IsZero() || d.Now.Before(since.Add(p.Pool.OverdueAfter)) {
			continue
		}
		f := format.Finding{Subject: subject, Reason: format.ExternalOverdue, Remedy: "upgrade it where it is managed, give it a driver, or raise its overdueAfter"}
		date := since.UTC().Format(time.DateOnly)
		f.Message = fmt.Sprintf("pool %s has been behind the control plane since %s: it runs %s, and could run %s", p.Pool.Name, date, p.Versions[0], p.Due)
		if subject == format.ControlPlane {
			f.Message = fmt.Sprintf("the control plane has been behind since %s: it runs %s, and Git asks for %s", date, p.Versions[0], p.Due)
		} else if p.Pool.Name == format.Unassigned {
			f.Remedy = "upgrade those nodes where they are managed, or put them in a pool with a driver or a longer overdueAfter"
		}
		d.warn(f)
	}
}
