package planner_test

import (
	"encoding"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

func typed[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](text string) (value T) {
	if err := P(&value).UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return value
}

// weekly opens on Mondays at 01:00 UTC. Every voyage begins on Saturday 2 January 2027, at midnight.
var weekly = []format.Window{{Start: typed[format.Cron]("0 2 * * MON"), Duration: 4 * time.Hour, Timezone: typed[format.Zone]("Europe/Berlin")}}

func freeze(from, until string) format.Freeze {
	return format.Freeze{From: typed[format.Date](from), Until: typed[format.Date](until), Reason: "sale"}
}

func bumped(runs, wants string) site {
	s := from("1.34.3", "1.34.3")
	s.parts = []part{{name: "web", runs: runs, wants: wants}}
	return s
}

// when says what starts now, and what is next.
func when(p planner.Plan) string {
	var words []string
	for _, s := range p.Steps {
		if s.Ready() {
			words = append(words, fmt.Sprint(s.Action, " ", s.Subject.Short()))
		}
		for _, a := range s.Accepted {
			words = append(words, "accepted "+string(a.Reason))
		}
	}
	if n := p.Next; n != nil && n.Reason != "" {
		words = append(words, strings.Join(strings.Fields(fmt.Sprint(n.Subject.Short(), " ", n.Reason, " ", n.Cluster)), " "))
		if !n.At.IsZero() {
			words = append(words, n.At.Format(time.RFC3339))
		}
	}
	return strings.Join(words, "; ")
}

func TestTheCalendar(t *testing.T) {
	closed := func(v *voyage) { v.cluster.Windows = weekly }
	frozen := func(spans ...format.Freeze) func(*voyage) {
		return func(v *voyage) { v.cluster.Freezes = spans }
	}
	accept := func(reason format.Reason, at, until string) func(*voyage) {
		return func(v *voyage) {
			a := format.Acceptance{Reason: reason, Version: optional(at)}
			if until != "" {
				a.Until = typed[format.Date](until)
			}
			v.cluster.Accept = append(v.cluster.Accept, a)
		}
	}
	clock := func(at string) func(*voyage) { return func(v *voyage) { v.at.Now = typed[time.Time](at) } }
	hop := from("1.33.4", "1.34.3")
	both := hop
	both.parts = bumped("1", "2").parts
	type events = []func(*voyage)
	tests := []struct {
		name string
		site site
		then events
		want string
	}{
		{"nothing to do waits for nothing", bumped("1", "1"), events{closed}, ""},
		{"a change waits for the window, in its zone", bumped("1", "2"), events{closed}, "web OutsideWindow; 2027-01-04T02:00:00+01:00"},
		{"and starts in its last second", bumped("1", "2"), events{closed, clock("2027-01-04T04:59:59Z")}, "Apply web"},
		{"but not a second later", bumped("1", "2"), events{closed, clock("2027-01-04T05:00:00Z")}, "web OutsideWindow; 2027-01-11T02:00:00+01:00"},
		{"a revert waits too", bumped("2", "1"), events{closed}, "web OutsideWindow; 2027-01-04T02:00:00+01:00"},
		{"drift does not", bumped("1", "1"), events{closed, frozen(freeze("2027-01-01", "2027-01-09")), func(v *voyage) { drifted("web")(v.world) }}, "Repair web"},
		{"nor a step in hand", bumped("1", "2"), events{func(v *voyage) {
			step := v.plan().Steps[0]
			v.Journal.InHand = map[format.Subject]state.InHand{step.Subject: {Action: step.Action, Inputs: step.Inputs}}
		}, closed}, "Apply web"},
		{"a freeze ends with its last day", bumped("1", "2"), events{frozen(freeze("2026-12-20", "2027-01-04"))}, "web Frozen; 2027-01-05T00:00:00Z"},
		{"or with the next, which follows it", bumped("1", "2"), events{frozen(freeze("2027-01-05", "2027-01-06"), freeze("2026-12-20", "2027-01-04"))}, "web Frozen; 2027-01-07T00:00:00Z"},
		{"then comes the first window", bumped("1", "2"), events{closed, frozen(freeze("2026-12-20", "2027-01-04"))}, "web Frozen; 2027-01-11T02:00:00+01:00"},
		{"or the rest of one", bumped("1", "2"), events{closed, frozen(freeze("2026-12-20", "2027-01-04T03:00:00Z"))}, "web Frozen; 2027-01-04T03:00:00Z"},
		{"a freeze to come takes a window away", bumped("1", "2"), events{closed, frozen(freeze("2027-01-04", "2027-01-04"))}, "web OutsideWindow; 2027-01-11T02:00:00+01:00"},
		{"a freeze for ever has no end", bumped("1", "2"), events{closed, frozen(freeze("2026-12-20", "9999-12-31"))}, "web Frozen"},
		{"a pause comes first, and has none", bumped("1", "2"), events{closed, func(v *voyage) { v.Journal.Pause = &format.Pause{By: "on call"} }}, "web Paused"},
		{"a hotfix is let through, on the record", bumped("1", "2"), events{closed, accept(format.OutsideWindow, "2", "")}, "Apply web; accepted OutsideWindow"},
		{"but not the next version", bumped("1", "3"), events{closed, accept(format.OutsideWindow, "2", "")}, "web OutsideWindow; 2027-01-04T02:00:00+01:00"},
		{"nor through a freeze", bumped("1", "2"), events{closed, frozen(freeze("2027-01-01", "2027-01-05")), accept(format.OutsideWindow, "2", "")},
			"accepted OutsideWindow; web Frozen; 2027-01-06T00:00:00Z"},
		{"by whose end the acceptance may have lapsed", bumped("1", "2"), events{closed, frozen(freeze("2027-01-01", "2027-01-05")), accept(format.OutsideWindow, "", "2027-01-03")},
			"accepted OutsideWindow; web Frozen; 2027-01-11T02:00:00+01:00"},
		{"a hop waits", hop, events{closed}, "control-plane OutsideWindow; 2027-01-04T02:00:00+01:00"},
		{"and is still what comes first", both, events{closed}, "control-plane OutsideWindow; 2027-01-04T02:00:00+01:00"},
		{"but holds no hotfix", both, events{closed, accept(format.OutsideWindow, "2", "")}, "Apply web; accepted OutsideWindow; control-plane OutsideWindow; 2027-01-04T02:00:00+01:00"},
		{"a hop's soak counts", hop, events{closed, func(v *voyage) { v.cluster.ControlPlane.Soak, v.Journal.Hopped = 72*time.Hour, v.at.Now }},
			"control-plane Soaking; 2027-01-11T02:00:00+01:00"},
		{"what is blocked is promised no time", from("1.33.4", "1.34.3").with(workers("1.29.1").pause()), events{closed}, "control-plane OutsideWindow"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			v := tt.site.begin()
			for _, event := range tt.then {
				event(v)
			}
			if got := when(v.plan()); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestAWindowClosesOnAPool(t *testing.T) {
	const pool = format.Subject("pool/workers")
	for _, tt := range []struct {
		name  string
		nodes map[string]state.NodeProgress
		want  string
	}{
		{"no further node starts", nil, "[]"},
		{"a node that has been drained finishes", map[string]state.NodeProgress{"workers-0": {Phase: state.KubeletPhase, Task: state.Drive}}, "[Drive node/workers-0]"},
		{"a drain that has failed is not tried all week", map[string]state.NodeProgress{"workers-0": {Phase: state.KubeletPhase, Task: state.Drain}}, "[]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			v := from("1.34.3", "1.34.3").with(workers("1.33.4", "1.33.4").by("node-command")).begin()
			v.amid(pool, func(r *state.Rollout) { r.Nodes = tt.nodes })
			v.Nodes[len(v.Nodes)-2].Cordoned, v.cluster.Windows = tt.nodes != nil, weekly
			if got := v.doing(); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
			if v.at.Now = typed[time.Time]("2027-01-04T01:00:00Z"); !strings.Contains(v.doing(), "node/workers-0") {
				t.Errorf("in the next window it does %s", v.doing())
			}
		})
	}
}

func TestADriverThatHasFailedStartsAgainOnlyWhenItMay(t *testing.T) {
	const pool = format.Subject("pool/workers")
	node := func() *voyage {
		v := from("1.34.3", "1.34.3").with(workers("1.33.4").by("node-command")).begin()
		v.amid(pool, func(r *state.Rollout) {
			r.Failed, r.Nodes = true, map[string]state.NodeProgress{"workers-0": {Phase: state.KubeletPhase, Task: state.Drive, Failed: true}}
		})
		v.Nodes[len(v.Nodes)-1].Cordoned = true
		return v
	}
	addon := func() *voyage {
		v := bumped("1", "2").begin()
		c := &v.cluster.Components[0]
		c.Observe, c.Command, v.Sightings["web"] = &format.Observe{Kind: "Deployment"}, []string{"move"}, state.Sighting{Version: version("1")}
		v.at.Allowed = []string{"move"}
		v.amid("component/web", func(r *state.Rollout) { r.Failed = true })
		return v
	}
	for want, retried := range map[string]func() *voyage{"[Drive node/workers-0]": node, "[Drive component/web]": addon} {
		for name, hold := range map[string]func(*format.Cluster){
			"a window": func(c *format.Cluster) { c.Windows = weekly },
			"a freeze": func(c *format.Cluster) { c.Freezes = []format.Freeze{freeze("2027-01-01", "2027-01-03")} },
			"a pause":  func(c *format.Cluster) { c.PausedAt = "here" },
		} {
			v := retried()
			hold(&v.cluster)
			for range 2 {
				if got := v.doing(); got != "[]" {
					t.Errorf("in spite of %s it does %s", name, got)
				}
				v.Journal.Rollouts = v.plan().Kubernetes.Rollouts
			}
			if v.cluster.Calendar, v.cluster.PausedAt = (format.Calendar{}), ""; v.doing() != want {
				t.Errorf("after %s it does %s, want %s", name, v.doing(), want)
			}
		}
	}

	v := node()
	v.Journal.Failures = map[format.Subject]state.Failure{pool: {Finding: format.Finding{Reason: format.DriverFailed}}}
	if v.cluster.Kubernetes.Releases = append(v.cluster.Kubernetes.Releases, format.Release{Version: version("1.35.0")}); v.doing() != "[]" {
		t.Errorf("a new release has it do %s", v.doing())
	}
}

func TestAHopThatIsHeldUpGetsAFreshSnapshot(t *testing.T) {
	v := from("1.33.4", "1.34.3").begin()
	v.cluster.ControlPlane.Before = &format.Action{Command: []string{"snapshot"}}
	v.amid(format.ControlPlane, func(r *state.Rollout) { r.Done = []state.Task{state.Before} })
	if got := v.doing(); got != "[Drive control-plane]" {
		t.Errorf("after the snapshot it does %s", got)
	}
	v.cluster.Windows = weekly
	v.Journal.Rollouts = v.plan().Kubernetes.Rollouts
	if v.at.Now = typed[time.Time]("2027-01-04T01:00:00Z"); v.doing() != "[Before control-plane]" {
		t.Errorf("two days later it does %s", v.doing())
	}
}

func TestAFixWaitsForNoOtherChangesTime(t *testing.T) {
	for _, tt := range []struct {
		name, wants string
		dependsOn   []string
		want        bool
	}{
		{"a hotfix", "3", nil, true},
		{"unless it depends on that change", "3", []string{"policy"}, false},
		{"a revert", "1", []string{"policy"}, true},
	} {
		s := bumped("2", tt.wants)
		s.parts[0].dependsOn = tt.dependsOn
		s.parts = append(s.parts, part{name: "policy", runs: "1", wants: "2", stage: "webhooks"})
		v := s.begin()
		v.cluster.Windows, v.cluster.Accept = weekly, []format.Acceptance{{Reason: format.OutsideWindow, Subject: "component/web", Version: version(tt.wants)}}
		if got := when(v.plan()); strings.Contains(got, "Apply web") != tt.want {
			t.Errorf("%s: %s", tt.name, got)
		}
	}
}
