// Package reconcile moves clusters toward what is committed in Git.
//
// Start at [Once]; [Run] repeats it on a schedule. Each cluster has a worker
// (internal/worker) that looks, has internal/planner decide, acts and journals,
// while internal/relay commits what the workers report. [Preview] takes the same
// decision without acting.
//
// A pass may stop anywhere: every step is safe to repeat. A cluster that
// already matches Git receives no writes, and causes no commit.
package reconcile

import (
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/registry"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Options are what all entry points take.
type Options struct {
	Source source.Options
	// Clusters and Selector narrow the fleet; both may be empty.
	Clusters []string
	Selector string
	// Kubeconfig is a file; empty means $KUBECONFIG, then ~/.kube/config.
	Kubeconfig       string
	AllowRemoteBases bool
	EnableHelm       bool
	// AgeKeyFile decrypts SOPS files; empty means $SOPS_AGE_KEY_FILE, or $SOPS_AGE_KEY.
	AgeKeyFile string
	// ImageCheck has registries asked whether images exist.
	ImageCheck bool
	// AllowedCommands are the words that a driver's command may begin with.
	AllowedCommands []string
	// MaxStaleness is how long Git may be away before nothing new starts.
	MaxStaleness time.Duration
	// Progress, if set, hears of the work. It is called from several goroutines.
	Progress func(format.Progress)
	// Watching, if set, is called by Run once it has a commit to work from, with a Watch of the loop's own tip.
	Watching func(*Watch)
	// Wake, if set, has Run fetch ahead of its schedule.
	Wake <-chan struct{}
}

func (o Options) tell(news format.Progress) {
	if o.Progress != nil {
		o.Progress(news)
	}
}

func (o Options) surveyor(at func(commit string) (*source.Snapshot, error)) survey.Surveyor {
	renderer := render.New(render.Options{AllowRemoteBases: o.AllowRemoteBases, EnableHelm: o.EnableHelm, AgeKeyFile: o.AgeKeyFile, CacheDir: o.Source.StateDir})
	s := survey.Surveyor{Renderer: renderer, At: at}
	if o.ImageCheck {
		s.Registries = registry.New(o.Source.StateDir)
	}
	return s
}
