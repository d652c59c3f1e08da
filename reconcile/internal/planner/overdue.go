package planner

import (
	"cmp"
	"fmt"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// checkOverdue warns of upgrades that someone else should have made by now.
func (d *decision) checkOverdue() {
	for _, p := range d.route.Positions() {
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
