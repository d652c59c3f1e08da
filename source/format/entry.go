package format

import "time"

// An Entry is one of upkeep's commits, read back. Its texts are each one line.
type Entry struct {
	Cluster string `json:"cluster"`
	// Time is when it happened. Committed is later if Git was away.
	Time      time.Time `json:"time"`
	Committed time.Time `json:"committed"`
	Commit    string    `json:"commit"`
	// Number is 0 for what was recorded without the journal.
	Number   int     `json:"event,omitempty"`
	Headline string  `json:"headline"`
	Subject  Subject `json:"subject"`
	From     Version `json:"from,omitzero"`
	To       Version `json:"to,omitzero"`
	// Result is empty for a change of facts that was no event.
	Result Result `json:"result,omitempty"`
	Reason Reason `json:"reason,omitempty"`
	// Command and Why are those of upkeep pause, resume and retry.
	Command Command `json:"command,omitempty"`
	Why     string  `json:"why,omitempty"`
	// Detail is the lines between the headline and the trailers.
	Detail []string `json:"detail,omitempty"`
	// Nodes and Gone are those of the [Event].
	Nodes []string `json:"nodes,omitempty"`
	Gone  []string `json:"nodesGone,omitempty"`
	// Accepted are each a reason and, after a colon, why it was let through.
	Accepted    []string `json:"accepted,omitempty"`
	Revision    string   `json:"revision,omitempty"`
	RequestedBy string   `json:"requestedBy,omitempty"`
	// RewrittenBy is whoever has rebased or amended the commit.
	RewrittenBy string `json:"rewrittenBy,omitempty"`
	// Format is set only if it is newer than [APIVersion]. Nothing but the cluster
	// has then been read from the message, and Headline says so.
	Format string `json:"format,omitempty"`
}

// A Trail is a page of the audit trail.
type Trail struct {
	// Entries are newest first.
	Entries []Entry `json:"entries"`
	// More means that the limit left older entries out.
	More bool `json:"more"`
	// CutShort means that the search met the end of a shallow clone.
	CutShort bool `json:"cutShort"`
}
