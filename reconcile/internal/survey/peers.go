package survey

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Roster is the whole fleet in one snapshot. It is read only once a wave asks,
// and then once for all clusters.
type Roster struct {
	Snapshot *source.Snapshot
	peers    func() []planner.Peer
	// files outlives the commits that change nothing but statuses.
	files *files
}

type files struct {
	clusters func() []format.Cluster
	builds   sync.Map // buildKey → trace
}

type buildKey struct {
	cluster, component  string
	version, kubernetes format.Version
}

type trace struct {
	planner.Build
	taken time.Time
}

// NewRoster takes over what still holds from an earlier roster, which may be nil.
func NewRoster(snapshot *source.Snapshot, status func(cluster string) (format.Status, error), earlier *Roster) *Roster {
	r := &Roster{Snapshot: snapshot}
	if earlier != nil && earlier.Snapshot.Content() == snapshot.Content() {
		r.files = earlier.files
	} else {
		r.files = &files{clusters: sync.OnceValue(func() (all []format.Cluster) {
			names, _ := snapshot.Clusters() // A fault in upkeep.yaml is each cluster's too.
			for _, name := range names {
				cluster, _ := snapshot.Cluster(name)
				all = append(all, cluster)
			}
			return all
		})}
	}
	r.peers = sync.OnceValue(func() (all []planner.Peer) {
		for _, cluster := range r.files.clusters() {
			recorded, err := status(cluster.Name) // Without one, it has been healthy on nothing.
			if refusal, newer := errors.AsType[format.Finding](err); newer {
				// It may say anything, so it holds later waves and a slot of its own.
				cluster.Faults, recorded.Slot = append(slices.Clip(cluster.Faults), refusal), cluster.Wave
			}
			all = append(all, planner.Peer{Cluster: cluster, Status: recorded})
		}
		return all
	})
	return r
}

// Peers returns the fleet. A peer's status may be older than the commit, so for
// the queue's components it finds whether the peer has run the present files.
func (s Surveyor) Peers(ctx context.Context, r *Roster, cluster format.Cluster, queue []planner.Ticket) []planner.Peer {
	s.tracer = &tracer{}
	peers := slices.Clone(r.peers())
	_, own := format.WaveOf(cluster.Waves, cluster.Wave)
	for i, peer := range peers {
		if _, rank := format.WaveOf(cluster.Waves, peer.WaveName()); rank >= own {
			continue
		}
		peers[i].Stale = map[string]bool{}
		for _, ticket := range queue {
			name, _ := ticket.Subject.Component()
			runs := peer.Status.Components[name]
			if c, ok := component(peer.Cluster, name); ok && runs.Source != "" {
				peers[i].Stale[name] = !s.ran(ctx, r, peer, c)
			}
		}
	}
	return peers
}

// ran reports whether a peer's component was healthy on the present files. A no
// is not kept for long: it may be down to a remote base that could not be fetched.
func (s Surveyor) ran(ctx context.Context, r *Roster, peer planner.Peer, c format.Component) bool {
	runs := peer.Status.Components[c.Name]
	healthy := format.Healthy{Version: runs.Observed, Source: runs.Source}
	c.Version = runs.Observed
	key := buildKey{peer.Name, c.Name, c.Version, peer.Status.Kubernetes.Observed}
	if known, ok := r.files.builds.Load(key); ok {
		if t := known.(trace); t.Gave(healthy) || time.Since(t.taken) < time.Minute {
			return t.Gave(healthy)
		}
	}
	b, _, err := s.build(ctx, r.Snapshot, peer.Name, c, planner.Recall(peer.Status))
	if err == nil {
		r.files.builds.Store(key, trace{b, time.Now()})
	}
	return b.Gave(healthy)
}
