package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

var stalls = map[format.Phase]string{format.PhaseBlocked: "is blocked", format.PhasePaused: "is paused", format.PhaseWaiting: "is waiting"}

// slot returns the delay for want of a slot, or else whether one has yet to be claimed.
func slot(cluster format.Cluster, peers []Peer) (_ delay, unclaimed bool) {
	wave, _ := format.WaveOf(cluster.Waves, cluster.Wave)
	if wave.MaxParallel == nil {
		return delay{}, false
	}
	full := delay{reason: format.WaitingForWave, why: fmt.Sprintf("waits for a slot in wave %s, which has %d", wave.Name, *wave.MaxParallel)}
	free := *wave.MaxParallel
	for _, peer := range peers {
		switch holds := peer.Status.Slot == wave.Name; {
		case peer.Name == cluster.Name && holds:
			return delay{}, false
		case peer.Name != cluster.Name && peer.WaveName() == wave.Name && (holds || peer.midway()):
			stalled := cmp.Or(peer.trouble(), stalls[peer.Status.Phase])
			if free--; stalled != "" && full.cluster == "" {
				full.why, full.cluster = fmt.Sprintf("%s; %s holds one, and %s", full.why, peer.Name, stalled), peer.Name
			}
		}
	}
	if free > 0 {
		return delay{}, true
	}
	return full, false
}

// midway reports whether a peer is changing, even without a slot: it may have begun before it joined the wave.
func (p Peer) midway() bool {
	return p.Status.Phase == format.PhaseUpgrading || p.Status.Kubernetes.Rolling != nil ||
		slices.ContainsFunc(slices.Collect(maps.Values(p.Status.Pools)), func(pool format.PoolStatus) bool { return pool.Rolling != nil })
}

// claim returns the first step that could start if the cluster held a slot.
func (d *decision) claim(steps []Step) *Step {
	i := slices.IndexFunc(steps, func(s Step) bool { return s.needsSlot && s.Ready() })
	if i < 0 || d.Preview || d.Finishing {
		return nil
	}
	return &steps[i]
}

// busy reports whether the cluster has a use for its slot. A step that waits for
// a person or for an earlier wave has none: it would stop the whole wave for weeks.
func (d *decision) busy(p Plan) bool {
	unhealthy := slices.ContainsFunc(p.Blockers, func(f format.Finding) bool { return f.Reason == format.ClusterUnhealthy })
	if unhealthy || len(p.Failures)+len(p.Kubernetes.Rollouts) > 0 {
		return true
	}
	return slices.ContainsFunc(p.Steps, func(s Step) bool {
		switch {
		case s.Blocked || len(s.After) > 0 || s.cluster != "" || !s.Moves() && s.Action != state.Await:
			return false
		case s.Wait == format.Paused:
			return d.cluster.PausedAt != "" && s.Moves()
		case s.Wait == format.WaitingForExternal:
			return s.Driver != "" && s.Subject != format.ControlPlane // The provider is yet to finish what the hop began.
		}
		return true
	})
}
