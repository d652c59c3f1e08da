package format

import "time"

// Progress is news from work under way, for a person or a monitor to watch. It is never stored.
type Progress struct {
	Cluster string // empty for news about the repository
	Subject Subject
	Kind    ProgressKind
	Text    string
	// Event is set for the kinds Happened and Troubled.
	Event Event
	// Look is set for the kind Looked, and Git for GitAnswered.
	Look *Look
	Git  GitHealth
}

// A Look is how a cluster stands, which may be ahead of its status file.
type Look struct {
	Cluster Cluster
	Status  Status
	// At is zero if nothing could be learnt, and the status is only the last known.
	At time.Time
	// Final means that it ends a pass.
	Final bool
}

// GitHealth is how the last fetch and the last push went.
type GitHealth struct {
	// Fetched is when a fetch last worked.
	Fetched time.Time
	// FetchFault and PushFault say why they fail, if they do.
	FetchFault, PushFault string
	// Held means that nothing new starts, since Git refuses pushes or has been away too long.
	Held bool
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

	// The rest are for monitors. A person hears the same from a Notice or a Warning.

	// Looked comes at the end of each pass, and during a long one.
	Looked
	// Released means that the cluster is no longer this reconciler's.
	Released
	// Troubled is an event that no journal can take, such as a cluster being unreachable.
	Troubled
	// Recovered means that a cluster no longer needs a person.
	Recovered
	// GitAnswered comes after each fetch and push, however it went.
	GitAnswered
)
