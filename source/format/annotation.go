package format

// The annotations that a manifest may have. Package render refuses any other value.
const (
	// PruneAnnotation, with the value disabled, keeps an object from being deleted.
	PruneAnnotation = "upkeep.sh/prune"
	// RecreateAnnotation is enabled if an object may be replaced when an immutable field changes, or disabled.
	RecreateAnnotation = "upkeep.sh/recreate"
	// ApplyAnnotation, with the value once, has an object created and then left alone.
	ApplyAnnotation = "upkeep.sh/apply"
	// HookAnnotation lists when a Job is run, such as pre-install,pre-upgrade.
	HookAnnotation = "upkeep.sh/hook"
)
