package source

import (
	"cmp"
	"context"
)

// Base returns what the files that [Read] gave for the same options are a change
// to. Tip is the commit that ref names, and fork the last one that both have in
// common: what has been merged since is no part of the change. If a shallow
// clone hides the fork, it is the tip.
func (s *Snapshot) Base(ctx context.Context, o Options, ref string) (fork, tip *Snapshot, err error) {
	if tip, err = s.resolve(ctx, o, ref); err != nil {
		return nil, nil, err
	}
	head := s.committed()
	if head == nil {
		return tip, tip, nil
	}
	fork, err = head.forkFrom(tip)
	return fork, tip, err
}

// resolve takes any revision in a local repository, and a full hash or a branch on a server.
func (s *Snapshot) resolve(ctx context.Context, o Options, ref string) (*Snapshot, error) {
	at, err := locate(o)
	if err = cmp.Or(err, at.problem); err == nil && o.Branch != "" {
		at, err = at.upstream()
	}
	if err != nil {
		return nil, err
	}
	if at.repository == nil {
		if known, err := s.At(ref); err == nil {
			known.home = s.home
			return known, nil
		}
		o.Branch = ref
		return Read(ctx, o)
	}
	id, err := at.repository.Resolve(ref)
	if err != nil {
		return nil, err
	}
	tip, err := s.history.snapshot(id, s.root)
	if err != nil {
		return nil, err
	}
	return tip, tip.settleInCheckout(ctx, at, o, s.home.fetched)
}
