package metrics

import (
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

var (
	gitUp      = gauge("upkeep_git_up", "Whether the last fetch, or the last push, worked.", "operation")
	gitHeld    = gauge("upkeep_git_held", "Whether nothing new starts, since Git refuses pushes or has been away too long.")
	gitFetched = gauge("upkeep_git_last_fetch_timestamp_seconds", "When a fetch last worked; 0 if none has.")

	phase    = gauge("upkeep_cluster_phase", "1 for the phase that the cluster is in, and 0 for the others.", "cluster", "phase")
	lastGood = gauge("upkeep_last_good_pass_timestamp_seconds", "When the cluster was last read and needed no person; 0 if it has not been.", "cluster")
	nextPass = gauge("upkeep_next_pass_timestamp_seconds", "When the schedule has the cluster read next. It stays in the past while passes hang or give no status.", "cluster")
	versions = gauge("upkeep_version_info", "What a subject should run, and the oldest that it does.", "cluster", "subject", "desired", "observed")
	headroom = gauge("upkeep_skew_headroom_minors", "Minor versions between the oldest kubelet and the skew limit; below 0 outside the policy.", "cluster", "subject")
	failure  = gauge("upkeep_failure_info", "A failure or a blocker that stands.", "cluster", "subject", "reason")
	warning  = gauge("upkeep_warning_info", "A warning that stands.", "cluster", "subject", "reason")
	wait     = gauge("upkeep_wait_info", "Why the next step has not started.", "cluster", "subject", "reason")
)

var phases = []format.Phase{
	format.PhaseCurrent, format.PhaseUpgrading, format.PhaseWaiting, format.PhasePaused,
	format.PhaseBlocked, format.PhaseFailed, format.PhaseUnreachable, format.PhaseInvalid,
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// A scrape is where gauges go.
type scrape chan<- prometheus.Metric

func (s scrape) set(gauge *prometheus.Desc, value float64, labels ...string) {
	for i, label := range labels {
		labels[i] = format.OneLine(label) // Prometheus takes only valid UTF-8.
	}
	s <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
}

func (m *Meter) collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	git, clusters := m.git, maps.Clone(m.clusters)
	m.mu.Unlock()

	s := scrape(out)
	s.set(gitUp, truth(!git.Fetched.IsZero() && git.FetchFault == ""), "fetch")
	s.set(gitUp, truth(git.PushFault == ""), "push")
	s.set(gitHeld, truth(git.Held))
	s.set(gitFetched, seconds(git.Fetched))
	for name, standing := range clusters {
		s.cluster(name, standing)
		s.versions(name, standing.Look)
	}
}

func (s scrape) cluster(name string, c standing) {
	for _, p := range phases {
		s.set(phase, truth(p == c.Status.Phase), name, string(p))
	}
	s.set(lastGood, seconds(c.good), name)
	s.set(nextPass, seconds(c.due), name)
	s.findings(failure, name, c.Status.Failures)
	s.findings(warning, name, c.Status.Warnings)
	if next := c.Status.Next; next != nil && next.Reason != "" {
		s.set(wait, 1, name, string(next.Subject), string(next.Reason))
	}
}

// findings counts all nodes as one subject, since there may be thousands.
func (s scrape) findings(gauge *prometheus.Desc, cluster string, findings []format.Finding) {
	seen := map[[2]string]bool{}
	for _, f := range findings {
		if f.Subject.IsNode() {
			f.Subject = "node"
		}
		if key := [2]string{string(f.Subject), string(f.Reason)}; !seen[key] {
			seen[key] = true
			s.set(gauge, 1, cluster, key[0], key[1])
		}
	}
}

func (s scrape) versions(cluster string, look *format.Look) {
	version := func(subject format.Subject, desired format.Version, observed ...format.Version) {
		var oldest string
		if sorted := format.SortVersions(observed); len(sorted) > 0 {
			oldest = sorted[0].String()
		}
		s.set(versions, 1, cluster, string(subject), desired.String(), oldest)
	}
	if k := look.Status.Kubernetes; !k.Observed.IsZero() {
		version(format.ControlPlane, k.Desired, k.Observed)
	}
	for name, pool := range look.Status.Pools {
		version(format.PoolSubject(name), pool.Desired, pool.Observed...)
	}
	for name, c := range look.Status.Components {
		version(format.ComponentSubject(name), c.Desired, c.Observed)
	}
	for _, skew := range plan.Skews(look.Cluster, look.Status) {
		room := skew.Limit - skew.Behind
		if skew.Behind < 0 { // No kubelet may be ahead.
			room = skew.Behind
		}
		s.set(headroom, float64(room), cluster, string(skew.Subject))
	}
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
