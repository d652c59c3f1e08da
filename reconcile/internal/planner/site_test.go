package planner_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A voyage shows a site to the planner, and lets steps change it.
type voyage struct {
	*world
	site    site
	cluster format.Cluster
}

func (s site) begin() *voyage {
	v := &voyage{world: running(nil), site: s.clone(), cluster: s.file()}
	v.APIServers = nil // Whatever is said to run was installed somehow.
	var installed builds
	for _, p := range s.parts {
		if p.runs != "" {
			installed = append(installed, app(p.name, p.runs, stage(p.inStage()), dependsOn(p.dependsOn...)))
		}
	}
	for v.advance(v.decide(installed)) {
	}
	v.look()
	return v
}

func (p part) inStage() format.Stage { return cmp.Or(format.Stage(p.stage), format.DefaultStage) }

func (s site) clone() site {
	s.pools, s.parts = slices.Clone(s.pools), slices.Clone(s.parts)
	return s
}

func optional(text string) (v format.Version) {
	if text != "" {
		v = version(text)
	}
	return v
}

// file is the site's cluster file.
func (s site) file() format.Cluster {
	pool := func(g group) format.Pool {
		return format.Pool{Name: g.name, Nodes: format.Selection{Any: []string{"pool=" + g.name}},
			Driver: cmp.Or(format.Driver(g.driver), format.CommandDriver), Version: optional(g.hold), Paused: g.paused}
	}
	c := format.Cluster{Name: "prod", File: "clusters/prod.yaml", ControlPlane: pool(s.masters)}
	if c.Kubernetes.FollowsKubelets = s.target == "kubelets"; !c.Kubernetes.FollowsKubelets {
		c.Kubernetes.Version = optional(s.target)
	}
	if c.Kubernetes.MaxKubeletSkew = s.maxSkew; s.openShift() {
		c.Kubernetes.Distribution = format.OpenShift
	}
	for _, r := range s.releases {
		c.Kubernetes.Releases = append(c.Kubernetes.Releases, format.Release{Version: version(r)})
	}
	for _, g := range s.pools {
		c.Pools = append(c.Pools, pool(g))
	}
	if !slices.ContainsFunc(s.pools, func(g group) bool { return g.name == format.Unassigned }) {
		c.Pools = append(c.Pools, pool(group{name: format.Unassigned, driver: "external"}))
	}
	for _, p := range s.parts {
		component := app(p.name, p.wants, stage(p.inStage()), dependsOn(p.dependsOn...)).Component
		component.Paused, component.Versions = p.paused, map[format.Version]format.Support{}
		for text, span := range p.spans {
			var supported format.Range
			if err := supported.UnmarshalText(fmt.Appendf(nil, ">=1.%d <=1.%d", span[0], span[1])); err != nil {
				panic(err)
			}
			component.Versions[version(text)] = format.Support{Kubernetes: supported}
		}
		c.Components = append(c.Components, component)
	}
	return c
}

// look observes the site's control plane and nodes.
func (v *voyage) look() {
	s := v.site
	reported := func(text string) format.Version {
		if !strings.HasPrefix(text, "1.") {
			text = fmt.Sprintf("1.%d.0", minorOf(text))
		}
		return version(text + s.suffix)
	}
	v.Control, v.Nodes, v.Journal.Driven = state.Control{}, nil, map[string]format.Version{}
	for _, server := range s.servers {
		if v.APIServers = append(v.APIServers, reported(server)); s.openShift() {
			v.Platform = append(v.Platform, version(server))
		}
	}
	for _, g := range append([]group{s.masters}, s.pools...) {
		for i, kubelet := range slices.Concat(g.nodes, g.skipped) {
			n := state.Node{Name: fmt.Sprint(cmp.Or(g.name, "master"), "-", i), Labels: map[string]string{"pool": g.name}, Kubelet: reported(kubelet), Ready: true}
			if i >= len(g.nodes) {
				n.Skip = "bad disk"
			}
			v.Nodes = append(v.Nodes, n)
		}
		if g.driven != "" {
			v.Journal.Driven[g.name] = version(g.driven)
		}
	}
}

// plan makes the three calls of a pass.
func (v *voyage) plan() planner.Plan {
	var rendered builds
	for _, c := range route.Find(v.cluster, v.Cluster, v.at.Now).Components() {
		b := app(c.Name, c.Version.String())
		if b.Component = c; c.Observe != nil {
			b.Objects = nil
		}
		rendered = append(rendered, b)
	}
	return planner.Decide(planner.Prepare(v.cluster, rendered, v.Cluster), v.Cluster, v.at)
}

// picked is the version that a provider runs when it is asked for one.
func picked(asked string) string {
	if strings.Count(asked, ".") == 1 {
		return asked + ".7"
	}
	return asked
}

// take changes the site as a step would, and returns a rule that it breaks on the way.
func (s *site) take(step planner.Step) (fault string) {
	to := picked(step.To.Version.String())
	move := func(versions []string, back bool) []string {
		return each(versions, func(v string) string {
			if order := compare(v, to); order == 0 || order > 0 == back {
				return to
			}
			return v
		})
	}
	back := !step.From.IsZero() && compare(step.From.String(), to) > 0
	if step.Subject == format.ControlPlane {
		// Old and new serve side by side for a while. The kubelets follow, or going back, lead.
		during := *s
		if during.servers = append(slices.Clone(s.servers), to); back {
			during.masters.nodes = nil
		}
		fault = during.fault()
		s.servers, s.masters.nodes = slices.Compact(move(s.servers, back)), move(s.masters.nodes, back)
	}
	for i, g := range s.pools {
		if step.Subject != format.PoolSubject(g.name) {
			continue
		}
		if s.pools[i].nodes = move(g.nodes, back); len(g.nodes) == 0 {
			s.pools[i].driven = to
		}
		if g.paused || g.hold != "" && !back && compare(to, g.hold) > 0 {
			fault = "a held pool moves"
		}
	}
	for i, p := range s.parts {
		if step.Subject == format.ComponentSubject(p.name) && step.Moves() {
			s.parts[i].runs = to
		}
	}
	return cmp.Or(fault, s.fault())
}

// take has a step succeed.
func (v *voyage) take(step planner.Step) (fault string) {
	if step.Action != state.Upgrade {
		v.succeed(step.Step)
	}
	fault = v.site.take(step)
	v.look()
	return fault
}

// possible are the steps that upkeep could start, or is waiting for someone else to.
func possible(p planner.Plan) []planner.Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s planner.Step) bool {
		if s.Driver == format.External && s.Wait == format.WaitingForExternal {
			s.Wait = ""
		}
		return !s.Ready()
	})
}
