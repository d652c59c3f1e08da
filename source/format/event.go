package format

import (
	"strings"
	"time"
)

// A Result is how an event turned out.
type Result string

// The results.
const (
	Started        Result = "Started"
	Completed      Result = "Completed"
	Failed         Result = "Failed"
	Blocked        Result = "Blocked"
	RolledBack     Result = "RolledBack"
	DriftCorrected Result = "DriftCorrected"
	Removed        Result = "Removed"
	Observed       Result = "Observed"
)

// A Command is what a person has asked of a cluster directly, without Git.
type Command string

// The commands.
const (
	PauseCommand  Command = "pause"
	ResumeCommand Command = "resume"
	RetryCommand  Command = "retry"
)

// An Outcome is one line of a cluster's history.
type Outcome struct {
	Subject  Subject   `yaml:"subject" json:"subject"`
	From     Version   `yaml:"from,omitempty" json:"from,omitzero"`
	To       Version   `yaml:"to,omitempty" json:"to,omitzero"`
	Result   Result    `yaml:"result,omitempty" json:"result,omitempty"`
	Command  Command   `yaml:"command,omitempty" json:"command,omitempty"`
	Started  time.Time `yaml:"started,omitempty" json:"started,omitzero"`
	Finished time.Time `yaml:"finished,omitempty" json:"finished,omitzero"`
}

// An Event is something that happened in a cluster. Each becomes one commit.
type Event struct {
	// Number counts a cluster's events. It is 0 for what is recorded without
	// the journal, such as a cluster being unreachable.
	Number int `json:"number"`
	Outcome
	Request Request `json:"request,omitzero"`
	// Detail says in a few sentences what was done.
	Detail   string       `json:"detail,omitempty"`
	Findings []Finding    `json:"findings,omitempty"`
	Accepted []Acceptance `json:"accepted,omitempty"`
	// Nodes are those that it moved, or failed on.
	Nodes []string `json:"nodes,omitempty"`
	// Gone are the nodes that left the cluster, on an old version, while it went on.
	Gone []string `json:"gone,omitempty"`
	// Partly marks the Observed of a pool in which older nodes are left.
	Partly bool `json:"partly,omitempty"`
	// Healthy is what the component was seen to run, if it ended healthy.
	Healthy *Healthy `json:"healthy,omitempty"`
	// APIServer marks the move of a node's API server, which its kubelet's follows.
	APIServer bool `json:"apiServer,omitempty"`
	// Why is the reason that was given with a command.
	Why string `json:"why,omitempty"`
	// Times counts the repeats of an earlier event, made while Git was
	// unavailable, that this one stands for.
	Times int `json:"times,omitempty"`
}

// A Request is the commit that asked for something, and its author.
type Request struct {
	Revision string `json:"revision"`
	By       string `json:"by"`
}

// Healthy is a version of a component that was seen running well.
type Healthy struct {
	Version Version   `json:"version,omitzero"`
	Source  string    `json:"source,omitempty"`
	Since   time.Time `json:"since"`
	Images  []string  `json:"images,omitempty"`
}

// Move describes a change of version: "web 1.1.0 -> 1.2.0", or "web 1.2.0".
func Move(subject Subject, from, to Version) string {
	words := []string{subject.Short()}
	switch {
	case !from.IsZero() && !to.IsZero() && from != to:
		words = append(words, from.text, "->", to.text)
	case !to.IsZero():
		words = append(words, to.text)
	case !from.IsZero():
		words = append(words, from.text)
	}
	return strings.Join(words, " ")
}

// Headline is the outcome in a few words: "web 1.1.0 -> 1.2.0 completed".
func (o Outcome) Headline() string {
	switch o.Command {
	case PauseCommand:
		return "paused"
	case ResumeCommand:
		return "resumed"
	case RetryCommand:
		return Move(o.Subject, o.From, o.To) + " retry requested"
	}
	if o.Subject == WholeCluster && o.Result == Failed && o.To.IsZero() {
		return "upkeep could not work on the cluster" // which may be perfectly well
	}
	verb := strings.ToLower(string(o.Result))
	switch o.Result {
	case RolledBack:
		verb = "rolled back"
	case DriftCorrected:
		verb = "drift corrected"
	}
	return Move(o.Subject, o.From, o.To) + " " + verb
}

// Headline adds the reason, if there is one, to the outcome's headline.
func (e Event) Headline() string {
	if e.Partly {
		return e.Outcome.Headline() + " on some nodes"
	}
	if e.APIServer {
		e.Subject += " API server"
	}
	if e.Result == Blocked && len(e.Findings) == 0 {
		return Move(e.Subject, e.From, e.To) + " stopped halfway"
	}
	if len(e.Findings) == 0 {
		return e.Outcome.Headline()
	}
	return e.Outcome.Headline() + " (" + string(e.Findings[0].Reason) + ")"
}

// Sentence is the headline with what was found, on one line.
func (e Event) Sentence() string {
	text := e.Headline()
	for _, f := range e.Findings {
		text += ": " + f.Message
	}
	if e.Why != "" {
		text += ": " + e.Why
	}
	return OneLine(text)
}

// Troubling reports whether the outcome is one that a person should look into.
func (o Outcome) Troubling() bool {
	return o.Result == Failed || o.Result == Blocked || o.Result == RolledBack
}
