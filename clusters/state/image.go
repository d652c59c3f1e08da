package state

// Images is what is known about container images.
type Images struct{}
