package state

// A Census is what could be read of a cluster that no repository describes yet.
type Census struct {
	Cluster
	// Apps are its Deployments, DaemonSets and StatefulSets, in order.
	Apps []App
	// Forbidden names what the credentials may not read.
	Forbidden []string
	// Whole means that its id, control plane and nodes were all read.
	Whole bool
}

// An App is a workload, with the image of its first container.
type App struct {
	Ref
	Image string
	// Owner is the deployment tool that runs it, if one is known.
	Owner string
}
