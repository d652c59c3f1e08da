package source

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/fixtures/gitserver"
)

// A gitHub stands in for GitHub Enterprise Server, with the app 7 installed as 42 on team/fleet.
type gitHub struct {
	*gitHost
	keyFile gitserver.Secret

	sync.Mutex
	key    *rsa.PublicKey
	clock  time.Duration            // how far ahead of upkeep's it is
	minted int                      // only the newest token is valid
	behind func(*http.Request) bool // whether a request reaches a server that has yet to hear of it
}

func newGitHub(t *testing.T) *gitHub {
	h, _ := newHTTPSHost(t)
	g := &gitHub{gitHost: h, keyFile: gitserver.NewSecret(t, "")}
	g.rotateKey(t)
	team := filepath.Join(filepath.Dir(h.bare.dir), "team")
	mustDo(t, os.Mkdir(team, 0o755))
	mustDo(t, os.Symlink(h.bare.dir, filepath.Join(team, "fleet.git")))
	h.options.Location = h.server.URL("team/fleet.git")
	h.options.Access.GitHubAppID, h.options.Access.GitHubAppKeyFile = "7", g.keyFile.Path
	h.server.Intercept(g.serve)
	usual := tokenLag
	tokenLag = 0
	t.Cleanup(func() { tokenLag = usual })
	return g
}

func (g *gitHub) change(f func()) {
	g.Lock()
	defer g.Unlock()
	f()
}

func (g *gitHub) rotateKey(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024) // small, for speed
	mustDo(t, err)
	g.change(func() { g.key = &key.PublicKey })
	g.keyFile.Set(string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
}

func (g *gitHub) wantMinted(t *testing.T, want int) {
	t.Helper()
	g.change(func() { wantSame(t, "tokens minted", g.minted, want) })
}

func (g *gitHub) serve(w http.ResponseWriter, r *http.Request, git http.Handler) {
	g.Lock()
	defer g.Unlock()
	path, api := strings.CutPrefix(r.URL.Path, "/api/v3")
	if !api {
		if user, token, _ := r.BasicAuth(); user != "x-access-token" || token != fmt.Sprint("hunter", g.minted) {
			http.Error(w, "no such token: "+token, http.StatusUnauthorized)
			return
		}
		if g.behind != nil && g.behind(r) {
			http.Error(w, "Repository not found.", http.StatusNotFound)
			return
		}
		git.ServeHTTP(w, r)
		return
	}
	now := time.Now().Add(g.clock)
	w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
	answer := func(code int, format string, args ...any) {
		w.WriteHeader(code)
		fmt.Fprintf(w, format, args...)
	}
	var scope struct{ Repositories []string }
	_ = json.NewDecoder(r.Body).Decode(&scope)
	assertion := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch call, fault := r.Method+" "+path, g.verify(assertion, now); {
	case fault != "":
		answer(http.StatusUnauthorized, `{"message": "%s in %s"}`, fault, assertion)
	case call == "GET /repos/team/fleet/installation":
		answer(http.StatusOK, `{"id": 42}`)
	case call == "POST /app/installations/42/access_tokens" && slices.Equal(scope.Repositories, []string{"fleet"}):
		g.minted++
		answer(http.StatusCreated, `{"token": "hunter%d", "expires_at": %q}`, g.minted, now.Add(time.Hour).Format(time.RFC3339))
	default:
		answer(http.StatusNotFound, `{"message": "Not Found"}`)
	}
}

// verify applies GitHub's rules for a JSON Web Token, without the library that made it.
func (g *gitHub) verify(assertion string, now time.Time) (fault string) {
	parts := strings.Split(assertion, ".")
	if len(parts) != 3 {
		return "no JWT"
	}
	decode := func(part string) []byte {
		data, _ := base64.RawURLEncoding.DecodeString(part)
		return data
	}
	var fields struct {
		Alg, Iss string
		Iat, Exp int64
	}
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	switch {
	case json.Unmarshal(decode(parts[0]), &fields) != nil || json.Unmarshal(decode(parts[1]), &fields) != nil || fields.Alg != "RS256":
		return "bad fields"
	case fields.Iss != "7" || rsa.VerifyPKCS1v15(g.key, crypto.SHA256, digest[:], decode(parts[2])) != nil:
		return "a bad signature"
	case fields.Iat == 0 || fields.Iat > now.Unix() || fields.Exp <= now.Unix() || fields.Exp > now.Unix()+600:
		return "bad times"
	}
	return ""
}

func TestAGitHubAppsTokenIsKeptUntilItIsRejected(t *testing.T) {
	g := newGitHub(t)
	r := mustOpen(t, g.options)
	mustPush(t, r, "a", "1")
	mustFetch(t, r)
	g.wantMinted(t, 1)

	g.rotateKey(t)
	g.change(func() { g.minted++ }) // revokes it
	mustPush(t, r, "a", "2")
	g.wantMinted(t, 3)
	wantEachOnce(t, g.bare, 3)
}

func TestANewTokenIsGivenTimeToReachGitHubsServers(t *testing.T) {
	g := newGitHub(t)
	tokenLag = time.Hour
	refused := map[string]bool{}
	g.change(func() {
		g.behind = func(r *http.Request) bool {
			first := !refused[r.Method]
			refused[r.Method] = true
			return first
		}
	})
	mustPush(t, mustOpen(t, g.options), "a", "1")
	g.wantMinted(t, 1)
	wantEachOnce(t, g.bare, 2)
}

func TestAGitHubAppAllowsForAClockThatIsMinutesOut(t *testing.T) {
	g := newGitHub(t)
	g.options.Access.GitHubAppInstallation = "42\n"
	for _, ahead := range []time.Duration{3 * time.Minute, -3 * time.Minute} {
		g.change(func() { g.clock = ahead })
		mustDo(t, fetchError(t, g.options))
	}
}

func TestAGitHubAppThatIsTurnedDown(t *testing.T) {
	g := newGitHub(t)
	o := g.options
	o.Access.GitHubAppID = "8"
	err := fetchError(t, o)
	wantWords(t, err, "authentication failed", "(a bad signature in ***)", "--github-app-id")
	wantSame(t, "away", errors.Is(err, ErrAway), false)

	o = g.options
	o.Location = g.server.URL("team/other")
	wantWords(t, fetchError(t, o), "404 Not Found", "check that the app is installed on team/other")

	g.change(func() { g.clock = time.Hour })
	wantWords(t, fetchError(t, g.options), "bad times", "clock")
	g.wantMinted(t, 0)
}
