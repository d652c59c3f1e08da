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
	if step.Work = &work; task.Template == nil {
		return step, nil, nil
	}
	snapshot := survey.Snapshot
	if then, err := s.At(task.Template.Commit); err == nil {
		snapshot = then
	}
	filled, err := s.fill(ctx, snapshot, survey.Cluster.Name, *task.Template)
	work.Run, step.Files = filled.Run, snapshot.Files()
	return step, cmp.Or(filled.Failure, filled.Refusal(work.Of, allowed)), err
}

// fillTemplates fills in the way ahead. Given a connection, it also asks whether
// another tool would undo a driver's work.
func (s Surveyor) fillTemplates(ctx context.Context, survey *Survey, conn *clusters.Cluster) error {
	for _, tmpl := range survey.Wanted.Templates(survey.Seen, time.Now()) {
		filled, err := s.fill(ctx, survey.Snapshot, survey.Cluster.Name, tmpl)
		if err != nil {
			return err
		}
		if conn != nil && len(filled.Run.Objects) > 0 && !filled.Run.Job {
			filled.Disputes, err = conn.Disputes(ctx, tmpl.Subject, filled.Run)
			if finding, ok := errors.AsType[format.Finding](err); ok && filled.Run.Context != "" {
				// The other cluster's trouble holds this driver alone.
				finding.Subject, filled.Failure = tmpl.Subject, &finding
			} else if err != nil {
				return err
			}
		}
		survey.Wanted.SetFilled(tmpl, filled)
	}
	if conn != nil {
		return nil // The rest is for whoever reviews a change.
	}
	for _, tmpl := range survey.Wanted.IdleTemplates(survey.Seen, time.Now()) {
		filled, err := s.fill(ctx, survey.Snapshot, survey.Cluster.Name, tmpl)
		if err != nil {
			return err
		} else if f := filled.Failure; f != nil {
			f.Message = "its driver has nothing to do yet, but would fail " + f.Message
			survey.Wanted.SetIdleFailure(*f)
		}
	}
	return nil
}

// fill fills a template in. A fault in the files is the result's Failure.
func (s Surveyor) fill(ctx context.Context, snapshot *source.Snapshot, cluster string, tmpl planner.Template) (planner.Filled, error) {
	request := templateRequest(cluster, tmpl)
	values := request.Values
	var filled planner.Filled
	var err error
	switch {
	case tmpl.Component != nil:
		var output rendering
		output, err = s.render(ctx, snapshot, request)
		filled.Objects, filled.Contents, filled.Source = output.Objects, output.contents, output.Source
	case tmpl.Kubeadm != nil:
		run := *tmpl.Kubeadm
		run.Flags = slices.Clone(run.Flags)
		filled.Run.Kubeadm, err = &run, fillTexts(values, append(pointers(run.Flags), &run.Image, &run.Payload, &run.BinDir)...)
	case tmpl.Action.Path != "":
		filled, err = s.objects(ctx, snapshot, tmpl, request)
	default:
		filled, err = command(snapshot, tmpl.Action, values)
	}

	fault, ok := errors.AsType[*render.Error](err)
	if !ok {
		return filled, err
	}
	filled.Failure = &format.Finding{
		Subject: tmpl.Subject, Reason: format.RenderFailed, Remedy: fault.Remedy, At: fault.At,
		Message: fmt.Sprintf("on the way, at %s: %s", tmpl.Version, fault.Message),
	}
	return filled, nil
}

// templateRequest has a template's values, and the manifests that it renders, if any.
func templateRequest(cluster string, tmpl planner.Template) render.Request {
	request := render.Request{Path: tmpl.Action.Path, Values: render.Values{
		Cluster: cluster, Version: tmpl.Version.String(), Kubernetes: tmpl.Kubernetes.String(), Vars: tmpl.Vars,
		Pool: tmpl.Pool, Node: tmpl.Node, Phase: string(tmpl.Phase), Size: tmpl.Size,
	}}
	if c := tmpl.Component; c != nil {
		request.Component, request.Path, request.Values.Vars, request.Values.Namespace = c.Name, c.Path, c.Vars, c.Namespace
	}
	return request
}

func (s Surveyor) objects(ctx context.Context, snapshot *source.Snapshot, tmpl planner.Template, request render.Request) (planner.Filled, error) {
	output, err := s.render(ctx, snapshot, request)
	if err != nil {
		return planner.Filled{}, err
	}
	jobs := slices.DeleteFunc(slices.Clone(output.Objects), func(u *unstructured.Unstructured) bool { return u.GroupVersionKind().GroupKind() != state.JobKind })
	switch {
	case output.Reveal != nil: // A driver's objects are kept in the journal, and applied as they are.
		return planner.Filled{}, &render.Error{Message: tmpl.Action.Path + " has encrypted or random values, which a driver cannot", Remedy: "put its Secrets in a component"}
	case tmpl.Job && len(jobs) != 1:
		return planner.Filled{}, &render.Error{Message: fmt.Sprintf("%s has %s", tmpl.Action.Path, format.Count(len(jobs), "Job")), Remedy: "put exactly one Job there"}
	case len(output.Objects) == 0:
		return planner.Filled{}, &render.Error{Message: tmpl.Action.Path + " renders nothing", Remedy: "put the manifests that set the version there"}
	}
	filled := planner.Filled{Source: output.Source, Run: state.Run{Objects: output.Objects, Job: tmpl.Job, Context: tmpl.Action.Context}}
	return filled, fillTexts(request.Values, &filled.Run.Context)
}

func command(snapshot *source.Snapshot, a format.Action, values render.Values) (planner.Filled, error) {
	run := state.Run{Command: slices.Clone(a.Command), Dir: a.Dir, Env: map[string]string{}}
	if err := fillTexts(values, append(pointers(run.Command), &run.Dir)...); err != nil {
		return planner.Filled{}, err
	}
	for name, value := range a.Env {
		if err := fillTexts(values, &value); err != nil {
			return planner.Filled{}, err
		}
		run.Env[name] = value
	}
	// A program named by a relative path is in the repository, so it needs a checkout too.
	inRepository := strings.Contains(run.Command[0], "/") && !path.IsAbs(run.Command[0])
	if run.Dir == "" && !inRepository {
		return planner.Filled{Run: run}, nil
	}
	watched := path.Join(snapshot.Root(), cmp.Or(run.Dir, run.Command[0]))
	run.Dir = path.Join(snapshot.Root(), run.Dir)
	source, err := digest(snapshot, watched)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		err = &render.Error{Message: watched + " is not in the repository", Remedy: "add it, or correct command and dir"}
	}
	return planner.Filled{Run: run, Source: source}, err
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

func fillTexts(values render.Values, texts ...*string) (err error) {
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
