package survey

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Equip fills in what a task is to run, from the commit that its rollout began
// with or was last amended by. A refusal says why it cannot or may not run.
func (s Surveyor) Equip(ctx context.Context, survey *Survey, task planner.Task, allowed []string) (_ state.Step, refusal *format.Finding, _ error) {
	step, work := task.Step.Step, *task.Work
	if step.Work = &work; task.Errand == nil {
		return step, nil, nil
	}
	snapshot := survey.Snapshot
	if then, err := s.At(task.Errand.Commit); err == nil {
		snapshot = then
	}
	trial, err := s.try(ctx, snapshot, survey.Cluster.Name, *task.Errand)
	work.Run, step.Files = trial.Run, snapshot.Files()
	return step, cmp.Or(trial.Failure, trial.Refusal(work.Of, allowed)), err
}

// tryErrands fills in the way ahead. Given a connection, it also asks whether
// another tool would undo a driver's work.
func (s Surveyor) tryErrands(ctx context.Context, survey *Survey, conn *clusters.Cluster) error {
	for _, e := range survey.Wanted.Errands(survey.Seen, time.Now()) {
		trial, err := s.try(ctx, survey.Snapshot, survey.Cluster.Name, e)
		if err != nil {
			return err
		}
		if conn != nil && len(trial.Run.Objects) > 0 && !trial.Run.Job {
			trial.Disputes, err = conn.Disputes(ctx, e.Subject, trial.Run)
			if finding, ok := errors.AsType[format.Finding](err); ok && trial.Run.Context != "" {
				// The other cluster's trouble holds this driver alone.
				finding.Subject, trial.Failure = e.Subject, &finding
			} else if err != nil {
				return err
			}
		}
		survey.Wanted.Tried(e, trial)
	}
	return nil
}

// try fills an errand in. A fault in the files is the trial's Failure.
func (s Surveyor) try(ctx context.Context, snapshot *source.Snapshot, cluster string, e planner.Errand) (planner.Trial, error) {
	request := errandRequest(cluster, e)
	values := request.Values
	var trial planner.Trial
	var err error
	switch {
	case e.Component != nil:
		var output rendering
		output, err = s.render(ctx, snapshot, request)
		trial.Objects, trial.Contents, trial.Source = output.Objects, output.contents, output.Source
	case e.Kubeadm != nil:
		run := *e.Kubeadm
		run.Flags = slices.Clone(run.Flags)
		trial.Run.Kubeadm, err = &run, fill(values, append(pointers(run.Flags), &run.Image, &run.Payload, &run.BinDir)...)
	case e.Action.Path != "":
		trial, err = s.objects(ctx, snapshot, e, request)
	default:
		trial, err = command(snapshot, e.Action, values)
	}

	fault, ok := errors.AsType[*render.Error](err)
	if !ok {
		return trial, err
	}
	trial.Failure = &format.Finding{
		Subject: e.Subject, Reason: format.RenderFailed, Remedy: fault.Remedy, At: fault.At,
		Message: fmt.Sprintf("on the way, at %s: %s", e.Version, fault.Message),
	}
	return trial, nil
}

// errandRequest has an errand's values, and the manifests that it renders, if any.
func errandRequest(cluster string, e planner.Errand) render.Request {
	request := render.Request{Path: e.Action.Path, Values: render.Values{
		Cluster: cluster, Version: e.Version.String(), Kubernetes: e.Kubernetes.String(), Vars: e.Vars,
		Pool: e.Pool, Node: e.Node, Phase: string(e.Phase), Size: e.Size,
	}}
	if c := e.Component; c != nil {
		request.Component, request.Path, request.Values.Vars, request.Values.Namespace = c.Name, c.Path, c.Vars, c.Namespace
	}
	return request
}

func (s Surveyor) objects(ctx context.Context, snapshot *source.Snapshot, e planner.Errand, request render.Request) (planner.Trial, error) {
	output, err := s.render(ctx, snapshot, request)
	if err != nil {
		return planner.Trial{}, err
	}
	jobs := slices.DeleteFunc(slices.Clone(output.Objects), func(u *unstructured.Unstructured) bool { return u.GroupVersionKind().GroupKind() != state.JobKind })
	switch {
	case output.Reveal != nil: // A driver's objects are kept in the journal, and applied as they are.
		return planner.Trial{}, &render.Error{Message: e.Action.Path + " has encrypted or random values, which a driver cannot", Remedy: "put its Secrets in a component"}
	case e.Job && len(jobs) != 1:
		return planner.Trial{}, &render.Error{Message: fmt.Sprintf("%s has %s", e.Action.Path, format.Count(len(jobs), "Job")), Remedy: "put exactly one Job there"}
	case len(output.Objects) == 0:
		return planner.Trial{}, &render.Error{Message: e.Action.Path + " renders nothing", Remedy: "put the manifests that set the version there"}
	}
	trial := planner.Trial{Source: output.Source, Run: state.Run{Objects: output.Objects, Job: e.Job, Context: e.Action.Context}}
	return trial, fill(request.Values, &trial.Run.Context)
}

func command(snapshot *source.Snapshot, a format.Action, values render.Values) (planner.Trial, error) {
	run := state.Run{Command: slices.Clone(a.Command), Dir: a.Dir, Env: map[string]string{}}
	if err := fill(values, append(pointers(run.Command), &run.Dir)...); err != nil {
		return planner.Trial{}, err
	}
	for name, value := range a.Env {
		if err := fill(values, &value); err != nil {
			return planner.Trial{}, err
		}
		run.Env[name] = value
	}
	// A program named by a relative path is in the repository, so it needs a checkout too.
	inRepository := strings.Contains(run.Command[0], "/") && !path.IsAbs(run.Command[0])
	if run.Dir == "" && !inRepository {
		return planner.Trial{Run: run}, nil
	}
	watched := path.Join(snapshot.Root(), cmp.Or(run.Dir, run.Command[0]))
	run.Dir = path.Join(snapshot.Root(), run.Dir)
	source, err := digest(snapshot, watched)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		err = &render.Error{Message: watched + " is not in the repository", Remedy: "add it, or correct command and dir"}
	}
	return planner.Trial{Run: run, Source: source}, err
}

// digest covers the files at a path, so that a fix to them lifts a failure.
func digest(snapshot *source.Snapshot, root string) (string, error) {
	hash := sha256.New()
	blobs, committed := snapshot.Files().(interface{ BlobID(string) (string, error) })
	err := fs.WalkDir(snapshot.Files(), root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !committed, name == path.Join(snapshot.Root(), "status"):
			return fs.SkipDir // Only the loop compares digests, and upkeep's own commits must not change one.
		case entry.Type().IsRegular():
			id, err := blobs.BlobID(name)
			fmt.Fprintln(hash, name, id)
			return err
		}
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

func fill(values render.Values, texts ...*string) (err error) {
	for _, text := range texts {
		if *text, err = render.Fill(*text, values); err != nil {
			return err
		}
	}
	return nil
}

func pointers(texts []string) []*string {
	all := make([]*string, len(texts))
	for i := range texts {
		all[i] = &texts[i]
	}
	return all
}
