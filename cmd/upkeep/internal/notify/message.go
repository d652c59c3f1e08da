package notify

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Filter says which events are worth a message.
type Filter string

// The filters. Each includes the one before.
const (
	// Trouble is what needs a person, and the end of that.
	Trouble Filter = "trouble"
	// Changes adds what has been done, and when Kubernetes starts to move.
	Changes Filter = "changes"
	// All adds each node, and components that take a while.
	All Filter = "all"
)

type messageType string

const (
	change    messageType = "change"
	trouble   messageType = "trouble"
	recovered messageType = "recovered"
)

// A message is what a webhook gets.
type message struct {
	Time        time.Time      `json:"time"`
	Type        messageType    `json:"type"`
	Text        string         `json:"text"`
	Cluster     string         `json:"cluster,omitempty"`
	Subject     format.Subject `json:"subject,omitempty"`
	Event       int            `json:"event,omitempty"`
	From        format.Version `json:"from,omitzero"`
	To          format.Version `json:"to,omitzero"`
	Result      format.Result  `json:"result,omitempty"`
	Command     format.Command `json:"command,omitempty"`
	Revision    string         `json:"revision,omitempty"`
	RequestedBy string         `json:"requestedBy,omitempty"`
	Findings    []finding      `json:"findings,omitempty"`
}

// A finding leaves out what a driver printed, which is for those who can read the repository.
type finding struct {
	Reason  format.Reason `json:"reason"`
	Message string        `json:"message"`
	Remedy  string        `json:"remedy"`
}

// compose returns the message for a cluster's news, if it is worth one.
func compose(news format.Progress, filter Filter) (message, bool) {
	e := news.Event
	switch {
	case news.Kind == format.Recovered:
		text := format.OneLine(news.Cluster + ": recovered: " + news.Text)
		return message{Type: recovered, Text: text, Cluster: news.Cluster, Subject: news.Subject}, true
	case news.Kind != format.Happened && news.Kind != format.Troubled || !filter.passes(e):
		return message{}, false
	}
	m := message{
		Type: change, Text: format.OneLine(news.Cluster + ": " + e.Sentence()), Cluster: news.Cluster, Subject: e.Subject, Event: e.Number,
		From: e.From, To: e.To, Result: e.Result, Command: e.Command, Revision: e.Request.Revision, RequestedBy: e.Request.By,
	}
	if e.Troubling() {
		m.Type = trouble
	}
	for _, f := range e.Findings {
		m.Findings = append(m.Findings, finding{f.Reason, f.Message, f.Remedy})
	}
	return m, true
}

func (f Filter) passes(e format.Event) bool {
	if f == All || e.Troubling() {
		return true
	}
	_, isComponent := e.Subject.Component()
	return f == Changes && !e.Subject.IsNode() && (!isComponent || e.Result != format.Started || e.Command != "")
}

// batch is how many messages one post may carry. Slack takes one post a second.
func (k Kind) batch() int {
	if k == Slack {
		return 20
	}
	return 1
}

// slackText has what Slack would take for a mention or a link shown as it is.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

var slackMarks = map[messageType]string{change: "•", trouble: "🔴", recovered: "🟢"}

func (k Kind) encode(messages []message) ([]byte, error) {
	if k == Webhook {
		return json.Marshal(messages[0])
	}
	var lines []string
	for _, m := range messages {
		text := slackMarks[m.Type] + " " + shorten(m.Text)
		if len(m.Findings) > 0 {
			text += "\n      Remedy: " + shorten(m.Findings[0].Remedy)
		}
		if m.RequestedBy != "" && (m.Type == trouble || m.Command != "") {
			text += "\n      Requested by " + shorten(m.RequestedBy)
		}
		lines = append(lines, slackText.Replace(text))
	}
	return json.Marshal(struct {
		Text        string `json:"text"`
		Markdown    bool   `json:"mrkdwn"`
		UnfurlLinks bool   `json:"unfurl_links"`
		UnfurlMedia bool   `json:"unfurl_media"`
	}{Text: strings.Join(lines, "\n")})
}

// shorten keeps a full batch within the 40,000 characters that Slack shows.
func shorten(text string) string {
	const longest = 600
	if runes := []rune(format.OneLine(text)); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return format.OneLine(text)
}
