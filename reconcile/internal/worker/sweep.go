package worker

import (
	"context"
	"errors"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/source/format"
)

// sweep removes what a pre-pull that was cut short has left, and reports whether
// it tried. It is no step, so that no pause, wait or blocker can hold it back.
func (p *pass) sweep(ctx context.Context) (tried bool) {
	for name, inventory := range p.survey.Seen.Inventories {
		key := attempt{subject: format.ComponentSubject(name), inputs: inventory.Stored.ResourceVersion}
		if inventory.Pulling == nil || p.running[key.subject] != nil || p.tried[key] || p.locked {
			continue
		}
		p.tried[key], tried = true, true
		_, err := p.lock(ctx, key.subject)
		if err == nil {
			err = p.conn.Sweep(ctx, inventory)
		}
		if p.locked = errors.Is(err, clusters.ErrLocked); err != nil && !p.locked && !errors.Is(err, clusters.ErrChanged) && ctx.Err() == nil {
			p.say(key.subject, format.Warning, format.OneLine(err.Error()))
		}
	}
	return tried
}
