package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A watch is a cluster with the external pool "a", whose every turn is a new
// process an hour later. Its status file is that of the first turn, as if Git were away.
type watch struct {
	t        *testing.T
	cluster  format.Cluster
	journal  []byte
	recorded format.Status
	now      time.Time
}

func minor(text string) format.Version {
	v, _ := format.ParseVersion("1." + text + ".0")
	return v
}

// turn takes "SERVER NODE=KUBELET…" in minors. A node that ends in ! is skipped.
// "+SUBJECT" has a command's rollout open, and "-SUBJECT" completes it. It
// returns the events, or "write" for a write without any.
func (w *watch) turn(scene string) string {
	words := strings.Fields(scene)
	seen := state.Cluster{Live: true, Control: state.Control{APIServers: []format.Version{minor(words[0])}}}
	k := planner.Kubernetes{Rollouts: map[format.Subject]state.Rollout{}, Closed: map[format.Subject]planner.Closing{}}
	var versions []format.Version
	for _, word := range words[1:] {
		name, kubelet, _ := strings.Cut(word, "=")
		switch name[0] {
		case '+':
			k.Rollouts[format.Subject(name[1:])] = state.Rollout{Inputs: "a", From: minor("33"), To: minor("34"), Pool: format.Pool{Driver: format.CommandDriver}}
		case '-':
			k.Closed[format.Subject(name[1:])] = planner.Closing{Result: format.Completed}
		default:
			kubelet, skip := strings.CutSuffix(kubelet, "!")
			n := state.Node{Name: name, Kubelet: minor(kubelet), Labels: map[string]string{"a": ""}}
			if skip {
				n.Skip = "bad disk"
			}
			seen.Nodes, versions = append(seen.Nodes, n), append(versions, n.Kubelet)
		}
	}
	if w.journal != nil {
		if err := json.Unmarshal(w.journal, &seen.Journal); err != nil {
			w.t.Fatal(err)
		}
	}
	for subject, open := range seen.Journal.Rollouts {
		if _, goesOn := k.Rollouts[subject]; goesOn {
			k.Rollouts[subject] = open
		}
	}
	w.now = w.now.Add(time.Hour)
	d := Open(seen.Journal, 0, false, w.now)
	request := func(format.Subject) format.Request { return format.Request{By: "ops"} }
	d.Sight(w.cluster, planner.Plan{Kubernetes: k}, seen, w.recorded, request)
	d.Track(planner.Plan{Kubernetes: k}, request)
	if w.recorded.Pools == nil {
		w.recorded = format.Status{Kubernetes: format.KubernetesStatus{Observed: minor(words[0])}, Pools: map[string]format.PoolStatus{"a": {Observed: versions}}}
	}
	if !d.Changed {
		return ""
	}
	w.journal, _ = json.Marshal(d.Journal)
	var news []string
	for _, e := range d.News {
		news = append(news, strings.TrimSpace(fmt.Sprint(strings.NewReplacer("1.", "", ".0", "").Replace(e.Headline()), " ", e.Nodes, e.Gone, " ", e.Request.By)))
	}
	if news == nil {
		return "write"
	}
	return strings.Join(news, "; ")
}

func newWatch(t *testing.T, wanted string) *watch {
	w := &watch{t: t, now: noon, cluster: format.Cluster{
		ControlPlane: format.Pool{Driver: format.External, Nodes: format.Selection{Any: []string{"master"}}},
		Pools:        []format.Pool{{Name: "a", Driver: format.External, Nodes: format.Selection{Any: []string{"a"}}}},
	}}
	if wanted != "" {
		w.cluster.Kubernetes.Version = minor(wanted)
	}
	return w
}

func TestSight(t *testing.T) {
	tests := []struct {
		name, wanted string
		turns        []string // a scene, then what it leads to
	}{
		{"an autoscaler at rest", "", []string{"33 x=33", "", "33 y=33 z=33", "", "33", "", "33 w=33", ""}},
		{"an autoscaler in a pool that lags", "", []string{"34 x=33", "write", "34 y=33 z=33", "", "34", "", "34 w=33", ""}},
		{"a pool's first nodes", "", []string{"33", "", "33 x=33", ""}},
		{"a cloud replaces the nodes", "", []string{
			"33 x=33 y=33 z=33", "",
			"34 x=33 y=33 z=33", "control-plane 33 -> 34 observed [] []",
			"34 p=34 y=33 z=33", "pool/a 33 -> 34 observed on some nodes [p] [x]",
			"34 p=34 q=34 z=33", "",
			"34 p=34 q=34 r=34", "pool/a 33 -> 34 observed [p q r] [y z]",
		}},
		{"all old nodes go first", "34", []string{"34 x=33", "write", "34", "", "34 p=34", "pool/a 33 -> 34 observed [p] [x] ops"}},
		{"in place, between two looks", "34", []string{
			"33 x=33", "write", "34 x=34", "control-plane 33 -> 34 observed [] [] ops; pool/a 33 -> 34 observed [x] [] ops",
		}},
		{"further than Git asks", "33", []string{"33", "", "34", "control-plane 33 -> 34 observed [] []"}},
		{"back", "34", []string{"34 x=34", "", "34 x=33", "pool/a 34 -> 33 observed [x] []"}},
		{"an old node joins and leaves", "", []string{"34 x=34", "", "34 x=34 y=33", "write", "34 x=34", "write"}},
		{"the last old node is skipped", "", []string{"34 x=34 y=33", "write", "34 x=34 y=33!", "write"}},
		{"upkeep's own rollout", "34", []string{
			"34 x=33 y=33 +pool/a", "pool/a 33 -> 34 started [] [] ops",
			"34 p=34 y=33 +pool/a", "",
			"34 p=34 y=34 -pool/a", "pool/a 33 -> 34 completed [] [x] ops",
			"34 q=34", "",
		}},
		{"its provider moves the pool too", "34", []string{
			"33 x=33 y=33 +control-plane", "control-plane 33 -> 34 started [] [] ops",
			"34 p=34 y=33 +control-plane", "write",
			"34 p=34 q=34 -control-plane", "control-plane 33 -> 34 completed [p q] [x y] ops",
			"34 p=34 q=34", "",
		}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWatch(t, tt.wanted)
			for turn := range slices.Chunk(tt.turns, 2) {
				if got := w.turn(turn[0]); got != turn[1] {
					t.Fatalf("%s: got %q, want %q", turn[0], got, turn[1])
				}
				if strings.Contains(turn[0], " -") {
					continue
				}
				if again := w.turn(turn[0]); again != "" {
					t.Fatalf("%s, once more: got %q", turn[0], again)
				}
			}
		})
	}
}

func TestOtherNodesUnderAPoolsNameAreAFirstSight(t *testing.T) {
	w := newWatch(t, "")
	w.turn("34 x=33")
	w.cluster.Pools[0].Nodes.Except = []string{"gpu"}
	if got := w.turn("34 p=34"); got != "write" {
		t.Errorf("got %q, want no event", got)
	}
}

func TestALagKeepsItsStartUntilItEnds(t *testing.T) {
	w := newWatch(t, "")
	began := noon.Add(2 * time.Hour)
	for _, turn := range []struct {
		scene string
		want  time.Time
	}{{"32 x=32", time.Time{}}, {"33 x=32", began}, {"34 x=32", began}, {"34", began}, {"34 x=33", began}, {"34 x=34", time.Time{}}} {
		w.turn(turn.scene)
		var j state.Journal
		_ = json.Unmarshal(w.journal, &j) // There is none at first.
		if got := j.Sighted["pool/a"].Since; !got.Equal(turn.want) {
			t.Errorf("%s: since %v, want %v", turn.scene, got, turn.want)
		}
	}
}

func TestAThousandNodesTakeTwoEvents(t *testing.T) {
	w := newWatch(t, "")
	writes := 0
	for moved := 0; moved <= 1000; moved += 250 {
		scene := []string{"34"}
		for i := range 1000 {
			if i < moved {
				scene = append(scene, fmt.Sprintf("new-%d=34", i))
			} else {
				scene = append(scene, fmt.Sprintf("old-%d=33", i))
			}
		}
		if w.turn(strings.Join(scene, " ")) != "" {
			writes++
		}
	}
	var j state.Journal
	if err := json.Unmarshal(w.journal, &j); err != nil || writes != 3 || len(j.Events) != 2 {
		t.Fatalf("got %d writes and %d events (%v), want 3 and 2", writes, len(j.Events), err)
	}
	if gone := len(j.Events[0].Gone) + len(j.Events[1].Gone); gone != 1000 || len(j.Events[1].Nodes) != 1000 {
		t.Errorf("%d have gone and %d have come, want 1000 of each", gone, len(j.Events[1].Nodes))
	}
}
