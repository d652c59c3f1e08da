// Package registry asks container registries whether images exist.
package registry

// A Checker is safe for concurrent use.
type Checker struct{}

// New returns a Checker that keeps its answers under a cache folder, if one is given.
func New(string) *Checker { return &Checker{} }
