package format

// Progress is news from work under way, for a person to watch. It is never stored.
type Progress struct {
	Cluster string // empty for news about the repository
	Subject Subject
	Kind    ProgressKind
	Text    string
	// Event is set for the kind Happened.
	Event Event
}

// A ProgressKind says how a piece of news is to be shown.
type ProgressKind int

// The kinds of news.
const (
	// Working replaces the last Working of its subject.
	Working ProgressKind = iota
	// Idle ends a subject's Working.
	Idle
	// Happened is an event, just journalled.
	Happened
	Notice
	Warning
)
