package reconcile

import (
	"github.com/upkeep-sh/upkeep/reconcile/internal/registry"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source"
)

func (o Options) surveyor(at func(commit string) (*source.Snapshot, error)) survey.Surveyor {
	s := survey.Surveyor{Renderer: render.New(render.Options{AllowRemoteBases: o.AllowRemoteBases, EnableHelm: o.EnableHelm, CacheDir: o.Source.StateDir}), At: at}
	if o.ImageCheck {
		s.Registries = registry.New(o.Source.StateDir)
	}
	return s
}
