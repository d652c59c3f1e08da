package status

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

const web format.Subject = "component/web"

var (
	noon      = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	v1, _     = format.ParseVersion("1.30")
	v2, _     = format.ParseVersion("1.40")
	unhealthy = format.Finding{Subject: web, Reason: format.Unhealthy, Message: "not ready"}
)

type edit func(*Facts)

// facts are those of a cluster that runs web 1.30 and is current, then edited.
func facts(edits ...edit) Facts {
	f := Facts{
		Cluster: format.Cluster{Name: "prod"}, Request: format.Request{Revision: "abc"}, Now: noon,
		Seen: state.Cluster{ID: "id", Control: state.Control{APIServers: []format.Version{v1}}, Inventories: map[string]state.Inventory{"web": {Healthy: &format.Healthy{Version: v1}}}},
		Plan: planner.Plan{Components: map[string]planner.Standing{"web": {Desired: v1, Phase: format.PhaseCurrent}}},
	}
	for _, e := range edits {
		e(&f)
	}
	return f
}

// journal has the events from first to last.
func journal(first, last int) edit {
	return func(f *Facts) {
		f.Seen.Journal.LastEvent = last
		for n := first; n <= last; n++ {
			f.Seen.Journal.Events = append(f.Seen.Journal.Events, format.Event{Number: n, Outcome: format.Outcome{Subject: web, To: v1, Result: format.Completed}})
		}
	}
}

func away(f *Facts) {
	*f = Facts{Cluster: f.Cluster, Now: f.Now, Trouble: []format.Finding{{Subject: format.WholeCluster, Reason: format.Unreachable, Message: "no answer"}}}
}

func failed(f *Facts) {
	f.Plan.Failures = []format.Finding{unhealthy}
	f.Plan.Components["web"] = planner.Standing{Desired: v2, Phase: format.PhaseFailed, Health: state.Health{Problem: "not ready"}}
}

func bumped(phase format.Phase, wait format.Reason) edit {
	return func(f *Facts) {
		f.Plan.Steps = []planner.Step{{Step: state.Step{Subject: web, Action: state.Apply, From: v1, To: state.Target{Version: v2}}, Wait: wait}}
		f.Plan.Components["web"] = planner.Standing{Desired: v2, Phase: phase, Message: "waits for Git"}
		f.Plan.Next = &format.Next{Subject: web, Reason: wait}
	}
}

func paused(f *Facts) { f.Cluster.PausedAt = "upkeep.yaml:1" }

func TestCompose(t *testing.T) {
	tests := []struct {
		edit       edit
		phase      format.Phase
		summary    string
		conditions []string // those that are True
	}{
		{func(*Facts) {}, format.PhaseCurrent, "1 component current", []string{"Ready", "Available"}},
		{bumped(format.PhaseUpgrading, ""), format.PhaseUpgrading, "Working on web 1.30 -> 1.40", []string{"Available", "Progressing"}},
		{bumped(format.PhaseWaiting, format.SourceUnavailable), format.PhaseWaiting, "web waits for Git", []string{"Available"}},
		{bumped(format.PhasePaused, format.Paused), format.PhasePaused, "Paused: web", []string{"Available"}},
		{paused, format.PhasePaused, "Paused by upkeep.yaml:1", []string{"Ready", "Available"}},
		{failed, format.PhaseFailed, "Failed: web (Unhealthy)", []string{"Degraded"}},
		{away, format.PhaseUnreachable, "no answer", []string{"Degraded"}},
	}
	for _, tt := range tests {
		t.Run(tt.summary, func(t *testing.T) {
			f := facts(tt.edit)
			s := Compose(Compose(format.Status{}, facts()), f)
			var conditions []string
			for _, c := range s.Conditions {
				if c.Status == "True" && c.Type != "Upgradeable" {
					conditions = append(conditions, c.Type)
				}
			}
			if s.Phase != tt.phase || s.Summary != tt.summary || !slices.Equal(conditions, tt.conditions) {
				t.Errorf("got %s, %q and %v; want %s, %q and %v", s.Phase, s.Summary, conditions, tt.phase, tt.summary, tt.conditions)
			}
			if s.Components["web"].Observed != v1 || s.Kubernetes.Observed != v1 {
				t.Errorf("the observed versions have moved: %+v", s)
			}
			f.Now = noon.Add(time.Hour)
			if later := Compose(s, f); !reflect.DeepEqual(later, s) {
				t.Errorf("time alone changed it:\n%+v\n%+v", s, later)
			}
		})
	}
}

func TestRecords(t *testing.T) {
	const completed = "web 1.30 completed"
	lost := Facts{}
	tests := []struct {
		name      string
		before    Facts
		lastEvent int
		now       Facts
		want      []string // lastEvent and headline
	}{
		{"only events above lastEvent are sent", facts(), 2, facts(journal(1, 4)), []string{"3 " + completed, "4 " + completed}},
		{"facts older than Git say nothing", facts(), 5, facts(journal(1, 4)), nil},
		{"a gap comes before the events", facts(), 1, facts(journal(5, 5)), []string{"4 events 2 to 4 are lost", "5 " + completed}},
		{"a gap needs no event after it", facts(), 1, facts(journal(3, 2)), []string{"2 event 2 is lost"}},
		{"trouble has no number", facts(), 2, facts(away), []string{"2 unreachable"}},
		{"unpushed events go before trouble", facts(), 1, facts(away).After(new(facts(away).After(new(facts(journal(1, 2)))))), []string{"2 " + completed, "2 unreachable"}},
		{"once pushed, they do not end it", facts(away), 2, facts(away).After(new(facts(journal(1, 2)))), []string{"2 still unreachable"}},
		{"a first status", lost, 0, facts(), []string{"0 first seen; 1 component current"}},
		{"a lost status", lost, 2, facts(journal(1, 2)), []string{"2 status file written afresh"}},
		{"an old failure is not new after an outage", facts(away), 0, facts(failed), []string{"0 reachable again; failed: web (Unhealthy)"}},
		{"a pause", facts(), 0, facts(paused), []string{"0 paused by upkeep.yaml:1"}},
		{"its end", facts(paused), 0, facts(), []string{"0 resumed; 1 component current"}},
		{"another's upgrade", facts(), 0, facts(func(f *Facts) { f.Seen.APIServers[0] = v2 }), []string{"0 Kubernetes 1.30 -> 1.40 observed"}},
		{"a commit that does not help", facts(failed), 0, facts(failed, func(f *Facts) { f.Request.Revision = "def" }), []string{"0 new revision; still failed"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			previous := format.Status{Cluster: "prod"}
			if tt.before.Cluster.Name != "" {
				previous = Compose(Compose(previous, facts()), tt.before)
			}
			var got []string
			for _, r := range Records(previous, tt.lastEvent, tt.now) {
				got = append(got, fmt.Sprint(r.Status.LastEvent, " ", r.Headline))
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestHistoryIsRebuiltFromTheJournalUpToItsLength(t *testing.T) {
	if got := Records(format.Status{}, 30, facts(journal(1, 30)))[0].Status.History; len(got) != 20 {
		t.Errorf("the history has %d entries, want 20", len(got))
	}
}

func TestAChangeOfVersionsIsNotPutDownToTheLastAuthor(t *testing.T) {
	records := Records(Compose(format.Status{}, facts()), 0, facts(func(f *Facts) { f.Seen.APIServers[0] = v2 }))
	if len(records) != 1 || records[0].Event.Request != (format.Request{}) {
		t.Errorf("got %+v, want one record that nobody asked for", records)
	}
}

func TestEachPoolListsItsOwnKubelets(t *testing.T) {
	f := facts()
	taken := []string{"node-role.kubernetes.io/master"}
	f.Cluster.ControlPlane.Nodes.Any = taken
	for _, name := range []string{"infra", "worker", "gpu"} {
		f.Cluster.Pools = append(f.Cluster.Pools, format.Pool{Name: name, Nodes: format.Selection{Any: []string{name}, Except: taken}})
		taken = append(taken, name)
	}
	f.Cluster.Pools = append(f.Cluster.Pools, format.Pool{Name: format.Unassigned, Nodes: format.Selection{Any: []string{""}, Except: taken}})
	node := func(kubelet format.Version, a, b string) state.Node {
		return state.Node{Kubelet: kubelet, Labels: map[string]string{a: "", b: ""}}
	}
	f.Seen.Nodes = []state.Node{
		node(v2, "node-role.kubernetes.io/master", "infra"), node(v1, "infra", "worker"),
		node(v2, "worker", "big"), node(v1, "worker", "small"), node(v1, "edge", "small"),
	}
	s := Compose(format.Status{}, f)
	got := fmt.Sprint(s.Kubernetes.Kubelets, s.Pools["infra"].Observed, s.Pools["worker"].Observed, s.Pools["gpu"].Observed, s.Pools["unassigned"].Observed)
	if want := "[1.40] [1.30] [1.30 1.40] [] [1.30]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
