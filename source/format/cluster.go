package format

// A Cluster is what one cluster should run, with the fleet's defaults and
// groups and each component's own settings already merged in.
type Cluster struct {
	Name        string
	File        string
	Description string
	Context     string
	Labels      map[string]string
	// PausedAt is the file and line that pause the cluster, if any do.
	PausedAt     string
	Kubernetes   Kubernetes
	ControlPlane Pool
	// Pools are in the order of their upgrade, and end with Unassigned.
	Pools      []Pool
	Vars       map[string]string
	Components []Component // by name
	// Disabled are the components that the cluster opts out of. Their paused
	// and prune settings still govern their removal.
	Disabled []Component
	Accept   []Acceptance
	Calendar
	// Wave is the name of one of the fleet's Waves, or empty for after them all.
	Wave  string
	Waves []Wave
	// Faults make the cluster Invalid; nothing else in it is then reliable.
	Faults []Finding
}

// MovesAlone reports whether upkeep moves a pool apart from any change of
// kubernetes, so that it has a soak of its own.
func (c Cluster) MovesAlone(pool Pool) bool {
	external := c.Kubernetes.Version.IsZero() && !c.Kubernetes.FollowsKubelets
	return pool.Driver != External && !pool.Paused && (external || !pool.Version.IsZero())
}
