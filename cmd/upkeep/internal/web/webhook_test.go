package web

import (
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWebhookWakesOnlyForTheSecret(t *testing.T) {
	// The example in GitHub's manual.
	const secret, payload = "It's a Secret to Everybody", "Hello, World!"
	const digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	for _, tt := range []struct {
		name, header, value, body string
		code                      int
	}{
		{"GitHub", "X-Hub-Signature-256", "sha256=" + digest, payload, 202},
		{"Gitea", "X-Gitea-Signature", digest, payload, 202},
		{"Forgejo", "X-Forgejo-Signature", digest, payload, 202},
		{"Bitbucket", "X-Hub-Signature", "sha256=" + digest, payload, 202},
		{"GitLab", "X-Gitlab-Token", secret, payload, 202},
		{"Azure DevOps", "Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+secret)), payload, 202},
		{"the secret as a user", "Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(secret+":")), payload, 401},
		{"another payload", "X-Hub-Signature-256", "sha256=" + digest, payload + "\n", 401},
		{"half a digest", "X-Hub-Signature-256", "sha256=" + digest[:32], payload, 401},
		{"the secret as a digest", "X-Hub-Signature-256", secret, payload, 401},
		{"SHA-1", "X-Hub-Signature", "sha1=01dc10d0c83e72ed246219cdd91669667fe2ca59", payload, 401},
		{"half a token", "X-Gitlab-Token", secret[:9], payload, 401},
		{"an empty token", "X-Gitlab-Token", "", payload, 401},
		{"too large", "X-Gitea-Signature", digest, strings.Repeat("x", largestPayload+1), 413},
	} {
		t.Run(tt.name, func(t *testing.T) {
			hook := NewWebhook(func() (string, error) { return secret, nil })
			for range 3 { // A burst leaves one signal.
				w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(tt.body))
				r.Header.Set(tt.header, tt.value)
				if hook.ServeHTTP(w, r); w.Code != tt.code {
					t.Fatalf("got %d, want %d", w.Code, tt.code)
				}
			}
			if woken := len(hook.Pushed()); (woken == 1) != (tt.code == http.StatusAccepted) {
				t.Errorf("%d signals after a %d", woken, tt.code)
			}
		})
	}
}

// boundTo is a listener's address, without its socket.
type boundTo struct {
	net.Listener
	ip net.IP
}

func (b boundTo) Addr() net.Addr { return &net.TCPAddr{IP: b.ip} }

func TestOnlyWhatTellsOfTheFleetAsksForLoopbacksName(t *testing.T) {
	stopping := make(chan struct{})
	loop := &Loop{
		Stopping: stopping, Metrics: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
		Webhook: NewWebhook(func() (string, error) { return "", errors.New("gone") }),
	}
	check := func(s *Server, method, path string, want int) {
		t.Helper()
		w := httptest.NewRecorder()
		s.http.Handler.ServeHTTP(w, httptest.NewRequest(method, "http://pod.example"+path, nil))
		if w.Code != want {
			t.Errorf("%s %s on %s: got %d, want %d", method, path, s.host, w.Code, want)
		}
	}
	for host, private := range map[string]int{"127.0.0.1": http.StatusForbidden, "0.0.0.0": http.StatusOK} {
		s := &Server{host: host, listener: boundTo{ip: net.ParseIP(host)}}
		s.http.Handler = s.handler(loop)
		check(s, "GET", "/healthz", 200)
		check(s, "GET", "/readyz", 503)
		check(s, "GET", "/metrics", private)
		check(s, "POST", "/webhook", 503)
		s.Show(nil)
		check(s, "GET", "/readyz", 200)
		check(s, "GET", "/", private)
		defer check(s, "GET", "/healthz", 200)
		defer check(s, "GET", "/readyz", 503)
	}
	close(stopping)
}
