package source

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/upkeep-sh/upkeep/fixtures/gitserver"
)

// newHTTPSHost has a private authority, which upkeep is given in the Secret.
func newHTTPSHost(t *testing.T) (*gitHost, gitserver.Secret) {
	t.Helper()
	h := newLocalHost(t)
	server, authority := gitserver.StartTLS(t, filepath.Dir(h.bare.dir))
	ca := gitserver.NewSecret(t, authority)
	h.server, h.options.Location, h.options.Access.CAFile = server, server.URL(filepath.Base(h.bare.dir)), ca.Path
	return h, ca
}

// demand lets in one user and password, and repeats any other.
func (h *gitHost) demand(login string) {
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if user, password, _ := r.BasicAuth(); user+":"+password != login {
			http.Error(w, fmt.Sprintf("who is %s (%s, %s)?", password, url.QueryEscape(password), r.Header.Get("Authorization")), http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	})
}

// wantNoSecret looks for "hunter", which these tests start their secrets with, and for an encoded login.
func wantNoSecret(t *testing.T, text any) {
	t.Helper()
	if s := fmt.Sprint(text); strings.Contains(s, "hunter") || strings.Contains(s, base64.StdEncoding.EncodeToString([]byte("x-access-"))) {
		t.Errorf("a secret is in %q", s)
	}
}

func TestATokenIsReadAgainWhenItRotatesAndShownNowhere(t *testing.T) {
	h, _ := newHTTPSHost(t)
	token := gitserver.NewSecret(t, "hunter/1\n")
	h.options.Access.TokenFile = token.Path
	h.demand("x-access-token:hunter/1")
	r := mustOpen(t, h.options)
	mustPush(t, r, "a", "1")

	h.demand("x-access-token:hunter/2")
	_, err := r.Fetch(t.Context())
	wantWords(t, err, "authentication failed", "who is *** (***, Basic ***)?")
	wantSame(t, "away", errors.Is(err, ErrAway), false)
	token.Set("hunter/2")
	mustPush(t, r, "a", "2")

	h.hook("pre-receive", "echo not with hunter/2; exit 1")
	_, err = r.push(t.Context(), recordOnce("a", "3"))
	wantWords(t, err, "not with ***")
	h.bare.git("branch", "-m", "main", "hunter/2")
	_, err = r.Fetch(t.Context())
	wantWords(t, err, "no such branch")
	wantNoSecret(t, err)
	h.server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		fmt.Fprint(w, "0014ERR not hunter/2")
	})
	_, err = r.Fetch(t.Context())
	wantWords(t, err, "not ***")

	wantNoSecret(t, h.bare.git("log", "-p", "--format=raw"))
	damageCache(t, h.options.StateDir, "", func(name string, data []byte) []byte {
		wantNoSecret(t, name+string(data))
		return data
	})
}

func TestWhichLoginIsSent(t *testing.T) {
	h := newHTTPHost(t)
	file := func(text string) string { return gitserver.NewSecret(t, text).Path }
	fromPowerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("filed\r\n")
	mustDo(t, err)
	for _, tt := range []struct {
		name, inURL string
		access      Access
		want        string
	}{
		{"a token", "", Access{Token: "given\n"}, "x-access-token:given"},
		{"a user's name", "", Access{Username: "bot", Token: "given"}, "bot:given"},
		{"a file goes before a token", "", Access{Token: "given", TokenFile: file("\ufefffiled\r\n")}, "x-access-token:filed"},
		{"a file in UTF-16", "", Access{TokenFile: file(fromPowerShell)}, "x-access-token:filed"},
		{"a lone name in the URL is used", "team@", Access{Token: "given"}, "team:given"},
		{"a token goes before a CI job's in the URL", "job:theirs@", Access{Token: "given"}, "x-access-token:given"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h.demand(tt.want)
			mustDo(t, fetchError(t, Options{Location: strings.Replace(h.options.Location, "://", "://"+tt.inURL, 1), Access: tt.access}))
		})
	}
}

func TestCredentialsThatCannotBeUsedAreRefusedAtOnce(t *testing.T) {
	const https, ssh = "https://127.0.0.1:1/team/fleet.git", "ssh://git@127.0.0.1:1/fleet.git"
	t.Setenv("HOME", t.TempDir())
	file := func(text string) string { return gitserver.NewSecret(t, text).Path }
	for _, tt := range []struct {
		location string
		access   Access
		words    string
	}{
		{https, Access{TokenFile: "hunter2"}, "cannot read the file that --git-token-file names: no such file"},
		{https, Access{TokenFile: file("\n")}, "is empty"},
		{https, Access{TokenFile: file("me\nhunter2\n")}, "is not one line"},
		{https, Access{TokenFile: os.DevNull}, "is not a small, regular file"},
		{https, Access{CAFile: file("hunter2")}, "has no certificate"},
		{https, Access{GitHubAppID: "1"}, "needs both --github-app-id and --github-app-key-file"},
		{https, Access{GitHubAppID: "1", GitHubAppKeyFile: file("hunter2")}, "is not an RSA private key"},
		{https, Access{GitHubAppID: "1", GitHubAppKeyFile: file(""), GitHubAppInstallation: "hunter2"}, "is not a number"},
		{https, Access{GitHubAppID: "1", TokenFile: file("hunter2")}, "keep one"},
		{https + "/more", Access{GitHubAppID: "1", GitHubAppKeyFile: file("")}, "https://HOST/OWNER/NAME"},
		{ssh, Access{SSHKeyFile: "-----BEGIN KEY-----\nhunter2"}, "cannot read the file that --ssh-key-file names"},
		{ssh, Access{SSHKeyFile: file("-----BEGIN KEY----- hunter2")}, "line breaks included"},
		{ssh, Access{KnownHostsFile: "absent"}, "cannot read the file that --known-hosts-file names"},
	} {
		_, err := Open(Options{Location: tt.location, Access: tt.access})
		wantWords(t, err, tt.words)
		wantNoSecret(t, err)
	}
}

func TestAPrivateAuthorityIsReadAgainWhenItRotates(t *testing.T) {
	h, ca := newHTTPSHost(t)
	wantWords(t, fetchError(t, Options{Location: h.options.Location}), "is not trusted", "--git-ca-file")
	ours, err := os.ReadFile(ca.Path)
	mustDo(t, err)
	_, other := gitserver.StartTLS(t, t.TempDir())
	r := mustOpen(t, h.options)
	mustFetch(t, r)
	ca.Set(other) // The open connection is no longer trusted either.
	_, err = r.Fetch(t.Context())
	wantWords(t, err, "is not trusted")
	ca.Set("\ufeff" + strings.ReplaceAll(string(ours)+other, "\n", "\r\n"))
	mustFetch(t, r)
}

func TestCredentialsDoNotFollowARedirectToAnotherServer(t *testing.T) {
	h, other := newHTTPHost(t), newHTTPHost(t)
	h.options.Access.Token = "hunter2"
	redirect := func(from *gitHost, to string) {
		from.server.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, to+"/info/refs?"+r.URL.RawQuery, http.StatusFound)
		})
	}
	redirect(h, other.options.Location)
	other.demand(":")
	mustPush(t, mustOpen(t, h.options), "a", "1")
	wantEachOnce(t, other.bare, 2)
	other.demand("x-access-token:hunter2")
	wantWords(t, fetchError(t, h.options), "redirects to "+strings.TrimSuffix(other.server.URL(""), "/"), "is given no credentials")

	redirect(h, h.options.Location)
	wantWords(t, fetchError(t, h.options), "302 Found", "in a circle")
	secure, _ := newHTTPSHost(t)
	redirect(secure, other.options.Location)
	before := other.server.Requests()
	wantWords(t, fetchError(t, secure.options), "does not follow out of HTTPS")
	wantSame(t, "requests in clear", other.server.Requests(), before)

	// A move within the server keeps them.
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if rest, ok := strings.CutPrefix(r.URL.RequestURI(), "/old"); ok {
			http.Redirect(w, r, h.options.Location+rest, http.StatusMovedPermanently)
		} else if _, password, _ := r.BasicAuth(); password == "hunter2" {
			git.ServeHTTP(w, r)
		}
	})
	mustPush(t, mustOpen(t, Options{Location: h.server.URL("old"), Access: h.options.Access}), "a", "1")
}

// behindProxy renames the host to one that only a proxy on loopback knows, and
// sets that in the environment. It counts what the proxy lets through.
func (h *gitHost) behindProxy(t *testing.T, password string) (passed *atomic.Int32) {
	target, err := url.Parse(h.server.URL(""))
	mustDo(t, err)
	passed = new(atomic.Int32)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Proxy-Authorization"); got != "Basic "+base64.StdEncoding.EncodeToString([]byte("x-access-proxy:hunter2")) {
			http.Error(w, "who is "+got, http.StatusProxyAuthRequired)
			return
		}
		if passed.Add(1); r.Method != http.MethodConnect {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			return
		}
		server, err := net.Dial("tcp", target.Host)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			server.Close()
		}()
		_, _ = io.Copy(client, server)
	}))
	t.Cleanup(proxy.Close)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(name, "http://x-access-proxy:"+password+"@"+proxy.Listener.Addr().String())
	}
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")
	h.options.Location = strings.Replace(h.options.Location, "127.0.0.1", gitserver.Name, 1)
	return passed
}

func TestHTTPSThroughAProxy(t *testing.T) {
	h, _ := newHTTPSHost(t)
	h.options.Access.Token = "hunter3"
	h.demand("x-access-token:hunter3")
	tunnels := h.behindProxy(t, "hunter2")
	mustPush(t, mustOpen(t, h.options), "a", "1")
	wantSame(t, "tunnels", tunnels.Load(), 1)

	h.behindProxy(t, "hunter1")
	err := fetchError(t, h.options)
	wantWords(t, err, "through the proxy: 407 Proxy Authentication Required", "HTTPS_PROXY")
	wantSame(t, "away", errors.Is(err, ErrAway), false)
	wantNoSecret(t, err)
}

func TestCredentialsGoInClearOnlyIfAllowed(t *testing.T) {
	h := newHTTPHost(t)
	h.behindProxy(t, "hunter2")
	inURL := Options{Location: strings.Replace(h.options.Location, "://", "://me:hunter3@", 1)}
	h.options.Access.Token = "hunter3"
	for _, o := range []Options{h.options, inURL} {
		err := fetchError(t, o)
		wantWords(t, err, "unencrypted", "--allow-http-credentials")
		wantNoSecret(t, err)
	}
	wantSame(t, "requests", h.server.Requests(), 0)
	mustDo(t, fetchError(t, Options{Location: h.options.Location}))

	h.demand("x-access-token:hunter3")
	h.options.Access.AllowHTTPCredentials = true
	mustDo(t, fetchError(t, h.options))
	h.behindProxy(t, "hunter1")
	wantWords(t, fetchError(t, h.options), "407", "who is Basic ***")
}
