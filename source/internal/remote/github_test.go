package remote

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/fixtures/gitserver"
)

func TestAGitHubAppsTokenIsRenewedHalfwayAndOutlastsARateLimit(t *testing.T) {
	var minted atomic.Int32
	var limited atomic.Bool
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if limited.Load() {
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `{"token": "%d", "expires_at": %q}`, minted.Add(1), time.Now().Add(time.Hour).Format(time.RFC3339))
	}))
	defer api.Close()
	key, keyErr := rsa.GenerateKey(rand.Reader, 1024) // small, for speed
	address, addressErr := ParseHTTP(api.URL + "/team/fleet")
	if err := errors.Join(keyErr, addressErr); err != nil {
		t.Fatal(err)
	}
	keyFile := gitserver.NewSecret(t, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	carrier, err := newHTTPCarrier(address, Options{Access: Access{GitHubAppID: "7", GitHubAppKeyFile: keyFile.Path, GitHubAppInstallation: "42"}})
	if err != nil {
		t.Fatal(err)
	}
	app, started, w := carrier.logins.(*gitHubApp), time.Now(), newWatchdog(t.Context(), address, time.Hour)
	defer w.stop()
	for _, tt := range []struct {
		minute  time.Duration
		limited bool
		token   string // "" for ErrAway
	}{{0, false, "1"}, {28, false, "1"}, {32, false, "2"}, {64, true, "2"}, {90, true, "2"}, {94, true, ""}, {94, false, "3"}} {
		app.now = func() time.Time { return started.Add(tt.minute * time.Minute) }
		limited.Store(tt.limited)
		if got, err := app.get(w); got.password != tt.token || errors.Is(err, ErrAway) != (tt.token == "") {
			t.Errorf("at minute %d: token %q, %v; want %q", tt.minute, got.password, err, tt.token)
		}
	}
}
