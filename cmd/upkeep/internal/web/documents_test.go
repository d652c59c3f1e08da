package web

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestRoute(t *testing.T) {
	step := func(subject format.Subject, from, to string, wait format.Reason) plan.Step {
		return plan.Step{Wait: wait, Subject: subject, From: parse[format.Version](t, from), To: parse[format.Version](t, to)}
	}
	hops := []plan.Step{step("control-plane", "1.32.3", "1.33.4", format.OutsideWindow), step("control-plane", "1.33.4", "1.34.3", "")}
	for _, tt := range []struct {
		name, status string
		steps        []plan.Step
		want         []string
	}{
		{"only a subject's first step waits", `{phase: Waiting}`, hops,
			[]string{"control-plane 1.32.3 -> 1.33.4 Waiting", "control-plane 1.33.4 -> 1.34.3 Ahead"}},
		{"a step in hand runs on after its window has closed",
			`{phase: Upgrading, history: [{subject: control-plane, to: 1.33.4, result: Started}]}`, hops[:1],
			[]string{"control-plane 1.32.3 -> 1.33.4 Running"}},
		{"a hop whose version shows already comes before the next",
			`{phase: Upgrading, history: [{subject: control-plane, from: 1.32.3, to: 1.33.4, result: Started}]}`, hops[1:],
			[]string{"control-plane 1.32.3 -> 1.33.4 Running", "control-plane 1.33.4 -> 1.34.3 Ahead"}},
		{"a pool that has stopped between nodes waits",
			`{phase: Waiting, next: {subject: pool/a, reason: Frozen}, pools: {a: {rolling: {done: 1, total: 2}}}, history: [{subject: pool/a, to: 1.33.4, result: Started}]}`,
			[]plan.Step{step("pool/a", "1.32.3", "1.33.4", "")}, []string{"pool/a 1.32.3 -> 1.33.4 Waiting"}},
		{"a failed bump starts from the last healthy version",
			`{phase: Failed, components: {web: {desired: 2.0.0, observed: 1.0.0}}, failures: [{subject: component/web, reason: Unhealthy}]}`,
			[]plan.Step{step("component/web", "2.0.0", "2.0.0", "")}, []string{"web 1.0.0 -> 2.0.0 Failed"}},
		{"completed steps come oldest first, and a pause is none",
			`{history: [{subject: cluster, result: Completed}, {subject: component/b, result: Completed}, {subject: component/b, result: Failed}, {subject: component/a, result: Completed}]}`,
			nil, []string{"a Done", "b Done"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var got []string
			for _, s := range route(parse[format.Status](t, tt.status), tt.steps) {
				got = append(got, fmt.Sprint(format.Move(s.Subject, s.From, s.To), " ", s.State))
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("route() = %q, want %q", got, tt.want)
			}
		})
	}
}

func TestCalendar(t *testing.T) {
	now := time.Date(2027, 3, 1, 3, 0, 0, 0, time.UTC)
	for _, tt := range []struct{ name, windows, want string }{
		{"an open window is listed", `[{start: "0 2 1 * *", duration: 4h}]`, `[{"from":"2027-03-01T02:00:00Z","until":"2027-03-01T06:00:00Z"}]`},
		{"windows that overlap are one", `[{start: "0 2,3 9 * *", duration: 2h}, {start: "0 5 9 * *", duration: 1h}]`,
			`[{"from":"2027-03-09T02:00:00Z","until":"2027-03-09T06:00:00Z"}]`},
		{"a distant window is listed once, in its zone", `[{start: "0 2 1 7 *", duration: 1h, timezone: Europe/Berlin}]`,
			`[{"from":"2027-07-01T02:00:00+02:00","until":"2027-07-01T03:00:00+02:00"}]`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := json.Marshal(newCalendar(format.Calendar{Windows: parse[[]format.Window](t, tt.windows)}, now).Windows)
			if err != nil || string(got) != tt.want {
				t.Errorf("windows = %s, %v; want %s", got, err, tt.want)
			}
		})
	}
}

func TestSkews(t *testing.T) {
	one := 1
	for _, tt := range []struct {
		name, status string
		rule         format.Kubernetes
		want         string
	}{
		{"the oldest kubelet counts against the newest API server",
			`{kubernetes: {observed: 1.33.4, apiServers: [1.33.4, 1.34.3]}, pools: {a: {observed: [1.31.2, 1.33.4]}}}`, format.Kubernetes{}, "[{pool/a 1.31.2 3 3 true}]"},
		{"an empty pool counts as it was driven, under the cluster's own limit",
			`{kubernetes: {observed: 1.34.3}, pools: {a: {driven: 1.34.3}, b: {}}}`, format.Kubernetes{MaxKubeletSkew: &one}, "[{pool/a 1.34.3 0 1 false}]"},
		{"nothing is measured without an API server", `{pools: {a: {observed: [1.31.2]}}}`, format.Kubernetes{}, "[]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := fmt.Sprint(plan.Skews(format.Cluster{Kubernetes: tt.rule}, parse[format.Status](t, tt.status))); got != tt.want {
				t.Errorf("Skews() = %s, want %s", got, tt.want)
			}
		})
	}
}

func TestAFreezeForEverCanBeShown(t *testing.T) {
	freezes := parse[[]format.Freeze](t, `[{from: 2027-01-01, until: 9999-12-31}]`)
	if got, err := json.Marshal(newCalendar(format.Calendar{Freezes: freezes}, time.Now()).Freezes); err != nil || len(got) < len("[{}]") {
		t.Errorf("freezes = %s, %v", got, err)
	}
}
