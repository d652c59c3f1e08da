// Package notify posts the loop's news to a webhook or to Slack.
//
// [Notifier.Hear] only queues: message.go says what is worth a message, and each
// destination has a courier (courier.go) that sends at its own pace. A URL is a
// secret, so no part of one is in any error or warning.
package notify

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Kind is the form that a destination takes messages in.
type Kind string

// The kinds.
const (
	Webhook Kind = "webhook"
	Slack   Kind = "slack"
)

// A Destination is where messages go.
type Destination struct {
	Kind Kind
	// URL is called for each post, so that it can rotate.
	URL func() (string, error)
	// Origin is the flag or the variable that the URL comes from.
	Origin string
}

// Options say what is sent, and who hears how that went.
type Options struct {
	Filter Filter
	// Git has an outage of Git told of too, once it holds work up. At the start,
	// when any does, it must also have lasted for Patience.
	Git      bool
	Patience time.Duration
	// Tell takes warnings. Count may be nil.
	Tell  func(format.Progress)
	Count func(destination string, sent, dropped int)
}

// A Notifier is safe for concurrent use.
type Notifier struct {
	options  Options
	couriers []*courier
	began    time.Time

	closing chan struct{}
	abandon context.CancelFunc
	sending sync.WaitGroup

	mu   sync.Mutex
	held bool // as last told
}

// New checks the destinations, and starts their couriers.
func New(destinations []Destination, o Options) (*Notifier, error) {
	n := &Notifier{options: o, began: time.Now(), closing: make(chan struct{})}
	for _, d := range destinations {
		if _, err := d.address(); err != nil {
			return nil, err
		}
		n.couriers = append(n.couriers, newCourier(d, o))
	}
	var ctx context.Context
	ctx, n.abandon = context.WithCancel(context.Background())
	for _, c := range n.couriers {
		n.sending.Go(func() { c.serve(ctx, n.closing) })
	}
	return n, nil
}

// Hear takes a piece of news, and never waits.
func (n *Notifier) Hear(news format.Progress) {
	m, ok := compose(news, n.options.Filter)
	if news.Kind == format.GitAnswered && n.options.Git {
		m, ok = n.aboutGit(news.Git)
	}
	if ok {
		m.Time = time.Now().UTC().Truncate(time.Second)
		for _, c := range n.couriers {
			c.take(m)
		}
	}
}

func (n *Notifier) aboutGit(git format.GitHealth) (message, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if git.Held == n.held || git.Fetched.IsZero() && time.Since(n.began) < n.options.Patience {
		return message{}, false
	}
	if n.held = git.Held; !git.Held {
		return message{Type: recovered, Text: "Git is available again"}, true
	}
	return message{Type: trouble, Text: format.OneLine("Nothing new starts, for want of Git: " + cmp.Or(git.FetchFault, git.PushFault))}, true
}

// Close gives what is queued a few seconds.
func (n *Notifier) Close() {
	defer n.abandon()
	defer time.AfterFunc(5*time.Second, n.abandon).Stop()
	close(n.closing)
	n.sending.Wait()
}
