package reconcile

import (
	"github.com/upkeep-sh/upkeep/reconcile/internal/registry"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source"
)

func (o Options) surveyor(at func(commit string) (*source.Snapshot, error)) survey.Surveyor {
	renderer := render.New(render.Options{AllowRemoteBases: o.AllowRemoteBases, EnableHelm: o.EnableHelm, AgeKeyFile: o.AgeKeyFile, CacheDir: o.Source.StateDir})
	s := survey.Surveyor{Renderer: renderer, At: at}
	if o.ImageCheck {
		s.Registries = registry.New(o.Source.StateDir)
	}
	return s
}
