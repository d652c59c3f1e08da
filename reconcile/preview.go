package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Forecast is what the loop would do in one cluster.
type Forecast struct {
	Name string
	// File is the cluster's, from the top of the repository.
	File string
	// Plan has, given a base, only the blockers that the change brings.
	Plan plan.Plan
	// Inherited are the blockers that the base has too.
	Inherited []format.Finding
	Impact    plan.Impact
}

// A Question says what [Preview] is to compare.
type Question struct {
	// Live asks the clusters instead of their status files.
	Live bool
	// Base is a branch, tag or commit. Clusters that have not changed since are left out.
	Base string
}

// Preview decides as the loop would, and writes nothing.
func Preview(ctx context.Context, o Options, q Question) ([]Forecast, error) {
	snapshot, names, err := read(ctx, o)
	if err != nil {
		return nil, err
	}
	surveyor := o.surveyor(nil)
	forecasts := make([]Forecast, len(names))
	var group errgroup.Group
	group.SetLimit(16)
	for i, name := range names {
		group.Go(func() error {
			p, err := preview(ctx, surveyor, snapshot, name, o, q.Live)
			if finding := (format.Finding{}); errors.As(err, &finding) {
				p, err = plan.Plan{Blockers: []format.Finding{finding}}, nil
			}
			forecasts[i] = Forecast{Name: name, Plan: p}
			return err
		})
	}
	return forecasts, group.Wait()
}

func preview(ctx context.Context, surveyor survey.Surveyor, snapshot *source.Snapshot, name string, o Options, live bool) (plan.Plan, error) {
	at := plan.Moment{Now: time.Now(), Allowed: o.AllowedCommands, Preview: true}
	cluster, _ := snapshot.Cluster(name)
	if len(cluster.Faults) > 0 {
		return plan.Plan{Blockers: cluster.Faults}, nil
	}
	recorded, missing := snapshot.Status(name)
	if missing != nil && !errors.Is(missing, source.ErrNoStatus) {
		return plan.Plan{}, missing
	}
	if !live {
		s, err := surveyor.Files(ctx, snapshot, cluster, plan.Recall(recorded))
		if err != nil {
			return plan.Plan{}, err
		}
		p := plan.Decide(s.Wanted, s.Seen, at)
		if missing != nil || recorded.Kubernetes.Observed.IsZero() && len(recorded.Components) == 0 {
			p.Warnings = append(p.Warnings, noStatus(name, missing))
		}
		p.Failures = recorded.Failures
		return p, nil
	}

	conn, err := clusters.Connect(o.Kubeconfig, cluster.Context, "")
	if err != nil {
		return plan.Plan{}, err
	}
	seen, err := conn.Observe(ctx)
	if err != nil {
		return plan.Plan{}, err
	}
	if wrong := plan.Identify(cluster, recorded.ID, seen); wrong != nil {
		return plan.Plan{Blockers: wrong}, nil
	}
	s, err := surveyor.Live(ctx, snapshot, cluster, seen, conn)
	if err != nil {
		return plan.Plan{}, err
	}
	return plan.Decide(s.Wanted, s.Seen, at), nil
}

func noStatus(name string, why error) format.Finding {
	finding := format.Finding{Subject: format.WholeCluster, Reason: format.NoStatus, Message: "nothing has been observed yet", Remedy: "run upkeep reconcile " + name + ", then pull"}
	if errors.Is(why, source.ErrDamagedStatus) {
		finding.Message = "status/" + name + ".yaml is damaged"
	}
	return finding
}

// Statuses returns the clusters' status files. A cluster without one has a
// NoStatus warning and no phase.
func Statuses(ctx context.Context, o Options) ([]format.Status, error) {
	snapshot, names, err := read(ctx, o)
	if err != nil {
		return nil, err
	}
	statuses := make([]format.Status, len(names))
	for i, name := range names {
		s, err := snapshot.Status(name)
		if newer := (format.Finding{}); errors.As(err, &newer) {
			s.Phase, s.Summary, s.Failures = format.PhaseInvalid, newer.Message, []format.Finding{newer}
		} else if err != nil {
			s.Warnings = []format.Finding{noStatus(name, err)}
			s.Summary = s.Warnings[0].Message
		}
		s.APIVersion = format.APIVersion
		statuses[i] = s
	}
	return statuses, nil
}

// Render returns the manifests of a cluster's component, or of them all in order.
// Faults in the files come back as findings; an error means that nothing could be done.
func Render(ctx context.Context, o Options, name, component string) ([]*unstructured.Unstructured, []format.Finding, error) {
	o.Clusters = []string{name}
	snapshot, _, err := read(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	cluster, _ := snapshot.Cluster(name)
	if len(cluster.Faults) > 0 {
		return nil, cluster.Faults, nil
	}
	if component != "" {
		var known []string
		cluster.Components = slices.DeleteFunc(cluster.Components, func(c format.Component) bool {
			known = append(known, c.Name)
			return c.Name != component
		})
		if len(cluster.Components) == 0 {
			return nil, nil, fmt.Errorf("%s: %w", name, unknown("component", component, known))
		}
		if cluster.Components[0].Observe != nil {
			return nil, nil, fmt.Errorf("%s is observed: another tool runs it, so it has no manifests", component)
		}
	}
	recorded, _ := snapshot.Status(name) // Without one, only ${upkeep.kubernetes} is missing.
	o.ImageCheck = false
	s, err := o.surveyor(nil).Files(ctx, snapshot, cluster, plan.Recall(recorded))
	if err != nil {
		return nil, nil, err
	}

	var faults []format.Finding
	for _, b := range s.Builds {
		if b.Failure != nil {
			faults = append(faults, *b.Failure)
		} else if b.Skipped {
			finding := noStatus(name, nil)
			finding.Subject, finding.Message = format.ComponentSubject(b.Name), b.Name+" depends on the cluster's Kubernetes version, which has not been observed yet"
			faults = append(faults, finding)
		}
	}
	var objects []*unstructured.Unstructured
	for _, c := range s.Wanted.Components() {
		for _, m := range c.Manifests {
			body := m.Body
			if c.Namespace != "" && m.Namespace != body.GetNamespace() && m.Namespace != "" {
				body = body.DeepCopy()
				body.SetNamespace(m.Namespace)
			}
			objects = append(objects, body)
		}
	}
	return objects, faults, nil
}

func read(ctx context.Context, o Options) (*source.Snapshot, []string, error) {
	snapshot, err := source.Read(ctx, o.Source)
	if err != nil {
		return nil, nil, err
	}
	names, err := choose(snapshot, o)
	return snapshot, names, err
}
