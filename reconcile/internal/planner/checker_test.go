package planner_test

import (
	"fmt"
	"slices"
	"strings"
)

// This file judges routes. It imports nothing of upkeep's, so that a mistake in
// the planner's versions or policy cannot be made here too.

// A site is a cluster and what is asked of it, in plain text.
type site struct {
	// servers are the control plane's versions, oldest first.
	servers  []string
	target   string
	releases []string
	// suffix is what the vendor adds to each version that it runs.
	suffix  string
	maxSkew *int
	masters group
	pools   []group
	parts   []part
}

// A group is a pool, or the nodes of the control plane.
type group struct {
	name, driver, hold string
	paused             bool
	nodes, skipped     []string
	// driven is the version last given to a pool without nodes.
	driven string
}

// A part is a component. One that runs nothing is yet to be installed.
type part struct {
	name, stage, runs, wants string
	dependsOn                []string
	paused                   bool
	// spans has the oldest and the newest Kubernetes minor of each version.
	spans map[string][2]int
}

// openShifts has each OpenShift's Kubernetes minor, and its oldest kubelet's.
var openShifts = map[string][2]int{
	"4.4": {17, 15}, "4.5": {18, 17}, "4.6": {19, 17}, "4.7": {20, 19}, "4.8": {21, 19},
	"4.17": {30, 29}, "4.18": {31, 29}, "4.19": {32, 31}, "4.20": {33, 31}, "4.21": {34, 33}, "4.22": {35, 33},
	"5.0": {36, 35}, "5.1": {37, 35}, "5.2": {38, 35}, "5.3": {39, 38}, "5.4": {40, 38},
}

// parse returns a version's Kubernetes minor, and its patch or else -1.
func parse(text string) (minor, patch int) {
	major, patch := 0, -1
	_, _ = fmt.Sscanf(text, "%d.%d.%d", &major, &minor, &patch)
	if major != 1 {
		minor = openShifts[fmt.Sprint(major, ".", minor)][0]
	}
	return minor, patch
}

func minorOf(text string) int {
	minor, _ := parse(text)
	return minor
}

func compare(a, b string) int {
	am, ap := parse(a)
	bm, bp := parse(b)
	return slices.Compare([]int{am, ap}, []int{bm, bp})
}

func (s site) openShift() bool { return !strings.HasPrefix(s.servers[0], "1.") }

// oldestUpstream is the oldest kubelet or kube-proxy under an API server.
func oldestUpstream(server int) int {
	if server <= 27 {
		return server - 2
	}
	return server - 3
}

func (s site) bears(server, kubelet int) bool {
	oldest := oldestUpstream(server)
	if s.masters.driver == "kubeadm" && server <= 28 {
		oldest = server - 1
	}
	for _, row := range openShifts {
		if s.openShift() && row[0] == server {
			oldest = row[1]
		}
	}
	if s.maxSkew != nil {
		oldest = max(oldest, server-*s.maxSkew)
	}
	return oldest <= kubelet && kubelet <= server
}

func (p part) suits(server int, version string) bool {
	span := p.spans[version]
	switch own := minorOf(version); {
	case version == "":
		return true
	case p.name == "kube-proxy":
		return oldestUpstream(server) <= own && own <= server
	case p.wants == "kubernetes":
		return server-1 <= own && own <= server
	}
	return p.spans == nil || span[0] <= server && server <= span[1]
}

// movable are the versions of the kubelets that a step of the pool would change.
func (g group) movable() []string {
	if g.driven != "" {
		return []string{g.driven}
	}
	return g.nodes
}

// fault returns a rule that the cluster breaks as it stands.
func (s site) fault() string {
	if minorOf(slices.MaxFunc(s.servers, compare))-minorOf(slices.MinFunc(s.servers, compare)) > 1 {
		return fmt.Sprint("API servers too far apart: ", s.servers)
	}
	for _, server := range s.servers {
		for _, g := range append([]group{s.masters}, s.pools...) {
			for _, kubelet := range slices.Concat(g.movable(), g.skipped) {
				if !s.bears(minorOf(server), minorOf(kubelet)) {
					return fmt.Sprintf("a kubelet of %q at %s under %s", g.name, kubelet, server)
				}
			}
		}
		for _, p := range s.parts {
			if !p.suits(minorOf(server), p.runs) {
				return fmt.Sprintf("%s at %s under %s", p.name, p.runs, server)
			}
		}
	}
	return ""
}

const never = 99

// fewest tries every way for one subject to accompany the control plane, which
// has no choice but to pass each minor, and returns the least number of moves.
func fewest[T any](server, end int, at T, choices []T, fits func(int, T) bool, arrived func(T) bool) int {
	best := never
	for i, next := range append([]T{at}, choices...) {
		cost := min(i, 1)
		switch ahead := server + max(-1, min(1, end-server)); {
		case !fits(server, next):
		case server != end && fits(ahead, next):
			best = min(best, cost+fewest(ahead, end, next, choices, fits, arrived))
		case server == end && arrived(next):
			best = min(best, cost)
		}
	}
	return best
}

// fewestDrains is how often a pool has to move for the cluster to end at goal.
func (s site) fewestDrains(g group, goal string) int {
	start, end := minorOf(s.servers[0]), minorOf(goal)
	if g.hold != "" {
		goal = g.hold
	}
	var choices [][]string
	if !g.paused && len(g.movable()) > 0 {
		choices = [][]string{{goal}}
		for minor := min(start, end) - 3; minor <= max(start, end); minor++ {
			if g.hold == "" || minor < minorOf(goal) {
				choices = append(choices, []string{fmt.Sprintf("1.%d.0", minor)})
			}
		}
	}
	fits := func(server int, nodes []string) bool {
		return !slices.ContainsFunc(slices.Concat(nodes, g.skipped), func(v string) bool { return !s.bears(server, minorOf(v)) })
	}
	return fewest(start, end, g.movable(), choices, fits, func(nodes []string) bool { return g.paused || s.arrived(nodes, goal) })
}

// arrived reports whether kubelets are at a goal. They do not tell OpenShift's patch.
func (s site) arrived(nodes []string, goal string) bool {
	return !slices.ContainsFunc(nodes, func(v string) bool { return minorOf(v) != minorOf(goal) || !s.openShift() && compare(v, goal) != 0 })
}

// fewestChanges is how often a component has to move for the cluster to end at goal.
func (s site) fewestChanges(p part, goal string) int {
	var choices []string
	if !p.paused {
		choices = []string{p.wants}
		for version := range p.spans {
			choices = append(choices, version)
		}
	}
	return fewest(minorOf(s.servers[0]), minorOf(goal), p.runs, choices, p.suits, func(v string) bool { return v == p.wants })
}
