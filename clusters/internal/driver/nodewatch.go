package driver

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// A nodeWatch keeps up with the nodes that bear on a goal.
type nodeWatch struct {
	changed chan struct{}

	mu    sync.Mutex
	nodes map[string]state.Node
	known bool
}

// watchNodes watches until ctx ends: the goal's one node for as long as that
// decides the matter, and otherwise all.
func watchNodes(ctx context.Context, client *kube.Client, goal state.Goal) *nodeWatch {
	w := &nodeWatch{changed: make(chan struct{}, 1), nodes: map[string]state.Node{}}
	if w.known = len(goal.Nodes.Any) == 0; w.known {
		return w
	}
	all := kube.Query{Resource: kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("nodes"), Kind: "Node"}}
	go func() {
		if goal.Node != "" && goal.Size == 0 {
			one := kube.Query{Resource: all.Resource, Name: goal.Node}
			_ = client.Follow(ctx, one, "", func(news kube.News) bool {
				return !w.learn(news, func() bool {
					node, exists := w.nodes[goal.Node]
					return exists && node.Skip == "" && len(state.Select([]state.Node{node}, goal.Nodes)) > 0
				})
			})
		}
		_ = client.Follow(ctx, all, "", func(news kube.News) bool { return !w.learn(news, func() bool { return true }) })
	}()
	return w
}

// learn takes in news, and reports whether what is now known is enough.
func (w *nodeWatch) learn(news kube.News, enough func() bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if news.Whole {
		clear(w.nodes)
	}
	for _, object := range news.Objects {
		var node corev1.Node
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &node) // the API server wrote it
		if w.nodes[node.Name] = observe.Node(&node); news.Deleted {
			delete(w.nodes, node.Name)
		}
	}
	w.known = enough()
	select {
	case w.changed <- struct{}{}:
	default:
	}
	return w.known
}

func (w *nodeWatch) current() (nodes []state.Node, known bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.nodes), func(a, b state.Node) int { return strings.Compare(a.Name, b.Name) }), w.known
}
