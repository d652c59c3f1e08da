package reconcile

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/user"
	"slices"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/ledger"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An Intervention is a pause, a resume or a retry.
type Intervention struct {
	Command format.Command
	// Context, if set, is the kubeconfig context of the one cluster. Git is then not read.
	Context string
	Why     string
	// Subjects narrow a retry.
	Subjects []format.Subject
}

// An Answer is what came of an [Intervention] in one cluster.
type Answer struct {
	Cluster string
	// Events is empty if there was nothing to do.
	Events []format.Event
	// Pause is the one that stands afterwards, and Lifted the one that a resume has ended.
	Pause, Lifted *format.Pause
	// PausedAt is the file and line of Git that pause the cluster, if any are known to.
	PausedAt string
	// InHand describes the work that has begun, and that no pause stops.
	InHand []string
	// Doubt says how the cluster was found, if not by a valid file.
	Doubt string
	Err   error
}

// Intervene writes to the clusters' journals, without the Lease. It calls each,
// never twice at once, as the answers come, and returns them by name. An error
// means that no cluster was tried.
func Intervene(ctx context.Context, o Options, in Intervention, each func(Answer)) ([]Answer, error) {
	targets, err := findTargets(ctx, o, in)
	if err != nil {
		return nil, err
	}
	answers := make([]Answer, len(targets))
	var group sync.WaitGroup
	var telling sync.Mutex
	for i, t := range targets {
		group.Go(func() {
			a := Answer{Cluster: cmp.Or(t.Name, t.Context), PausedAt: t.PausedAt, Doubt: t.doubt, Err: t.err}
			if a.Err == nil {
				a.Err = in.deliver(ctx, o.Kubeconfig, t, &a)
			}
			if a.Err != nil {
				a = Answer{Cluster: a.Cluster, Doubt: a.Doubt, Err: a.Err}
			}
			answers[i] = a
			telling.Lock()
			defer telling.Unlock()
			each(a)
		})
	}
	group.Wait()
	return answers, nil
}

func (in Intervention) deliver(ctx context.Context, kubeconfig string, t target, a *Answer) error {
	// Long enough for a webhook's usual timeout, so that its name is in the error.
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	conn, err := clusters.Connect(kubeconfig, t.Context, "")
	if err != nil {
		return err
	}
	id, err := conn.ID(ctx)
	if err != nil {
		return err
	}
	by, why := format.OneLine(cmp.Or(conn.User(ctx), localUser())), format.OneLine(in.Why)
	return conn.Amend(ctx, func(j state.Journal) (*state.Journal, error) {
		if t.Name == "" {
			a.Cluster = cmp.Or(j.Cluster, t.Context)
		} else if wrong := planner.Identify(t.Cluster, t.id, state.Cluster{ID: id, Journal: j}); wrong != nil {
			if len(t.Faults) > 0 || t.File == "" {
				wrong[0].Remedy = "name the right context with --context"
			}
			return nil, wrong[0]
		}
		draft := ledger.OpenForCommand(j, time.Now())
		switch in.Command {
		case format.PauseCommand:
			draft.Suspend(by, why)
		case format.ResumeCommand:
			draft.Resume(by, why)
			a.Lifted = j.Pause
		case format.RetryCommand:
			draft.Retry(in.Subjects, by, why)
		}
		if a.Events, a.Pause, a.InHand = draft.News, draft.Pause, inHand(draft.Journal); !draft.Changed {
			return nil, nil
		}
		return &draft.Journal, nil
	})
}

// localUser stands in where a cluster cannot say who is asking.
func localUser() string {
	name := "someone"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host + " (unverified)"
}

func inHand(j state.Journal) (work []string) {
	for _, subject := range slices.Sorted(maps.Keys(j.Rollouts)) {
		r := j.Rollouts[subject]
		move := format.Move(subject, r.From, r.To)
		switch _, busy := j.InHand[subject]; {
		case r.Failed:
		case len(r.Nodes) > 0:
			work = append(work, move+" on "+format.List(slices.Sorted(maps.Keys(r.Nodes))))
		case busy:
			work = append(work, move)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(j.InHand)) {
		if hand := j.InHand[subject]; hand.Action != state.Upgrade && hand.Action != state.Await {
			work = append(work, format.Move(subject, hand.From, hand.To))
		}
	}
	return work
}
