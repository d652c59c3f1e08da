package format

import "strings"

// A Subject is what a step, finding or event is about.
type Subject string

// The subjects that have no name of their own.
const (
	WholeCluster Subject = "cluster"
	ControlPlane Subject = "control-plane"
)

// ComponentSubject returns "component/NAME".
func ComponentSubject(name string) Subject { return Subject("component/" + name) }

// PoolSubject returns "pool/NAME".
func PoolSubject(name string) Subject { return Subject("pool/" + name) }

// NodeSubject returns "node/NAME".
func NodeSubject(name string) Subject { return Subject("node/" + name) }

// Component returns the component that s names, if it names one.
func (s Subject) Component() (string, bool) { return strings.CutPrefix(string(s), "component/") }

// IsNode reports whether s names a node.
func (s Subject) IsNode() bool { return strings.HasPrefix(string(s), "node/") }

// Valid reports whether s names the control plane, a pool or a component.
func (s Subject) Valid() bool {
	kind, name, _ := strings.Cut(string(s), "/")
	return s == ControlPlane || name != "" && (kind == "pool" || kind == "component")
}

// Short is s as people say it: a component goes by its name alone.
func (s Subject) Short() string {
	name, _ := s.Component()
	return name
}
