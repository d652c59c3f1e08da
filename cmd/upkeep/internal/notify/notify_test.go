package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A rig is a notifier whose posts go to answer, on synctest's clock.
type rig struct {
	*Notifier
	answer func(r *http.Request, try int) (*http.Response, error)

	mu               sync.Mutex
	bodies, warnings []string
	times            []time.Duration
	sent, dropped    int
}

func status(code int, header ...string) (*http.Response, error) {
	r := &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("no hook at /hush"))}
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return r, nil
}

func hang(r *http.Request, _ int) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func (g *rig) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	g.mu.Lock()
	g.bodies, g.times = append(g.bodies, string(body)), append(g.times, time.Since(g.began))
	try := len(g.bodies)
	g.mu.Unlock()
	if g.answer == nil {
		return status(http.StatusOK)
	}
	return g.answer(r, try)
}

// play runs a story, closes the notifier, and checks that no warning has the URL.
func play(t *testing.T, kind Kind, story func(*rig)) *rig {
	t.Helper()
	g := &rig{}
	client.Transport = g
	t.Cleanup(func() { client.Transport = nil })
	synctest.Test(t, func(t *testing.T) {
		var err error
		g.Notifier, err = New([]Destination{{kind, func() (string, error) { return "https://hush.example/hush", nil }, "--url-file"}}, Options{
			Filter: Changes, Git: true, Patience: 5 * time.Minute,
			Tell: func(news format.Progress) { g.warnings = append(g.warnings, news.Text) },
			Count: func(_ string, sent, dropped int) {
				g.mu.Lock()
				defer g.mu.Unlock()
				g.sent, g.dropped = g.sent+sent, g.dropped+dropped
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		story(g)
		closing := time.Now()
		if g.Close(); time.Since(closing) > 5*time.Second {
			t.Errorf("closing took %s", time.Since(closing))
		}
	})
	if text := fmt.Sprint(g.warnings); strings.Contains(text, "hush") {
		t.Errorf("the URL is in %s", text)
	}
	return g
}

func happened(subject format.Subject, result format.Result, number int) format.Progress {
	return format.Progress{Cluster: "prod", Kind: format.Happened, Event: format.Event{Number: number, Outcome: format.Outcome{Subject: subject, Result: result}}}
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestFilters(t *testing.T) {
	for _, tt := range []struct {
		news format.Progress
		want []Filter
	}{
		{happened("node/a", format.Failed, 1), filters},
		{happened("control-plane", format.Blocked, 1), filters},
		{happened("component/web", format.RolledBack, 1), filters},
		{format.Progress{Kind: format.Recovered}, filters},
		{happened("component/web", format.Completed, 1), []Filter{Changes, All}},
		{happened("pool/workers", format.Started, 1), []Filter{Changes, All}},
		{happened("component/web", format.Started, 1), []Filter{All}},
		{happened("node/a", format.Completed, 1), []Filter{All}},
		{format.Progress{Kind: format.Warning}, nil},
	} {
		want(t, tt.news.Event.Headline(), slices.DeleteFunc(slices.Clone(filters), func(f Filter) bool { _, ok := compose(tt.news, f); return !ok }), tt.want)
	}
}

func TestTextStaysText(t *testing.T) {
	news := happened("component/web", format.Failed, 7)
	news.Event.Request = format.Request{Revision: "3f2a", By: "A team <team@example.com>"}
	news.Event.Findings = []format.Finding{{Reason: format.Unhealthy, Message: "<!channel>\n*a* & <http://x|y>", Remedy: "revert", Output: "printed"}}
	hear := func(g *rig) { g.Hear(news) }

	var got map[string]json.RawMessage
	want(t, "Slack's JSON", json.Unmarshal([]byte(play(t, Slack, hear).bodies[0]), &got), nil)
	var text string
	want(t, "Slack's text", json.Unmarshal(got["text"], &text), nil)
	want(t, "Slack's text", text, "🔴 prod: web failed (Unhealthy): &lt;!channel&gt; *a* &amp; &lt;http://x|y&gt;\n"+
		"      Remedy: revert\n      Requested by A team &lt;team@example.com&gt;")
	want(t, "mrkdwn", string(got["mrkdwn"]), "false")

	news.Event.Findings[0].Message, news.Event.Request.By = "no pod is ready", "A team"
	want(t, "the webhook's JSON", play(t, Webhook, hear).bodies[0], `{"time":"2000-01-01T00:00:00Z","type":"trouble",`+
		`"text":"prod: web failed (Unhealthy): no pod is ready","cluster":"prod","subject":"component/web","event":7,"result":"Failed",`+
		`"revision":"3f2a","requestedBy":"A team","findings":[{"reason":"Unhealthy","message":"no pod is ready","remedy":"revert"}]}`)
}

func TestWhatMayPassIsTriedAgainAndWhatQueuedMeanwhileIsBatched(t *testing.T) {
	g := play(t, Slack, func(g *rig) {
		g.answer = func(_ *http.Request, try int) (*http.Response, error) {
			switch try {
			case 1:
				return nil, &net.DNSError{Name: "hush.example"}
			case 2:
				return status(http.StatusBadGateway)
			case 3:
				return status(http.StatusTooManyRequests, "Retry-After", "30")
			}
			return status(http.StatusOK)
		}
		for i := range 21 {
			g.Hear(happened("component/web", format.Completed, i))
			synctest.Wait()
		}
		time.Sleep(time.Hour)
	})
	want(t, "the posts", fmt.Sprint(g.times), "[0s 1s 3s 33s 33s]")
	want(t, "sent and dropped", []int{g.sent, g.dropped}, []int{21, 0})
}

func TestARefusalOrARedirectIsNotTriedAgain(t *testing.T) {
	for _, code := range []int{http.StatusNotFound, http.StatusFound} {
		g := play(t, Webhook, func(g *rig) {
			g.answer = func(*http.Request, int) (*http.Response, error) { return status(code, "Location", "/elsewhere") }
			g.Hear(happened("component/web", format.Completed, 1))
			time.Sleep(time.Hour)
		})
		want(t, "posts and dropped", []int{len(g.bodies), g.dropped}, []int{1, 1})
		want(t, "warnings", g.warnings, []string{
			fmt.Sprintf("cannot notify: the URL in --url-file answers %d %s", code, http.StatusText(code)), "dropped 1 notification for --url-file; Git has every event",
		})
	}
}

func TestADestinationThatHangsHoldsNothingUp(t *testing.T) {
	g := play(t, Webhook, func(g *rig) {
		g.answer = hang
		for i := range 3 * queueLength {
			g.Hear(happened("component/web", format.Completed, i+1))
			synctest.Wait()
		}
		want(t, "the time that hearing took", time.Since(g.began), 0)
		time.Sleep(giveUpAfter + time.Second)
	})
	want(t, "sent and dropped", []int{g.sent, g.dropped}, []int{0, 3 * queueLength})
	want(t, "the newest are kept", strings.Contains(g.bodies[len(g.bodies)-1], `"event":2001`), true)
}

func TestGitIsToldOfOnceItHoldsWorkUp(t *testing.T) {
	g := play(t, Webhook, func(g *rig) {
		hear := func(git format.GitHealth) { g.Hear(format.Progress{Kind: format.GitAnswered, Git: git}) }
		hear(format.GitHealth{FetchFault: "away at the start", Held: true})
		hear(format.GitHealth{Fetched: time.Now()})
		hear(format.GitHealth{Fetched: time.Now(), FetchFault: "away for a moment"})
		hear(format.GitHealth{Fetched: time.Now(), PushFault: "refused", Held: true})
		hear(format.GitHealth{Fetched: time.Now(), PushFault: "refused", Held: true})
		hear(format.GitHealth{Fetched: time.Now()})
	})
	want(t, "the posts", g.bodies, []string{
		`{"time":"2000-01-01T00:00:00Z","type":"trouble","text":"Nothing new starts, for want of Git: refused"}`,
		`{"time":"2000-01-01T00:00:00Z","type":"recovered","text":"Git is available again"}`,
	})
}

func TestABadURLIsRefusedUnquoted(t *testing.T) {
	for _, text := range []string{"hush.example/hush", `"https://hush.example"`, "https://hush .example", "file:///hush"} {
		_, err := New([]Destination{{Slack, func() (string, error) { return text, nil }, "UPKEEP_SLACK_URL"}}, Options{})
		want(t, text, err, errors.New("UPKEEP_SLACK_URL does not hold a URL; give one that begins with https:// or http://, without quotes"))
	}
}

// filters each include the one before.
var filters = []Filter{Trouble, Changes, All}
