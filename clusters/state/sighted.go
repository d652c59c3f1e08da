package state

// Sighted is a pool or the control plane as it was last seen.
type Sighted struct{}
