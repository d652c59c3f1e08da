package source

import (
	"context"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// Base returns what the files that [Read] gave for the same options are a change
// to. Tip is the commit that ref names, and fork the last one that both have in
// common: what has been merged since is no part of the change. If a shallow
// clone hides the fork, it is the tip.
func (s *Snapshot) Base(ctx context.Context, o Options, ref string) (fork, tip *Snapshot, err error) {
	at, err := locate(o)
	if err == nil {
		err = at.problem
	}
	if err != nil {
		return nil, nil, err
	}
	if at.repository != nil && o.Branch != "" {
		if at, err = at.upstream(); err != nil {
			return nil, nil, err
		}
	}
	if at.repository != nil {
		var id objects.ID
		if id, err = at.repository.Resolve(ref); err == nil {
			tip, err = s.history.snapshot(id, s.root)
		}
		if err == nil {
			err = tip.settleInCheckout(ctx, at, o, s.home.fetched)
		}
	} else if tip, err = s.At(ref); err != nil {
		o.Branch = ref
		tip, err = Read(ctx, o)
	} else {
		tip.home = s.home
	}
	if err != nil {
		return nil, nil, err
	}
	head := s
	if s.commit == nil {
		head = s.head()
	}
	if head == nil {
		return tip, tip, nil
	}
	fork, err = head.forkFrom(tip)
	return fork, tip, err
}
