package render

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
	"github.com/upkeep-sh/upkeep/render/internal/stage"
)

// A result is stored under its folder and all the facts that staging was given,
// so a hit is always right. Staging reads and parses every file, though, so the
// folder's recent traces are kept too: if one still holds, it leads to the key
// without staging.

const (
	diskLimit       = 256 << 20
	resultLimit     = 16 << 20 // in memory, measured as JSON
	traceLimit      = 4 << 20
	tracesPerFolder = 8
)

// A result is what Kustomize made of a job. A failure is worth keeping too.
type result struct {
	Objects []map[string]any
	Fault   *fault.Fault
	// Concealed means that the objects have stand-ins.
	Concealed bool
}

// A trace is the sorted facts of one render, with the values left blank so
// that it serves every cluster.
type trace []inputs.Fact

// pending is a result that is there once done is closed.
type pending struct {
	done   chan struct{}
	result result
}

func resultKey(dir string, facts inputs.Facts) string { return "result " + facts.Digest() + " " + dir }

// tracesKey keeps a trace that needed Helm from serving a Renderer without it.
func (r *Renderer) tracesKey(dir string) string {
	return fmt.Sprintf("traces %t %s", r.charts != nil, dir)
}

// resultOf returns the result for dir, and the facts known even if it fails.
func (r *Renderer) resultOf(ctx context.Context, tree fs.FS, dir string, values fill.Values) (result, inputs.Facts, error) {
	seen := inputs.NewTree(tree)
	p, facts := r.recall(seen, dir, values)
	if p == nil {
		var err error
		if p, facts, err = r.start(ctx, tree, seen, dir, values); err != nil {
			return result{}, facts, err
		}
	}
	select {
	case <-p.done:
		return p.result, facts, nil
	case <-ctx.Done():
		return result{}, facts, ctx.Err()
	}
}

// recall finds a result by way of the folder's traces, or returns nil.
func (r *Renderer) recall(tree *inputs.Tree, dir string, values fill.Values) (*pending, inputs.Facts) {
	traces, _ := r.traces.Get(r.tracesKey(dir))
	for _, t := range traces {
		if facts, ok := t.replay(tree, values); ok {
			if p := r.find(resultKey(dir, facts)); p != nil {
				return p, facts
			}
		}
	}
	return nil, nil
}

// replay reports whether the tree still gives t's answers, and fills in the values.
func (t trace) replay(tree *inputs.Tree, values fill.Values) (inputs.Facts, bool) {
	facts := make(inputs.Facts, len(t))
	lookup := recording(values, facts)
	for _, fact := range t {
		if fact.Kind == inputs.Value {
			if _, err := lookup(fact.Name); err != nil {
				return nil, false
			}
			continue
		}
		if answer, err := tree.Ask(fact.Question); err != nil || answer != fact.Answer {
			return nil, false
		}
		facts[fact.Question] = fact.Answer
	}
	return facts, true
}

// find returns the result under key, finished or underway, or nil.
func (r *Renderer) find(key string) *pending {
	r.mu.Lock()
	p := r.building[key]
	r.mu.Unlock()
	if p != nil {
		return p
	}
	stored, ok := r.results.Get(key)
	if !ok {
		return nil
	}
	p = &pending{done: make(chan struct{}), result: stored}
	close(p.done)
	return p
}

// start stages dir and has it built, unless that is done or underway.
func (r *Renderer) start(ctx context.Context, tree fs.FS, seen *inputs.Tree, dir string, values fill.Values) (*pending, inputs.Facts, error) {
	select {
	case r.staging <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	handedOver := false
	defer func() {
		if !handedOver {
			<-r.staging
		}
	}()
	if p, facts := r.recall(seen, dir, values); p != nil { // another may have staged it during the wait
		return p, facts, nil
	}

	t := inputs.NewTree(tree)
	job, err := r.stage(ctx, t, dir, values, nil)
	if err != nil {
		return nil, t.Facts, err
	}
	// No trace can vouch for a URL, and what it served may be too private for the disk.
	local := len(t.Facts.Names(inputs.Remote)) == 0
	key := resultKey(dir, t.Facts)

	r.mu.Lock()
	p, underway := r.building[key]
	if !underway {
		p = &pending{done: make(chan struct{})}
		r.building[key] = p
	}
	r.mu.Unlock()
	if !underway {
		handedOver = true
		go r.finish(p, key, job, local) // outlives ctx: others may be waiting, and Kustomize cannot be stopped
	}
	if local {
		r.keepTrace(dir, t.Facts)
	}
	return p, t.Facts, nil
}

func (r *Renderer) finish(p *pending, key string, job stage.Job, persist bool) {
	defer func() { <-r.staging }()
	var stored bool
	if p.result, stored = r.results.Get(key); !stored {
		p.result.Objects, p.result.Fault = r.builder.Build(job.Job)
		if p.result.Concealed = job.Encrypted || job.Random; job.Encrypted && p.result.Fault == nil {
			p.result.Fault = misplaced(p.result.Objects)
		}
		p.result.Fault = cmp.Or(p.result.Fault, misannotated(p.result.Objects, job.Clues))
		r.results.Put(key, p.result, persist)
	}
	r.mu.Lock()
	delete(r.building, key)
	r.mu.Unlock()
	close(p.done)
}

// keepTrace may lose a trace to a concurrent writer, which costs one more staging.
func (r *Renderer) keepTrace(dir string, facts inputs.Facts) {
	t := trace(facts.Sorted())
	for i := range t {
		if t[i].Kind == inputs.Value {
			t[i].Answer = ""
		}
	}
	traces, _ := r.traces.Get(r.tracesKey(dir))
	if !slices.ContainsFunc(traces, func(other trace) bool { return slices.Equal(t, other) }) {
		r.traces.Put(r.tracesKey(dir), append([]trace{t}, traces[:min(len(traces), tracesPerFolder-1)]...), true)
	}
}
