package state

// Calls are the deprecated APIs that clients have called.
type Calls struct{}
