// Package metrics turns the loop's news into Prometheus metrics.
//
// Counters add events up. Gauges are made for each scrape from the newest news
// (gauges.go), so a series goes when its cluster, subject or version does.
package metrics

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Meter is safe for concurrent use.
type Meter struct {
	registry *prometheus.Registry
	next     func(time.Time) time.Time

	passes, events, notifications, webhooks *prometheus.CounterVec
	steps                                   *prometheus.HistogramVec

	mu       sync.Mutex
	clusters map[string]standing
	git      format.GitHealth
}

// A standing is the newest that is known of a cluster.
type standing struct {
	*format.Look
	good, due time.Time
}

// New returns a meter for a loop whose schedule is next.
func New(version string, next func(time.Time) time.Time) *Meter {
	m := &Meter{registry: prometheus.NewRegistry(), next: next, clusters: map[string]standing{}}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), prometheus.CollectorFunc(m.collect))
	with := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	with.NewGauge(prometheus.GaugeOpts{Name: "upkeep_build_info", Help: "The version of upkeep.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	m.passes = counter("upkeep_passes_total", "Passes that have ended with a status.", "cluster")
	m.events = counter("upkeep_events_total", "Events journalled, other than pause, resume and retry.", "cluster", "result")
	m.notifications = counter("upkeep_notifications_total", "Notifications that were sent, or dropped for good.", "destination", "outcome")
	m.webhooks = counter("upkeep_webhook_requests_total", "Calls of the push webhook.", "code")
	m.steps = with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "upkeep_step_duration_seconds", Help: "How long steps took, in whole seconds.",
		Buckets: []float64{1, 5, 15, 60, 300, 900, 3600, 4 * 3600},
	}, []string{"cluster", "kind", "result"})
	return m
}

// Handler answers scrapes.
func (m *Meter) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: 4, OfferedCompressions: []promhttp.Compression{promhttp.Identity, promhttp.Gzip},
		ErrorHandling: promhttp.ContinueOnError,
	})
}

// CountWebhook counts a webhook's answers.
func (m *Meter) CountWebhook(webhook http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.webhooks, webhook)
}

// CountNotifications adds to those that a destination has had, and has missed.
func (m *Meter) CountNotifications(destination string, sent, dropped int) {
	m.notifications.WithLabelValues(destination, "sent").Add(float64(sent))
	m.notifications.WithLabelValues(destination, "dropped").Add(float64(dropped))
}

// Hear takes a piece of news.
func (m *Meter) Hear(news format.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch cluster := format.OneLine(news.Cluster); news.Kind {
	case format.GitAnswered:
		m.git = news.Git
	case format.Looked:
		m.looked(cluster, news.Look)
	case format.Happened:
		m.happened(cluster, news.Event)
	case format.Released:
		delete(m.clusters, cluster)
		for _, vector := range []*prometheus.MetricVec{m.passes.MetricVec, m.events.MetricVec, m.steps.MetricVec} {
			vector.DeletePartialMatch(prometheus.Labels{"cluster": cluster})
		}
	}
}

func (m *Meter) looked(cluster string, look *format.Look) {
	s := m.clusters[cluster]
	if s.Look = look; look.At.IsZero() {
		s.due = time.Now() // The first pass starts at once.
	} else if s.due = m.next(look.At); !look.Status.Phase.Troubled() {
		s.good = look.At
	}
	m.clusters[cluster] = s
	if passes := m.passes.WithLabelValues(cluster); look.Final {
		passes.Inc()
	}
}

func (m *Meter) happened(cluster string, e format.Event) {
	if e.Command != "" {
		return
	}
	m.events.WithLabelValues(cluster, string(e.Result)).Inc()
	if !e.Started.IsZero() && !e.Finished.IsZero() {
		kind, _, _ := strings.Cut(string(e.Subject), "/") // Nodes' names have no end.
		m.steps.WithLabelValues(cluster, kind, string(e.Result)).Observe(max(e.Finished.Sub(e.Started), 0).Seconds())
	}
}
