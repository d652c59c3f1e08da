// Package prepull gets a workload's new images onto its nodes before its pods need them.
//
// Each node is given a pod whose command does not exist: the kubelet pulls the
// image, and then fails to start it. [Workloads] says what to pull, [Mark] what to
// record first, [Puller.Pull] does it, and [Sweep] removes whatever was made.
package prepull

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// mostRounds is how often the nodes are listed for newcomers, of which an autoscaler may never run out.
const mostRounds = 3

// atATime is how many of n nodes pull at once: it spares the registry, and keeps the turns few.
func atATime(n int) int { return max(10, n/10) }

// A Failure is a pull that did not succeed. Its Remedy names no node, so that it is the same on every try.
type Failure struct{ Cause, Remedy string }

func (f Failure) Error() string { return f.Cause }

// A Puller does the pulls of one step.
type Puller struct {
	Client *kube.Client
	// ID is that of the [Mark].
	ID string
	// Changing are the manifests of existing objects that the step will change afterwards.
	Changing []state.Manifest
	// Timeout is what each node is given.
	Timeout time.Duration
	Report  func(string)

	mu sync.Mutex
	// has lists the images that each node has pulled.
	has map[string][]string
	// missed says why a node was passed over.
	missed map[placement]string
}

// A placement is a workload on a node.
type placement struct {
	workload state.Ref
	node     string
}

// A workloadPull gets one workload's images onto its nodes.
type workloadPull struct {
	*Puller
	Workload
	size corev1.ResourceList
	// done of total nodes have the images. The Puller's mutex guards these, and troubles.
	done, total int
	// troubles has the kubelet's reason for each node whose pull has failed so far.
	troubles map[string]string
	// livePods counts the pods that exist.
	livePods atomic.Int32
	failed   atomic.Bool
}

// Pull returns when each node that can take the workload has its new images.
func (p *Puller) Pull(ctx context.Context, w Workload) error {
	if p.has == nil {
		p.has, p.missed = map[string][]string{}, map[placement]string{}
	}
	t := &workloadPull{Puller: p, troubles: map[string]string{}}
	if err := kube.Persist(ctx, time.Now().Add(p.Timeout), func(ctx context.Context) error {
		ranges, err := p.Client.Typed.Core.LimitRanges(w.Namespace).List(ctx, metav1.ListOptions{})
		if err == nil {
			t.size = smallest(ranges.Items)
			t.Workload, err = p.admitted(ctx, w)
		}
		return err
	}); err != nil {
		return unprepared(err)
	}
	for range mostRounds {
		var nodes []state.Node
		if err := kube.Persist(ctx, time.Now().Add(p.Timeout), func(ctx context.Context) (err error) {
			nodes, err = observe.Nodes(ctx, p.Client)
			return err
		}); err != nil {
			return err
		}
		if nodes = t.lacking(nodes); len(nodes) == 0 {
			break
		}
		if err := t.pullOnAll(ctx, nodes); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func unprepared(err error) error {
	if kube.Answered(err) && !kube.Passing(err) {
		return Failure{"the pre-pull cannot begin: " + err.Error(), "correct what the message names, or set prePull: false"}
	}
	return err
}

// lacking picks the nodes that have yet to pull, and notes those that cannot.
func (t *workloadPull) lacking(nodes []state.Node) (lacking []state.Node) {
	t.done = 0
	for _, n := range nodes {
		switch meant, obstacle := t.suits(n); {
		case !meant:
		case !slices.ContainsFunc(t.fresh, func(c corev1.Container) bool { return !slices.Contains(t.has[n.Name], c.Image) }):
			t.done++
		case obstacle != "":
			t.missed[placement{t.Ref, n.Name}] = obstacle
		default:
			lacking = append(lacking, n)
		}
	}
	t.total = t.done + len(lacking)
	return lacking
}

// pullOnAll starts on no further node once one has failed. Those under way finish,
// so that the same trouble is told of the same node on every try.
func (t *workloadPull) pullOnAll(ctx context.Context, nodes []state.Node) error {
	var group errgroup.Group
	errs := make([]error, len(nodes))
	group.SetLimit(atATime(t.total))
	t.reportProgress()
	for i, n := range nodes {
		group.Go(func() error {
			if err := ctx.Err(); err != nil || t.failed.Load() {
				return err
			}
			if obstacle, err := t.pullOn(ctx, n); err == nil {
				t.note(n.Name, obstacle)
			} else if !errors.Is(err, errOtherFailed) {
				errs[i] = err
				t.failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 && ctx.Err() == nil {
		return errs[i]
	}
	return ctx.Err()
}

// note records that a node has the images, unless there was an obstacle.
func (t *workloadPull) note(node, obstacle string) {
	defer t.reportProgress()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.troubles, node)
	if obstacle != "" {
		t.missed[placement{t.Ref, node}] = obstacle
		t.total--
		return
	}
	delete(t.missed, placement{t.Ref, node})
	t.has[node] = append(t.has[node], t.images()...)
	t.done++
}

func (t *workloadPull) noteTrouble(node, reason string) {
	defer t.reportProgress()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.troubles[node] = reason
}

func (t *workloadPull) reportProgress() {
	t.mu.Lock()
	defer t.mu.Unlock()
	var trouble string
	if nodes := slices.Sorted(maps.Keys(t.troubles)); len(nodes) > 0 {
		trouble = fmt.Sprintf("; %s has %s", nodes[0], t.troubles[nodes[0]])
	}
	t.Report(fmt.Sprintf("pulling %s: on %d of %s%s", format.List(t.images()), t.done, format.Count(t.total, "node"), trouble))
}

func (w Workload) images() (all []string) {
	for _, c := range w.fresh {
		all = append(all, c.Image)
	}
	return all
}

// Pulled sums up the pulls so far.
func (p *Puller) Pulled(now time.Time) *state.Pulled {
	pulled := &state.Pulled{Nodes: len(p.has), Images: slices.Concat(slices.Collect(maps.Values(p.has))...), At: now}
	for v, obstacle := range p.missed {
		pulled.Missed = append(pulled.Missed, v.node+" ("+obstacle+")")
	}
	slices.Sort(pulled.Images)
	slices.Sort(pulled.Missed)
	pulled.Images, pulled.Missed = slices.Compact(pulled.Images), slices.Compact(pulled.Missed)
	return pulled
}
