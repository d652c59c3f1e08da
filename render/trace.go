package render

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
)

// Trace finds what a render would read, without building anything. Two requests
// with the same output have the same result, be that a fault. The output has no
// objects, and of the Inputs only the folder.
func (r *Renderer) Trace(ctx context.Context, tree fs.FS, req Request) (Output, error) {
	values, search := fill.Values(req.Values), inputs.NewTree(tree)
	dir, err := locate(search, req, recording(values, search.Facts))
	facts := search.Facts
	if err == nil {
		facts, err = r.factsOf(ctx, tree, dir, values)
	}
	if err == nil {
		err = straySettings(search, req, dir, facts)
	}
	out := Output{Source: facts.Source(), Inputs: []string{dir}, UsesKubernetes: usesKubernetes(search.Facts, facts)}
	if f, ok := errors.AsType[*fault.Fault](err); ok {
		out.Source, err = out.Source+" "+f.Message, nil
	}
	return out, err
}

func usesKubernetes(all ...inputs.Facts) bool {
	return slices.ContainsFunc(all, func(f inputs.Facts) bool { return slices.Contains(f.Names(inputs.Value), "kubernetes") })
}

// factsOf stages dir, unless one of its traces still holds.
func (r *Renderer) factsOf(ctx context.Context, tree fs.FS, dir string, values fill.Values) (inputs.Facts, error) {
	seen := inputs.NewTree(tree)
	traces, _ := r.traces.Get(r.tracesKey(dir))
	for _, t := range traces {
		if facts, ok := t.replay(seen, values); ok {
			return facts, nil
		}
	}
	t := inputs.NewTree(tree)
	_, err := r.stage(ctx, t, dir, values, nil)
	if err == nil && len(t.Facts.Names(inputs.Remote)) == 0 {
		r.keepTrace(dir, t.Facts)
	}
	return t.Facts, err
}
