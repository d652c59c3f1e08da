package ledger

import (
	"encoding/json"
	"fmt"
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
	v1, _     = format.ParseVersion("1.0")
	v2, _     = format.ParseVersion("2.0")
	configMap = []state.Ref{{Kind: "ConfigMap", Namespace: "shop", Name: "web"}}
)

func step(action state.Action, from, to format.Version) state.Step {
	s := state.Step{Subject: web, Action: action, From: from, To: state.Target{Version: to}, Inputs: "a"}
	s.Component.Timeout = time.Minute
	return s
}

func begin(d *Draft, s state.Step, by string) state.Step {
	return d.Begin(planner.Step{Step: s}, by, format.Request{Revision: "abc", By: "Web team"})
}

func do(d *Draft, s state.Step, result state.Result) { d.End(begin(d, s, "us"), result, "us") }

// failure is that of a step on a component that was healthy at 1.0 and has 2.0 applied.
func failure(s state.Step, reason format.Reason, message string) state.Result {
	return state.Result{
		Inventory: state.Inventory{Applied: state.Target{Version: v2}, Healthy: &format.Healthy{Version: v1}},
		Failure:   &state.Failure{Finding: format.Finding{Subject: web, Reason: reason, Message: message}, Action: s.Action, Inputs: s.Inputs},
	}
}

func note(d *Draft, blockers ...format.Finding) {
	p := planner.Plan{Blockers: blockers, Components: map[string]planner.Standing{"web": {Desired: v2}}}
	d.Note(p, state.Cluster{}, func(format.Subject) bool { return false }, func(format.Subject) format.Request { return format.Request{} })
}

func healthy(version format.Version, since time.Time) state.Inventory {
	return state.Inventory{Component: "web", Healthy: &format.Healthy{Version: version, Since: since}}
}

// overtake notes a plan whose one step is next, in a pass that runs nothing.
func overtake(d *Draft, next state.Step, inventory state.Inventory) {
	seen := state.Cluster{Inventories: map[string]state.Inventory{"web": inventory}}
	d.Note(planner.Plan{Steps: []planner.Step{{Step: next}}}, seen, func(format.Subject) bool { return false }, nil)
}

func TestEvents(t *testing.T) {
	bump, back, repair := step(state.Apply, v1, v2), step(state.Rollback, v2, v1), step(state.Repair, v1, v1)
	revert, removal := step(state.Apply, v2, v1), step(state.Remove, v1, format.Version{})
	revert.Inputs = "b"
	drift := state.Result{Changed: configMap}
	conflict := format.Finding{Subject: web, Reason: format.Conflict, Message: "Helm owns it"}
	tests := []struct {
		name    string
		pushed  int
		offline bool
		act     func(*Draft)
		want    []string
	}{
		{"a new journal numbers on from Git", 41, false,
			func(d *Draft) { do(d, bump, state.Result{}) },
			[]string{"42 web 1.0 -> 2.0 completed"}},
		{"a step ends once", 0, false,
			func(d *Draft) { do(d, bump, state.Result{}); d.End(bump, state.Result{}, "us") },
			[]string{"1 web 1.0 -> 2.0 completed"}},
		{"an end that is written again does not end the next step", 0, false,
			func(d *Draft) { do(d, bump, state.Result{}); begin(d, revert, "us"); d.End(bump, state.Result{}, "us") },
			[]string{"1 web 1.0 -> 2.0 completed"}},
		{"a step that did its work has its event, though Git has moved on", 0, false,
			func(d *Draft) {
				begin(d, bump, "dead")
				overtake(d, revert, healthy(v2, noon))
				overtake(d, revert, healthy(v2, noon))
			},
			[]string{"1 web 1.0 -> 2.0 completed"}},
		{"so has a removal", 0, false,
			func(d *Draft) { begin(d, removal, "dead"); overtake(d, bump, state.Inventory{}) },
			[]string{"1 web 1.0 removed"}},
		{"one that did not get that far has none", 0, false,
			func(d *Draft) {
				for _, s := range []state.Step{bump, removal, step(state.Apply, v2, v1)} {
					begin(d, s, "dead")
					overtake(d, revert, healthy(v1, noon.Add(-time.Hour)))
				}
			},
			nil},
		{"one that is still wanted is left to end itself", 0, false,
			func(d *Draft) { begin(d, bump, "dead"); overtake(d, bump, healthy(v2, noon)) },
			nil},
		{"a step taken over is not ours to end", 0, false,
			func(d *Draft) { begin(d, bump, "us"); begin(d, bump, "them"); d.End(bump, state.Result{}, "us") },
			nil},
		{"a start is announced once, even by a successor", 0, false,
			func(d *Draft) { d.Announce(begin(d, bump, "us")); d.Announce(begin(d, bump, "them")) },
			[]string{"1 web 1.0 -> 2.0 started"}},
		{"a retry is silent until its outcome changes", 0, false,
			func(d *Draft) {
				do(d, bump, failure(bump, format.ApplyFailed, "refused at 12:00"))
				d.Announce(begin(d, bump, "us"))
				do(d, bump, failure(bump, format.ApplyFailed, "refused at 12:01"))
				do(d, bump, failure(bump, format.Unhealthy, "not ready"))
			},
			[]string{"1 web 1.0 -> 2.0 failed (ApplyFailed)", "2 web 1.0 -> 2.0 failed (Unhealthy)"}},
		{"a retry after a failed rollback names the way forward", 0, false,
			func(d *Draft) {
				do(d, back, failure(back, format.Unhealthy, "not ready"))
				d.Retry([]format.Subject{"component/other"}, "admin", "")
				d.Retry(nil, "admin", "")
				d.Retry(nil, "admin", "")
			},
			[]string{"1 web 2.0 -> 1.0 failed (Unhealthy)", "2 web 1.0 -> 2.0 retry requested"}},
		{"a repair that changes nothing is no event", 0, false,
			func(d *Draft) { do(d, repair, state.Result{}) },
			nil},
		{"each drift is an event", 0, false,
			func(d *Draft) { do(d, repair, drift); do(d, repair, drift) },
			[]string{"1 web 1.0 drift corrected", "2 web 1.0 drift corrected"}},
		{"while Git is away, drift changes no event that a push may be carrying", 0, true,
			func(d *Draft) { do(d, repair, drift); do(d, repair, drift); *d = *Open(d.Journal, 0, true, noon) },
			[]string{"1 web 1.0 drift corrected"}},
		{"its repeats have one event on Git's return", 0, true,
			func(d *Draft) {
				for _, offline := range []bool{true, true, false} {
					do(d, repair, drift)
					*d = *Open(d.Journal, 0, offline, noon)
				}
				*d = *Open(d.Journal, 0, false, noon)
			},
			[]string{"1 web 1.0 drift corrected", "2 web 1.0 drift corrected, 2 times"}},
		{"drift is no repeat of what Git holds", 0, true,
			func(d *Draft) { do(d, repair, drift); *d = *Open(d.Journal, 1, true, noon); do(d, repair, drift) },
			[]string{"1 web 1.0 drift corrected", "2 web 1.0 drift corrected"}},
		{"a blocker has one event each time it comes", 0, false,
			func(d *Draft) { note(d, conflict); note(d, conflict); note(d); note(d, conflict) },
			[]string{"1 web 2.0 blocked (Conflict)", "2 web 2.0 blocked (Conflict)"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			d := Open(state.Journal{}, tt.pushed, tt.offline, noon)
			tt.act(d)
			var got []string
			for _, e := range d.Events {
				if got = append(got, fmt.Sprint(e.Number, " ", e.Headline())); e.Times > 1 {
					got[len(got)-1] += fmt.Sprintf(", %d times", e.Times)
				}
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("events are %q, want %q", got, tt.want)
			}
		})
	}
}

func TestEachMergedRepairIsNewsOnce(t *testing.T) {
	repair, drift := step(state.Repair, v1, v1), state.Result{Changed: configMap}
	var j state.Journal
	for n := range 3 {
		d := Open(j, 0, true, noon.Add(time.Duration(n)*time.Hour))
		if do(d, repair, drift); len(d.News) != 1 {
			t.Errorf("a repair brought the news %v", d.News)
		}
		j = d.Journal
	}
	d := Open(j, 0, false, noon.Add(3*time.Hour))
	if len(d.News) > 0 || !d.Changed || len(j.Repairs) != 1 {
		t.Errorf("on Git's return: news %v, changed %v, and the journal as read has %v", d.News, d.Changed, j.Repairs)
	}
	if e := d.Events[1]; !e.Started.Equal(noon.Add(time.Hour)) || !e.Finished.Equal(noon.Add(2*time.Hour)) {
		t.Errorf("the event lasts from %v to %v, want from the first repeat to the last", e.Started, e.Finished)
	}
}

func TestARollbackIsDueOnlyWithSomewhereToGoBackFromAndTo(t *testing.T) {
	for name, tt := range map[string]struct {
		edit func(*state.Step, *state.Inventory)
		want state.RollbackState
	}{
		"a failed bump":       {func(*state.Step, *state.Inventory) {}, state.RollbackDue},
		"not asked for":       {func(s *state.Step, _ *state.Inventory) { s.Component.Rollback = false }, ""},
		"never healthy":       {func(_ *state.Step, i *state.Inventory) { i.Healthy = nil }, ""},
		"nothing was applied": {func(_ *state.Step, i *state.Inventory) { i.Applied.Version = v1 }, ""},
		"a failed rollback":   {func(s *state.Step, _ *state.Inventory) { s.Action = state.Rollback }, state.RollbackOver},
	} {
		d, s := Open(state.Journal{}, 0, false, noon), step(state.Apply, v1, v2)
		result := failure(s, format.Unhealthy, "not ready")
		s.Component.Rollback = true
		tt.edit(&s, &result.Inventory)
		if do(d, s, result); d.Failures[web].Rollback != tt.want {
			t.Errorf("%s: rollback is %q, want %q", name, d.Failures[web].Rollback, tt.want)
		}
	}
}

func TestASuccessorKeepsTheDeadlineIfOnlyWaitingIsLeft(t *testing.T) {
	first, s := Open(state.Journal{}, 0, false, noon), step(state.Apply, v1, v2)
	begin(first, s, "us")
	for puts, want := range []time.Duration{time.Minute, time.Hour + time.Minute} {
		s.Put = make([]state.Manifest, puts)
		d := Open(first.Journal, 0, false, noon.Add(time.Hour))
		if got := begin(d, s, "them").Deadline.Sub(noon); got != want || !d.InHand[web].Started.Equal(noon) {
			t.Errorf("with %d to put: deadline after %s and start %s, want %s and noon", puts, got, d.InHand[web].Started, want)
		}
	}
}

func TestTheJournalKeepsAllUnpushedEventsAnd200More(t *testing.T) {
	j := state.Journal{LastEvent: 600}
	for n := range j.LastEvent {
		j.Events = append(j.Events, format.Event{Number: n + 1})
	}
	if d := Open(j, 300, false, noon); d.Events[0].Number != 101 || len(d.Events) != 500 || d.Changed || j.Events[0].Number != 1 {
		t.Errorf("kept %d events from %d, changed %t; the original starts at %d", len(d.Events), d.Events[0].Number, d.Changed, j.Events[0].Number)
	}
}

func TestABlockerInAnotherEncodingIsNotNewAfterStoring(t *testing.T) {
	blocker := format.Finding{Subject: web, Reason: format.RenderFailed, Message: "caf\xe9.yaml is missing"}
	d := Open(state.Journal{}, 0, false, noon)
	note(d, blocker)
	var stored state.Journal
	if data, err := json.Marshal(d.Journal); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatal("the journal cannot be stored:", err)
	}
	d = Open(stored, 1, false, noon)
	if note(d, blocker); d.Changed {
		t.Errorf("it is news again: %+v", d.News)
	}
}
