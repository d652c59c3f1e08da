package survey

import (
	"slices"
	"sync"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source"
)

// rendersKept is how many renders of one version are kept. One that names its
// cluster is of use to no other, and a fleet of those must not fill the memory.
const rendersKept = 8

// SharedRenders lets clusters share their renders, and all that plan makes of them.
// It holds on to snapshots, so it is for one command. The zero value is empty.
type SharedRenders struct {
	mu      sync.Mutex
	renders map[renderKey][]rendering
	pasts   []*source.Snapshot
}

type renderKey struct{ component, path, version string }

type rendering struct {
	render.Output
	contents *planner.Contents
	snapshot *source.Snapshot
}

// get calls do unless a render of the same snapshot serves. A nil s always does.
func (s *SharedRenders) get(snapshot *source.Snapshot, req render.Request, do func() (render.Output, error)) (rendering, error) {
	if s == nil {
		output, err := do()
		return rendering{Output: output}, err
	}
	key := renderKey{req.Component, req.Path, req.Values.Version}
	s.mu.Lock()
	kept := s.renders[key]
	s.mu.Unlock()
	if i := slices.IndexFunc(kept, func(r rendering) bool { return r.snapshot == snapshot && r.Serves(req.Values) }); i >= 0 {
		return kept[i], nil
	}
	output, err := do()
	if err != nil {
		return rendering{Output: output}, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	kept = s.renders[key]
	fresh := rendering{output, nil, snapshot}
	// Clusters that last moved at different commits mostly run the same files.
	if i := slices.IndexFunc(kept, func(r rendering) bool { return r.Source == output.Source }); i >= 0 {
		fresh.contents = kept[i].contents
	} else {
		fresh.contents = planner.NewContents(output.Objects)
	}
	kept = slices.DeleteFunc(slices.Clone(kept), func(r rendering) bool { return r.snapshot == snapshot && r.Serves(req.Values) })
	if s.renders == nil {
		s.renders = map[renderKey][]rendering{}
	}
	s.renders[key] = append([]rendering{fresh}, kept[:min(len(kept), rendersKept-1)]...)
	return fresh, nil
}

// at is snapshot.At, with the same snapshot for the clusters that ask for the same commit.
func (s *SharedRenders) at(snapshot *source.Snapshot, commit string) (*source.Snapshot, error) {
	if s == nil {
		return snapshot.At(commit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.pasts, func(past *source.Snapshot) bool { return past.Commit() == commit }); i >= 0 {
		return s.pasts[i], nil
	}
	past, err := snapshot.At(commit)
	if err == nil {
		s.pasts = append([]*source.Snapshot{past}, s.pasts[:min(len(s.pasts), rendersKept-1)]...)
	}
	return past, err
}
