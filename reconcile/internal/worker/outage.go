package worker

import (
	"errors"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/source/format"
)

// errMidHop means that the control plane was away in its hop for the whole pass.
var errMidHop = errors.New("the control plane is being upgraded")

// ridesOut reports whether an error is only that of a control plane in mid-hop,
// which goes away and answers oddly on its return, for as long as its driver may take.
func (p *pass) ridesOut(err error) (rides bool) {
	finding, ok := errors.AsType[format.Finding](err)
	if !ok || finding.Reason != format.Unreachable && finding.Reason != format.ApplyFailed {
		return false
	}
	if p.lostAt.IsZero() {
		p.lostAt = time.Now()
		defer func() {
			if rides {
				p.say(format.ControlPlane, format.Notice, "the control plane is away in its upgrade; waiting for it")
			}
		}()
	}
	masters := p.cluster.ControlPlane
	if p.survey != nil {
		r, open := p.survey.Seen.Journal.Rollouts[format.ControlPlane]
		return open && !r.Failed && time.Since(p.lostAt) < r.Pool.Timeout
	}
	// Without the journal, Git's word has to do. The timeout may be for each of several nodes.
	const mostTurns = 6
	recorded, _ := p.Git.Tip().Status(p.name)
	return time.Since(p.lostAt) < masters.Timeout && slices.ContainsFunc(recorded.History, func(o format.Outcome) bool {
		return o.Subject == format.ControlPlane && o.Result == format.Started && time.Since(o.Started) < mostTurns*masters.Timeout
	})
}

// lasting keeps a short outage out of Git.
func (w *Worker) lasting(facts status.Facts) bool {
	if len(facts.Trouble) == 0 || facts.Trouble[0].Reason != format.Unreachable {
		w.awaySince = time.Time{}
		return true
	}
	if w.awaySince.IsZero() {
		w.awaySince = facts.Now
	}
	return facts.Now.Sub(w.awaySince) >= w.Patience
}
