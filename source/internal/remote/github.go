package remote

import (
	"bytes"
	"cmp"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// A gitHubApp trades an app's private key for tokens that open one repository for an hour.
type gitHubApp struct {
	id, installation  string
	keyFile           file
	api               string
	owner, repository string
	network           *network
	now               func() time.Time
	lag               time.Duration

	mu                    sync.Mutex
	token                 login
	issued, renew, expiry time.Time
	reused                bool // the token has served an earlier conversation
}

var (
	gitHubPath = regexp.MustCompile(`^/([\w.-]+)/([\w.-]+?)(?:\.git)?/*$`)
	digits     = regexp.MustCompile(`^[0-9]*$`)
)

func newGitHubApp(address Address, a Access, n *network, lag time.Duration) (*gitHubApp, error) {
	g := &gitHubApp{
		id: strings.TrimSpace(a.GitHubAppID), installation: strings.TrimSpace(a.GitHubAppInstallation),
		keyFile: file{"--github-app-key-file", a.GitHubAppKeyFile}, api: gitHubAPI(address.http), network: n, now: time.Now, lag: lag,
	}
	path := gitHubPath.FindStringSubmatch(address.http.Path)
	switch {
	case g.id == "" || g.keyFile.path == "":
		return nil, errors.New("a GitHub App needs both --github-app-id and --github-app-key-file")
	case !digits.MatchString(g.installation):
		return nil, errors.New("--github-app-installation is not a number; give the one that ends the address of the installation's settings, or leave it out")
	case path == nil:
		return nil, fmt.Errorf("%s is not a GitHub repository; for a GitHub App, write it as https://HOST/OWNER/NAME", address)
	}
	g.owner, g.repository = path[1], path[2]
	_, err := g.key()
	return g, err
}

// gitHubAPI follows from the repository's address, so that no mistake sends an
// app's credentials to another GitHub.
func gitHubAPI(repository *url.URL) string {
	host := strings.TrimPrefix(strings.ToLower(repository.Hostname()), "www.")
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host
	}
	return origin(repository) + "/api/v3"
}

func (g *gitHubApp) key() (*rsa.PrivateKey, error) {
	text, err := g.keyFile.read()
	if err != nil {
		return nil, err
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not an RSA private key; give the .pem file that the app's settings generate", g.keyFile)
	}
	return key, nil
}

func (g *gitHubApp) get(w *watchdog) (login, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.now().Round(0) // the monotonic clock stops while a machine sleeps
	if g.reused = true; now.Before(g.renew) {
		return g.token, nil
	}
	token, life, err := g.mint(w)
	if err == nil {
		g.issued = g.now()
		// Renewing halfway leaves the other half for the API to be away in.
		g.token, g.renew, g.expiry, g.reused = token, now.Add(life/2), now.Add(life), false
	} else if g.renew = now.Add(min(time.Minute, g.expiry.Sub(now))); !now.Before(g.expiry) {
		return login{}, err
	}
	return g.token, nil
}

// rejected drops the token: it may be revoked, or older than a new permission.
func (g *gitHubApp) rejected(login) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.renew, g.expiry = time.Time{}, time.Time{}
	return g.reused
}

// young allows for GitHub's replicas, which answer 401, 403 or 404 until a token has reached them.
func (g *gitHubApp) young() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.now().Sub(g.issued) < g.lag
}

// gitHubAnswer has the fields of any answer that upkeep gets from the API.
type gitHubAnswer struct {
	ID        int64     `json:"id"`
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
	Message   string    `json:"message"`

	sent time.Time // by GitHub's clock
}

func (g *gitHubApp) mint(w *watchdog) (_ login, life time.Duration, _ error) {
	key, err := g.key()
	if err != nil {
		return login{}, 0, err
	}
	now := time.Now()
	assertion, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: g.id,
		// GitHub takes ten minutes at most. This allows for a clock that is minutes out either way.
		IssuedAt: jwt.NewNumericDate(now.Add(-4 * time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(key)
	if err != nil {
		return login{}, 0, fmt.Errorf("sign with %s: %w", g.keyFile, err)
	}
	installation := g.installation
	if installation == "" {
		found, err := g.call(w, assertion, http.MethodGet, "/repos/"+g.owner+"/"+g.repository+"/installation", nil)
		if err != nil {
			return login{}, 0, err
		}
		installation = fmt.Sprint(found.ID)
	}
	scope := fmt.Appendf(nil, `{"repositories":[%q]}`, g.repository)
	answer, err := g.call(w, assertion, http.MethodPost, "/app/installations/"+installation+"/access_tokens", scope)
	if err != nil {
		return login{}, 0, err
	}
	if answer.Token == "" {
		return login{}, 0, fmt.Errorf("unexpected answer from %s: it has no token; check that --repo is on GitHub", g.api)
	}
	return login{tokenUser, answer.Token}, answer.ExpiresAt.Sub(answer.sent), nil
}

func (g *gitHubApp) call(w *watchdog, assertion, method, path string, body []byte) (answer gitHubAnswer, _ error) {
	request, err := http.NewRequestWithContext(w.ctx, method, g.api+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Authorization", "Bearer "+assertion)
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Content-Type", "application/json")
	hidden := g.network.secrets.with(assertion, "")
	response, err := g.network.do(w, request, hidden, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	const longestAnswer = 1 << 20
	err = json.NewDecoder(io.LimitReader(w.watch(response.Body), longestAnswer)).Decode(&answer)
	sent, _ := http.ParseTime(response.Header.Get("Date"))
	answer.sent = cmp.Or(sent, time.Now())

	code, status := response.StatusCode, statusText(response.StatusCode)
	remedy := fmt.Sprintf("check that the app is installed on %s/%s, and any --github-app-installation", g.owner, g.repository)
	switch {
	case code < http.StatusMultipleChoices && err == nil:
		return answer, nil
	case code < http.StatusMultipleChoices:
		return answer, cmp.Or(w.interrupted(hidden), fmt.Errorf("unexpected answer from %s: it is not GitHub's API; check that --repo is on GitHub", g.api))
	case busy(code) || response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0": // a rate limit may be a 403
		return answer, awayf("cannot reach %s: it answered %s; check the server", g.api, status)
	case code < http.StatusBadRequest:
		remedy = "if the repository has been renamed, give --repo its new URL"
	case code == http.StatusUnauthorized:
		remedy = "check --github-app-id, --github-app-key-file and this machine's clock"
	}
	if answer.Message != "" {
		status += " (" + hidden.quote(answer.Message) + ")"
	}
	return answer, fmt.Errorf("authentication failed: %s answered the GitHub App with %s; %s", g.api, status, remedy)
}
