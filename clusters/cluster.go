// Package clusters is all that talks to a Kubernetes cluster.
//
// A pass calls [Cluster.Observe] and [Cluster.Inspect], which only read. To act,
// it takes the Lease with [Cluster.Lock], journals a step with [Cluster.Record],
// and hands it to [Cluster.Do]. The order of steps is never chosen here.
package clusters

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/apply"
	"github.com/upkeep-sh/upkeep/clusters/internal/driver"
	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

var (
	// ErrChanged means that another writer got there first: observe, and decide again.
	ErrChanged = journal.ErrChanged
	// ErrLocked means that another reconciler holds the Lease and is alive.
	ErrLocked = journal.ErrLocked
)

// A Cluster is a connection to one cluster. It is safe for concurrent use.
type Cluster struct {
	context string
	client  *kube.Client
	lease   journal.Lease
	meter   observe.Meter
}

// Connect prepares a connection to a kubeconfig's context, or to the pod's own
// cluster for "in-cluster". An empty kubeconfig means the usual places. The
// holder is this reconciler's name on the Lease.
//
// Errors from Connect, Observe, Inspect, Workloads, Disputes, Lock and Record are
// ErrChanged, ErrLocked, or a [format.Finding] whose words are fit for a status file.
func Connect(kubeconfig, context, holder string) (*Cluster, error) {
	c := &Cluster{context: context, lease: journal.Lease{Holder: holder}}
	var err error
	c.client, err = kube.Connect(kubeconfig, context)
	return c, c.unreachable(err)
}

// Observe reads what holds for the whole cluster, upkeep's records included.
func (c *Cluster) Observe(ctx context.Context) (state.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	seen, err := within(ctx, func() (state.Cluster, error) {
		// The journal is read first, so that a write which finds it unchanged vouches for
		// all the rest. The other requests then share its connection and its credentials.
		recorded, inventories, err := journal.Load(ctx, c.client)
		if err != nil {
			return state.Cluster{}, err
		}
		seen, err := observe.Facts(ctx, c.client)
		seen.Journal, seen.Inventories = recorded, inventories
		return seen, err
	})
	return seen, c.unreachable(err)
}

// within is for a first request: client-go waits for an exec plugin whatever the context says.
func within[T any](ctx context.Context, ask func() (T, error)) (none T, _ error) {
	var answer T
	answered := make(chan error, 1)
	go func() {
		var err error
		answer, err = ask()
		answered <- err
	}()
	select {
	case err := <-answered:
		return answer, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Inspect looks up the objects that the components render or the inventories list.
func (c *Cluster) Inspect(ctx context.Context, components []state.Component, inventories map[string]state.Inventory) (state.Inspection, error) {
	found, err := observe.Inspect(ctx, c.client, components, inventories)
	return found, c.unreachable(err)
}

// Workloads reads the pods and budgets that a drain has to reckon with.
func (c *Cluster) Workloads(ctx context.Context) (*state.Workloads, error) {
	workloads, err := observe.Workloads(ctx, c.client)
	return workloads, c.unreachable(err)
}

// Disputes has a sentence for each field that a subject's driver would change
// and that another deployment tool declares. It writes nothing.
func (c *Cluster) Disputes(ctx context.Context, of format.Subject, run state.Run) ([]string, error) {
	disputes, err := driver.Disputes(ctx, c.client, of, run)
	return disputes, unreachable(cmp.Or(run.Context, c.context), err)
}

// Lock takes the Lease, unless it is held already, and keeps it until Unlock.
// It calls waiting if it has to wait for another holder.
func (c *Cluster) Lock(ctx context.Context, waiting func(holder string)) error {
	return c.unwritable(c.lease.Take(ctx, c.client, waiting))
}

// Unlock gives up the Lease, if it is held.
func (c *Cluster) Unlock(ctx context.Context) { c.lease.Release(ctx) }

// Record writes the journal if it has not changed since it was read, and
// returns it as stored.
func (c *Cluster) Record(ctx context.Context, j state.Journal) (state.Journal, error) {
	j, err := journal.Save(ctx, c.client, j)
	return j, c.unwritable(err)
}

// Do performs a step, and tells report what it is doing. A step that fails has
// a Failure in its result. An error means that it was cut short, by ctx or by
// another reconciler, and is still in hand. Once another has had the Lease, the
// step writes nothing more.
func (c *Cluster) Do(ctx context.Context, step state.Step, report func(string)) (state.Result, error) {
	ctx, cancel := kube.Fence(ctx, c.lease.Term(c.client))
	defer cancel()
	if step.Work != nil {
		return driver.Do(ctx, c.client, step, report)
	}
	return apply.Do(ctx, c.client, step, report)
}

// Sweep removes what a pre-pull that was cut short has left, and takes it off
// the inventory. It needs the Lease.
func (c *Cluster) Sweep(ctx context.Context, inventory state.Inventory) error {
	return apply.Sweep(ctx, c.client, inventory)
}

// Rehearse tries a step without writing anything, and returns how it would fail.
func (c *Cluster) Rehearse(ctx context.Context, step state.Step) *state.Failure {
	return apply.Rehearse(ctx, c.client, step)
}

// Unjam does only what a step changes in existing admission configurations. It
// needs no Lease, because it is for when a dead webhook refuses even that.
func (c *Cluster) Unjam(ctx context.Context, step state.Step) error {
	return apply.Unjam(ctx, c.client, step)
}

func (c *Cluster) unreachable(err error) error { return unreachable(c.context, err) }

func unreachable(context string, err error) error {
	if err == nil || errors.As(err, new(format.Finding)) {
		return err
	}
	cause, remedy := kube.Explain(err)
	return format.Finding{
		Subject: format.WholeCluster, Reason: format.Unreachable,
		Message: format.OneLine("context " + context + ": " + cause), Remedy: remedy,
	}
}

func (c *Cluster) unwritable(err error) error {
	switch {
	case errors.Is(err, ErrChanged), errors.Is(err, ErrLocked):
		return err
	case !kube.Answered(err), kube.Overloaded(err), kube.MayHaveLanded(err):
		return c.unreachable(err)
	}
	remedy := "let upkeep create that Namespace, and write Secrets and Leases in it"
	if kube.WebhookDown(err) {
		remedy = "bring that webhook back; or, if upkeep manages its configuration, change or remove that in Git"
	}
	return format.Finding{
		Subject: format.WholeCluster, Reason: format.ApplyFailed, Remedy: remedy,
		Message: format.OneLine("upkeep cannot write to " + state.Namespace + ": " + err.Error()),
	}
}
