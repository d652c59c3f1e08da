package metrics

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/source/format"
)

const docs = "../../../../docs/"

var noon = time.Unix(1_800_000_000, 0)

func newMeter() *Meter {
	return New("v1.2.3", func(t time.Time) time.Time { return t.Add(time.Minute) })
}

func look(t *testing.T, cluster string, at time.Time, status string) format.Progress {
	t.Helper()
	l := &format.Look{At: at, Final: true}
	if err := yaml.Unmarshal([]byte(status), &l.Status); err != nil {
		t.Fatal(err)
	}
	return format.Progress{Cluster: cluster, Kind: format.Looked, Look: l}
}

func step(cluster string, subject format.Subject, result format.Result, took time.Duration) format.Progress {
	return format.Progress{Cluster: cluster, Kind: format.Happened, Event: format.Event{
		Outcome: format.Outcome{Subject: subject, Result: result, Started: noon, Finished: noon.Add(took)},
	}}
}

// busy is a meter that has every metric.
func busy(t *testing.T) *Meter {
	m := newMeter()
	m.Hear(format.Progress{Kind: format.GitAnswered, Git: format.GitHealth{Fetched: noon, PushFault: "refused", Held: true}})
	m.Hear(look(t, "prod", noon, "phase: Current"))
	m.Hear(look(t, "prod", noon.Add(time.Hour), `
phase: Failed
next: {subject: pool/workers, reason: OutsideWindow}
kubernetes: {desired: 1.34.3, observed: 1.33.4, kubelets: [1.33.4]}
pools:
  workers: {desired: 1.34.3, observed: [1.33.4, 1.30.3]}
  ahead: {observed: [1.34.0]}
components: {web: {desired: 1.10, observed: 1.9}}
failures: [{subject: component/web, reason: Unhealthy}, {subject: component/web, reason: Unhealthy}]
warnings: [{subject: node/a, reason: NodeSkipped}, {subject: node/b, reason: NodeSkipped}]`))
	m.Hear(step("prod", "node/a", format.Completed, 40*time.Second))
	m.Hear(step("prod", "node/b", format.Completed, 80*time.Second))
	m.Hear(step("prod", "component/web", format.DriftCorrected, 0))
	m.CountNotifications("slack", 2, 0)
	m.CountWebhook(http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", nil))
	return m
}

func served(m *Meter) string {
	w := httptest.NewRecorder()
	m.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func matching(pattern, text string) []string {
	return regexp.MustCompile(`(?m)`+pattern).FindAllString(text, -1)
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestNewsBecomesMetrics(t *testing.T) {
	got := slices.DeleteFunc(matching(`^upkeep_.*`, served(busy(t))), func(line string) bool {
		return strings.Contains(line, "_bucket") || strings.Contains(line, "_phase") && strings.HasSuffix(line, " 0")
	})
	const want = `upkeep_build_info{version="v1.2.3"} 1
upkeep_cluster_phase{cluster="prod",phase="Failed"} 1
upkeep_events_total{cluster="prod",result="Completed"} 2
upkeep_events_total{cluster="prod",result="DriftCorrected"} 1
upkeep_failure_info{cluster="prod",reason="Unhealthy",subject="component/web"} 1
upkeep_git_held 1
upkeep_git_last_fetch_timestamp_seconds 1.8e+09
upkeep_git_up{operation="fetch"} 1
upkeep_git_up{operation="push"} 0
upkeep_last_good_pass_timestamp_seconds{cluster="prod"} 1.8e+09
upkeep_next_pass_timestamp_seconds{cluster="prod"} 1.80000366e+09
upkeep_notifications_total{destination="slack",outcome="dropped"} 0
upkeep_notifications_total{destination="slack",outcome="sent"} 2
upkeep_passes_total{cluster="prod"} 2
upkeep_skew_headroom_minors{cluster="prod",subject="control-plane"} 3
upkeep_skew_headroom_minors{cluster="prod",subject="pool/ahead"} -1
upkeep_skew_headroom_minors{cluster="prod",subject="pool/workers"} 0
upkeep_step_duration_seconds_sum{cluster="prod",kind="component",result="DriftCorrected"} 0
upkeep_step_duration_seconds_count{cluster="prod",kind="component",result="DriftCorrected"} 1
upkeep_step_duration_seconds_sum{cluster="prod",kind="node",result="Completed"} 120
upkeep_step_duration_seconds_count{cluster="prod",kind="node",result="Completed"} 2
upkeep_version_info{cluster="prod",desired="",observed="1.34.0",subject="pool/ahead"} 1
upkeep_version_info{cluster="prod",desired="1.10",observed="1.9",subject="component/web"} 1
upkeep_version_info{cluster="prod",desired="1.34.3",observed="1.30.3",subject="pool/workers"} 1
upkeep_version_info{cluster="prod",desired="1.34.3",observed="1.33.4",subject="control-plane"} 1
upkeep_wait_info{cluster="prod",reason="OutsideWindow",subject="pool/workers"} 1
upkeep_warning_info{cluster="prod",reason="NodeSkipped",subject="node"} 1
upkeep_webhook_requests_total{code="404"} 1`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestSeriesGoWithWhatTheyTellOf(t *testing.T) {
	m := busy(t)
	m.Hear(look(t, "odd\xff\"\n", noon, "phase: Invalid"))
	m.Hear(look(t, "prod", noon, "{phase: Current, components: {web: {desired: 1.10, observed: 1.10}}}"))
	if got := matching(`^upkeep_(version|failure|warning|wait|skew).*`, served(m)); len(got) != 1 {
		t.Errorf("of a new status, got %q, want one version", got)
	}
	m.Hear(format.Progress{Cluster: "prod", Kind: format.Released})
	if text := served(m); strings.Contains(text, `"prod"`) || !strings.Contains(text, `cluster="odd`) {
		t.Errorf("want the other cluster alone, got\n%s", text)
	}
}

func TestRulesAndTheManualUseWhatIsServed(t *testing.T) {
	text, rules, manual := served(busy(t)), read(t, docs+"alerts.yaml"), read(t, docs+"monitoring.md")
	for _, name := range matching(`upkeep_[a-z_]+`, rules+manual) {
		if !strings.Contains(text, "# TYPE "+name+" ") {
			t.Errorf("%s is not served", name)
		}
	}
	for _, selector := range regexp.MustCompile(`(upkeep_\w+)\{(\w+=)`).FindAllStringSubmatch(rules, -1) {
		if matching(`^`+selector[1]+`.*[{,]`+selector[2], text) == nil {
			t.Errorf("no series matches %s", selector[0])
		}
	}
	for _, name := range slices.Concat(matching(`upkeep_\w+ [gch]`, strings.Join(matching(`^# TYPE.*`, text), "\n")), matching(`Upkeep[A-Z]\w+`, rules)) {
		if name, _, _ = strings.Cut(name, " "); !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual leaves out %s", name)
		}
	}
	for _, alert := range matching(`Upkeep[A-Z]\w+`, rules) {
		if !strings.Contains(read(t, "testdata/alerts.yaml"), `"`+alert+`"`) {
			t.Errorf("no test has %s fire", alert)
		}
	}
}

func TestPromtoolPassesTheRulesAndTheMetrics(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is not on PATH; .ci/run fetches it from Debian")
	}
	ours := strings.Join(matching(`^(# \w+ )?upkeep_.*\n`, served(busy(t))), "")
	for _, args := range [][]string{{"check", "metrics"}, {"check", "rules", docs + "alerts.yaml"}, {"test", "rules", "testdata/alerts.yaml"}} {
		cmd := exec.CommandContext(t.Context(), "promtool", args...)
		cmd.Stdin, cmd.Env = strings.NewReader(ours), append(os.Environ(), "TMPDIR="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}
