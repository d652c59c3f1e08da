package source

// Access says how to authenticate to a Git server, and how to recognise it.
type Access struct{}
