package survey

import (
	"context"
	"io/fs"
	"path"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/render"
)

// pins has the manifests searched, and reads the files that lines are wanted from.
// A file that cannot be read costs a finding only its place.
func (s Surveyor) pins(ctx context.Context, survey *Survey, _ *clusters.Cluster) error {
	survey.Wanted.Search(survey.Seen, time.Now(), func(key planner.TemplateKey) map[string]string {
		output, texts := s.behind(ctx, survey, key), map[string]string{}
		names := output.Inputs
		if len(output.Vars) > 0 {
			names = append([]string{survey.Cluster.File, path.Join(survey.Snapshot.Root(), "upkeep.yaml")}, names...)
		}
		for _, name := range names {
			if text, err := fs.ReadFile(survey.Snapshot.Files(), name); err == nil {
				texts[name] = string(text)
			}
		}
		return texts
	})
	return ctx.Err()
}

// behind returns a component's render, or a template's from the renderer's cache.
func (s Surveyor) behind(ctx context.Context, survey *Survey, key planner.TemplateKey) render.Output {
	if key == (planner.TemplateKey{Subject: key.Subject}) {
		return survey.rendered[key.Subject.Short()]
	}
	for _, tmpl := range survey.Wanted.Templates(survey.Seen, time.Now()) {
		if tmpl.TemplateKey != key {
			continue
		}
		request := templateRequest(survey.Cluster.Name, tmpl)
		request.Root = survey.Snapshot.Root()
		output, _ := s.Renderer.Render(ctx, survey.Snapshot.Files(), request)
		return output
	}
	return render.Output{}
}
