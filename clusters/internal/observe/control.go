package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

const (
	serverPods = "tier=control-plane,component in (kube-apiserver,kube-controller-manager,kube-scheduler)"
	// alive is four renewals of an API server's Lease, which outlasts it by an hour.
	alive = 40 * time.Second
)

// A Leader is the Lease by which the controller-manager or the scheduler leads.
type Leader struct {
	Program, Holder string
	Renewed         time.Time
}

// Control reads the control plane alone, and its leaders, if it elects any.
// It goes by the kinds that the client last discovered.
func Control(ctx context.Context, client *kube.Client) (state.Control, []Leader, error) {
	var found readings
	if err := found.read(ctx, client); err != nil {
		return state.Control{}, nil, err
	}
	var nodes []state.Node
	for _, pod := range found.pods {
		name := pod.Spec.NodeName
		if name == "" || slices.ContainsFunc(nodes, func(n state.Node) bool { return n.Name == name }) {
			continue
		}
		if node, err := client.Core.Nodes().Get(ctx, name, metav1.GetOptions{}); err == nil {
			nodes = append(nodes, Node(node))
		} else if !apierrors.IsNotFound(err) {
			return state.Control{}, nil, err
		}
	}
	control, err := found.control(ctx, client, nodes)
	leaders, _ := found.leaders()
	return control, leaders, err
}

// readings are the answers that every control plane is asked for.
type readings struct {
	answering format.Version
	ready     bool
	now       time.Time // by the cluster's clock
	pods      []corev1.Pod
	leases    []coordinationv1.Lease
}

func (r *readings) read(ctx context.Context, client *kube.Client) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		info, err := client.Discovery.ServerVersionWithContext(ctx)
		if err != nil {
			return err
		}
		if r.answering, err = format.ParseVersion(info.GitVersion); err != nil {
			return fmt.Errorf("read the API server's version: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		return paged(ctx, client.Core.Pods(metav1.NamespaceSystem).List, metav1.ListOptions{LabelSelector: serverPods},
			func(pod *corev1.Pod) { r.pods = append(r.pods, *pod) })
	})
	group.Go(func() (err error) {
		// The clock is read first, so that a slow answer makes no Lease look old.
		if r.ready, r.now, err = client.Readiness(ctx); err != nil {
			return err
		}
		return paged(ctx, client.Leases.Leases(metav1.NamespaceSystem).List, metav1.ListOptions{},
			func(lease *coordinationv1.Lease) { r.leases = append(r.leases, *lease) })
	})
	return group.Wait()
}

// control sums up the readings, and asks for more where they are not enough.
func (r *readings) control(ctx context.Context, client *kube.Client, nodes []state.Node) (state.Control, error) {
	servers, unready := r.servers(nodes)
	var pods []format.Version
	for _, s := range servers {
		if s.Program == state.APIServer {
			pods = append(pods, s.Version)
		}
	}
	versions := []format.Version{r.answering}
	if live := r.liveServers(); live > max(len(pods), 1) {
		versions = append(versions, askEach(ctx, client, live)...)
	}
	for _, tag := range pods {
		// A tag spells the vendor's suffix differently, or leaves it out.
		if !slices.ContainsFunc(versions, func(v format.Version) bool { return v.Release() == tag.Release() }) {
			versions = append(versions, tag)
		}
	}

	platform, failing, err := clusterVersion(ctx, client)
	_, lapsed := r.leaders()
	control := state.Control{APIServers: format.SortVersions(versions), Servers: servers, Platform: platform, Problem: cmp.Or(unready, lapsed, failing)}
	if !r.ready {
		control.Problem = "an API server fails its /readyz check"
	}
	return control, cmp.Or(err, ctx.Err())
}

// servers leaves out the pods that have outlived their node, and those whose
// image does not tell a version.
func (r *readings) servers(nodes []state.Node) (servers []state.Server, problem string) {
	for _, pod := range r.pods {
		node := slices.IndexFunc(nodes, func(n state.Node) bool { return n.Name == pod.Spec.NodeName })
		if node < 0 {
			continue
		}
		s := state.Server{Program: pod.Labels["component"], Node: pod.Spec.NodeName}
		main := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == s.Program })
		s.Version = format.ImageVersion(pod.Spec.Containers[max(main, 0)].Image)
		s.Ready = pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if !s.Ready && nodes[node].Skip == "" {
			problem = cmp.Or(problem, fmt.Sprintf("%s on %s is not ready", s.Program, s.Node))
		}
		if s.Version.Minor() >= 0 {
			servers = append(servers, s)
		}
	}
	slices.SortFunc(servers, func(a, b state.Server) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Program, b.Program))
	})
	return servers, problem
}

func (r *readings) liveServers() (live int) {
	for _, lease := range r.leases {
		if lease.Labels["apiserver.kubernetes.io/identity"] == state.APIServer && r.now.Sub(renewed(lease)) < alive {
			live++
		}
	}
	return live
}

func (r *readings) leaders() (leaders []Leader, problem string) {
	for _, lease := range r.leases {
		if lease.Name != "kube-controller-manager" && lease.Name != "kube-scheduler" {
			continue
		}
		leader := Leader{lease.Name, ptr.Deref(lease.Spec.HolderIdentity, ""), renewed(lease)}
		term := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
		if leader.Holder == "" || r.now.Sub(leader.Renewed) > term {
			problem = cmp.Or(problem, "no "+lease.Name+" is leading: its Lease has lapsed")
		}
		leaders = append(leaders, leader)
	}
	return leaders, problem
}

func renewed(lease coordinationv1.Lease) time.Time {
	return ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time
}
