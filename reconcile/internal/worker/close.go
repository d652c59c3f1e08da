package worker

import (
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"time"
)

// grace is how long a stopping pass may take to leave things tidy.
const grace = 8 * time.Second

// close stops what still runs, leaving it in hand for a successor, and frees the Lease.
func (p *pass) close(ctx context.Context) {
	if p.survey == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if len(p.running)+len(p.ended) > 0 {
		unfinished := maps.Clone(p.running)
		p.stopAll()
		p.running = unfinished
		// Should this fail, the successor finds the steps in hand and ends them.
		_ = p.write(ctx, p.draft(0))
		p.decide(ctx, p.survey.Seen.Journal)
	}
	p.conn.Unlock(ctx)
}

func (p *pass) stopAll() {
	p.interrupt(func(*activity) bool { return true })
	for len(p.running) > 0 {
		p.collect(<-p.results)
	}
}

// contain keeps a bug that one cluster runs into from stopping the others.
// What was in hand stays so, as after a kill.
func (p *pass) contain(ctx context.Context, err *error) {
	if cause := recover(); cause != nil {
		*err, p.superseded = fmt.Errorf("this is a bug in upkeep; please report it: %v\n%s", cause, debug.Stack()), false
		if p.stopAll(); p.conn != nil {
			p.conn.Unlock(ctx)
		}
	}
}
