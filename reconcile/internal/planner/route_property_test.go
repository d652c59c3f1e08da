package planner_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A drawing makes up one site, which starts within the policy.
type drawing struct {
	*rapid.T
	site
	start, end int
}

func (d drawing) number(least, most int) int { return rapid.IntRange(least, most).Draw(d.T, "number") }
func (d drawing) oneIn(n int) bool           { return d.number(1, n) == n }
func pick[T any](d drawing, choices ...T) T  { return rapid.SampledFrom(choices).Draw(d.T, "choice") }

// drawSite also returns the version at which the control plane is to end.
func drawSite(t *rapid.T) (s site, goal string) {
	d := drawing{T: t}
	openShift, back := d.oneIn(5), d.oneIn(4)
	name := func(minor, patch int) string {
		for text, row := range openShifts {
			if openShift && row[0] == minor {
				return fmt.Sprint(text, ".", patch)
			}
		}
		return fmt.Sprintf("1.%d.%d", minor, patch)
	}
	if d.start = d.number(22, 31); openShift {
		d.start = d.number(33, 36)
	}
	d.end = d.start + pick(d, 2, 3, 4, 1, 0)
	d.masters.driver = pick(d, "command", "manifests", "external", "kubeadm", "node-job")
	patch := d.number(2, 4)
	if back {
		d.start, d.end, d.masters.driver, patch = d.end, d.start, "command", 6
	}
	if openShift && d.masters.driver == "kubeadm" {
		d.masters.driver = "manifests"
	}
	providerPicks := !back && d.start != d.end && d.masters.driver != "kubeadm" && d.oneIn(4)
	if providerPicks {
		patch = 7
	}
	d.servers, d.target, d.suffix = []string{name(d.start, patch)}, name(d.end, 5), pick(d, "", "-gke.27", "-eks-bbe087e", "+k3s1", "+rke2r2")
	goal = d.target
	for minor := min(d.start, d.end); minor <= max(d.start, d.end); minor++ {
		switch {
		case providerPicks:
			d.releases = append(d.releases, strings.TrimSuffix(name(minor, 0), ".0"))
		case minor != d.start || d.oneIn(2):
			d.releases = append(d.releases, name(minor, 5), name(minor, 3))
		}
	}
	if providerPicks {
		d.target, goal = strings.TrimSuffix(goal, ".5"), name(d.end, 7)
	}
	if d.oneIn(4) {
		most := pick(d, 1, 2, 3, 0)
		d.maxSkew = &most
	}

	kubelet := func() string {
		minor := d.start - d.number(0, 3)
		for !d.bears(d.start, minor) {
			minor++
		}
		return fmt.Sprintf("1.%d.%d", minor, d.number(1, 2))
	}
	if d.masters.nodes = []string{d.servers[0]}; !back && d.oneIn(6) {
		d.masters.nodes = append(d.masters.nodes, kubelet())
	}
	if d.oneIn(12) {
		d.masters.skipped = []string{kubelet()}
	}
	for _, pool := range []string{"infra", "workers", format.Unassigned}[:d.number(0, 3)] {
		g := group{name: pool, driver: pick(d, "command", "node-job", "manifests", "node-command", "external"), nodes: []string{kubelet()}}
		switch kind := d.number(0, 11); {
		case pool == format.Unassigned:
			g.driver = "external"
		case kind == 11:
			g.paused = true
		case kind == 10:
			g.skipped = []string{kubelet()}
		case kind == 9 && minorOf(g.nodes[0]) <= d.end && (!openShift || minorOf(g.nodes[0]) >= 30):
			g.hold = name(d.number(minorOf(g.nodes[0]), d.end), 2)
		case kind == 8:
			g.nodes = nil
		case kind == 7 && !openShift:
			g.driver, g.driven, g.nodes = "command", g.nodes[0], nil
		case kind >= 5 && !back:
			g.nodes = append(g.nodes, kubelet())
		}
		d.pools = append(d.pools, g)
	}

	for _, component := range []string{"a", "b", "c", "d"}[:d.number(0, 4)] {
		d.parts = append(d.parts, d.drawPart(component))
	}
	if !openShift && d.oneIn(2) {
		d.parts = append(d.parts, part{name: "kube-proxy", runs: name(d.start-d.number(0, 1), 2), wants: "kubernetes"})
	}
	if !openShift && d.oneIn(3) {
		d.parts = append(d.parts, part{name: "cloud", stage: "cloud-controller-manager", runs: name(d.start-d.number(0, 1), 2), wants: "kubernetes"})
	}
	halfway := d.site
	if halfway.servers = []string{d.servers[0], name(d.start+1, 3)}; d.end > d.start && d.oneIn(4) && halfway.fault() == "" {
		return halfway, goal
	}
	return d.site, goal
}

// drawPart draws a component whose later versions support no older Kubernetes than its earlier ones.
func (d drawing) drawPart(name string) part {
	p := part{name: name, stage: pick(d, "addons", "webhooks", "workloads", "aggregated-apis"), spans: map[string][2]int{}}
	for _, earlier := range d.parts {
		if earlier.inStage().Rank() <= p.inStage().Rank() && d.oneIn(3) {
			p.dependsOn = append(p.dependsOn, earlier.name)
		}
	}
	oldest := min(d.start, d.end) - d.number(0, 1)
	newest := oldest + d.number(1, 2)
	for i := range 5 {
		p.spans[fmt.Sprint(i+2, ".0.0")] = [2]int{oldest, newest}
		oldest = min(oldest+d.number(0, 2), newest+d.number(0, 9)/9)
		newest = max(oldest, newest+pick(d, 1, 2, 0))
	}
	suiting := func(minor int) string {
		all := slices.Sorted(maps.Keys(p.spans))
		if fit := slices.DeleteFunc(slices.Clone(all), func(v string) bool { return !p.suits(minor, v) }); len(fit) > 0 && !d.oneIn(20) {
			return pick(d, fit...)
		}
		return pick(d, all...)
	}
	if p.runs, p.wants = suiting(d.start), suiting(d.end); !p.suits(d.start, p.runs) || d.oneIn(10) {
		p.runs = ""
	} else if d.oneIn(15) {
		p.paused, p.wants = true, p.runs
	}
	if d.oneIn(5) {
		p.spans = nil
	}
	return p
}

// A log has the moves of each subject, and under "" those that take a driver.
type log map[format.Subject][]string

func (l log) add(s site, step planner.Step) {
	if !step.Moves() {
		return
	}
	line := fmt.Sprint(step.Subject, " to ", picked(step.To.Version.String()), " under ", s.servers)
	if l[step.Subject] = append(l[step.Subject], line); step.Driver != "" {
		l[""] = append(l[""], line)
	}
}

func TestEveryRouteIsSafeShortAndFollowed(t *testing.T) {
	outcomes := map[format.Reason]int{}
	rapid.Check(t, func(t *rapid.T) {
		s, goal := drawSite(t)
		v := s.begin()
		v.cluster.Accept = []format.Acceptance{{Reason: format.Downgrade, Subject: format.ControlPlane}}
		first := v.plan()
		t.Logf("%+v\n%s", s, strings.Join(describe(first), "\n"))
		taken := sail(t, v)
		if len(first.Blockers) > 0 {
			outcomes[first.Blockers[0].Reason]++
			checkRefusal(t, s, goal, first, taken)
			return
		}
		outcomes[""]++

		end, printed := s.clone(), log{}
		for _, step := range first.Steps {
			printed.add(end, step)
			if fault := end.take(step); fault != "" {
				t.Fatalf("the printed route has %s, at its step of %s", fault, step.Subject)
			}
		}
		checkEnd(t, "the printed route", s, end, goal, printed)
		checkEnd(t, "the loop", s, v.site, goal, taken)
		if last := v.plan(); len(last.Steps)+len(last.Blockers) > 0 {
			t.Fatalf("the loop is stuck at %q", describe(last))
		}
		// While upkeep waits for someone else, components that can go ahead do.
		waits := slices.ContainsFunc(first.Steps, func(s planner.Step) bool { return s.Driver == format.External })
		if !slices.Equal(printed[""], taken[""]) || !waits && !maps.EqualFunc(printed, taken, slices.Equal) {
			t.Fatalf("printed %q\nbut took %q", printed, taken)
		}
	})
	t.Log(outcomes)
	if outcomes[""] == 0 || outcomes[format.Incompatible] == 0 || outcomes[format.KubeletSkew] == 0 {
		t.Errorf("the sites are too much alike: %v", outcomes)
	}
}

// sail decides afresh after each step, and takes any that is possible.
func sail(t *rapid.T, v *voyage) log {
	taken := log{}
	for range 100 {
		steps := possible(v.plan())
		if len(steps) == 0 {
			return taken
		}
		step := steps[rapid.IntRange(0, len(steps)-1).Draw(t, "first to finish")]
		taken.add(v.site, step)
		if fault := v.take(step); fault != "" {
			t.Fatalf("the loop comes to %s, by %q", fault, taken)
		}
	}
	t.Fatalf("the steps never end: %q", taken)
	return nil
}

func checkRefusal(t *rapid.T, s site, goal string, p planner.Plan, taken log) {
	if len(taken[""]) > 0 {
		t.Fatalf("a barred way is begun: %q", taken[""])
	}
	cost := map[format.Subject]int{format.ControlPlane: s.fewestDrains(s.masters, goal)}
	for _, g := range s.pools {
		cost[format.PoolSubject(g.name)] = s.fewestDrains(g, goal)
	}
	for _, c := range s.parts {
		cost[format.ComponentSubject(c.name)] = s.fewestChanges(c, goal)
	}
	for _, f := range p.Blockers {
		// A pool that has never been driven shares the lot of the control plane's own nodes.
		if cost[f.Subject] < never && cost[format.ControlPlane] < never || f.Reason != format.Incompatible && f.Reason != format.KubeletSkew {
			t.Fatalf("there is a way, and yet %s: %v", f.Reason, f)
		}
	}
}

func checkEnd(t *rapid.T, who string, start, end site, goal string, moves log) {
	if !slices.Equal(end.servers, []string{goal}) || !end.arrived(end.masters.nodes, goal) {
		t.Fatalf("%s leaves the control plane at %s, with kubelets at %s", who, end.servers, end.masters.nodes)
	}
	for i, g := range end.pools {
		want, count := goal, len(moves[format.PoolSubject(g.name)])
		if g.hold != "" {
			want = g.hold
		}
		if !g.paused && !end.arrived(g.movable(), want) {
			t.Fatalf("%s leaves %s at %s", who, g.name, g.movable())
		}
		if least := start.fewestDrains(start.pools[i], goal); count != least && len(start.pools[i].movable()) > 0 {
			t.Fatalf("%s moves %s %d times, and the fewest is %d", who, g.name, count, least)
		}
	}
	for i, p := range end.parts {
		if p.wants == "kubernetes" {
			p.wants = goal
		} else if count, least := len(moves[format.ComponentSubject(p.name)]), start.fewestChanges(start.parts[i], goal); count != least {
			t.Fatalf("%s moves %s %d times, and the fewest is %d", who, p.name, count, least)
		}
		if p.runs != p.wants {
			t.Fatalf("%s leaves %s at %s", who, p.name, p.runs)
		}
	}
}
