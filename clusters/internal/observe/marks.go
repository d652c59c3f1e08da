package observe

// The marks by which upkeep finds its own work again. A later release has to
// find them too, so they never change.
const (
	// CordonAnnotation marks a cordon as upkeep's. It comes and goes in the same
	// patch as the cordon, and is never put on a node that is cordoned already.
	CordonAnnotation = "upkeep.sh/cordoned"
	// RunAnnotation says for which change a hook's Job was made.
	RunAnnotation = "upkeep.sh/hook-run"
	// PrePullLabel is on the pods and Secrets that a pre-pull makes. Its value is
	// the ID that the inventory has for that pre-pull.
	PrePullLabel = "upkeep.sh/pre-pull"
)
