package state

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Goal is what the cluster must show before a task counts as done, whatever
// its driver has reported.
type Goal struct {
	Version format.Version
	Back    bool
	// Servers asks for the control plane's servers at Version: all of them, or
	// with Node, that node's API server, and its others ready.
	Servers bool
	// Steady asks for a control plane that has stayed healthy for a while.
	// [Goal.Unmet] checks one moment of that.
	Steady bool
	// Nodes must number at least Size, and be Ready, with their kubelets at
	// Version if Kubelets is set. Node narrows the last two to one node.
	Nodes    format.Selection
	Node     string
	Kubelets bool
	Size     int
	// Arrived is how many of Nodes have to be Ready at Version once Node is gone.
	Arrived int
	// Component, if set, is instead an observed component that must be healthy at Version.
	Component *format.Component
}

// IsZero reports whether there is nothing to wait for.
func (g Goal) IsZero() bool { return g.Version.IsZero() && g.Size == 0 }

// Unmet says what is still missing, or "" if nothing is. It reads the cluster's
// Nodes; its Control if Servers or Steady is set; its Sightings for a Component.
func (g Goal) Unmet(seen Cluster) string {
	if g.Component != nil {
		s := seen.Sightings[g.Component.Name]
		if !s.Version.Meets(g.Version) {
			return fmt.Sprintf("%s is at %s", g.Component.Name, s.Version)
		}
		return s.Health.Problem
	}
	if missing := g.servers(seen.Control); g.Servers && missing != "" {
		return missing
	}
	if g.Steady && seen.Problem != "" {
		return seen.Problem
	}
	return g.nodes(Select(seen.Nodes, g.Nodes))
}

func (g Goal) servers(c Control) string {
	for _, s := range c.Servers {
		switch {
		case g.Node != "" && s.Node != g.Node:
		case !s.Version.Reaches(g.Version.Release(), g.Back) && (g.Node == "" || s.Program == APIServer):
			return fmt.Sprintf("%s on %s is at %s", s.Program, s.Node, s.Version)
		case !s.Ready:
			return fmt.Sprintf("%s on %s is not ready", s.Program, s.Node)
		}
	}
	if g.Node != "" {
		if len(c.Servers) > 0 && !slices.ContainsFunc(c.Servers, func(s Server) bool { return s.Node == g.Node && s.Program == APIServer }) {
			return fmt.Sprintf("%s on %s has not come back", APIServer, g.Node)
		}
		return ""
	}
	for _, v := range c.APIServers {
		if !v.Reaches(g.Version, g.Back) {
			return "an API server is at " + v.String()
		}
	}
	if len(c.Platform) > 0 && !c.Platform[0].Reaches(g.Version, g.Back) {
		return "the ClusterVersion has completed only " + c.Platform[0].String()
	}
	return ""
}

func (g Goal) nodes(nodes []Node) string {
	nodes = slices.DeleteFunc(nodes, func(n Node) bool { return n.Skip != "" })
	var old, unready []string
	arrived, present := 0, g.Node == ""
	for _, n := range nodes {
		reached := !g.Kubelets || n.Kubelet.Reaches(g.Version, g.Back)
		if reached && n.Ready {
			arrived++
		}
		if g.Node != "" && n.Name != g.Node {
			continue
		}
		present = true
		if !reached {
			old = append(old, fmt.Sprintf("%s (%s)", n.Name, n.Kubelet))
		} else if !n.Ready {
			unready = append(unready, n.Name)
		}
	}
	switch {
	case len(old) > 0:
		return "not yet at " + g.Version.String() + ": " + format.List(old)
	case len(unready) > 0:
		return "not Ready: " + format.List(unready)
	case !present && arrived < g.Arrived:
		return g.Node + " is gone, and no node has replaced it"
	case len(nodes) < g.Size:
		return fmt.Sprintf("there are %d of %d nodes", len(nodes), g.Size)
	}
	return ""
}
