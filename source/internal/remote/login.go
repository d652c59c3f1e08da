package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"unicode"
)

// A login is what HTTP's basic authentication sends.
type login struct{ user, password string }

// GitHub wants this name with an app's token. Most hosts take any.
const tokenUser = "x-access-token"

// logins gives the login for each conversation.
type logins interface {
	get(w *watchdog) (login, error)
	// rejected reports whether get may now give a better one.
	rejected(l login) bool
	// young reports whether some of the host's servers may not know the login yet.
	young() bool
}

// newLogins takes the first of an app, a token file, a token and the URL's own.
func newLogins(address Address, o Options, n *network) (l logins, err error) {
	a := o.Access
	user := cmp.Or(strings.TrimSpace(a.Username), address.user, tokenUser)
	if a.Username == "" && address.password != "" {
		user = tokenUser // the URL's name goes with the URL's password
	}
	switch app := a.GitHubAppID+a.GitHubAppKeyFile+a.GitHubAppInstallation != ""; {
	case app && a.TokenFile != "":
		return nil, errors.New("--git-token-file and a GitHub App are both given; keep one")
	case app:
		l, err = newGitHubApp(address, a, n, o.TokenLag)
	case a.TokenFile != "":
		l = tokenFile{user, file{"--git-token-file", a.TokenFile}}
		_, err = l.get(nil)
	case a.Token != "":
		l, err = tokenLogin(user, a.Token, "UPKEEP_GIT_TOKEN")
	case address.user != "" || address.password != "":
		l = login{address.user, address.password}
	default:
		return login{}, nil
	}
	if err == nil && inClear(address.http) && !a.AllowHTTPCredentials {
		err = fmt.Errorf("credentials for %s would cross the network unencrypted; use https://, or allow it with --allow-http-credentials", address)
	}
	return l, err
}

func inClear(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname()) // a name is no loopback address
	return u.Scheme == "http" && !ip.IsLoopback() && !strings.EqualFold(u.Hostname(), "localhost")
}

func (l login) get(*watchdog) (login, error) { return l, nil }
func (login) rejected(login) bool            { return false }
func (login) young() bool                    { return false }

func tokenLogin(user, token, from string) (login, error) {
	switch token = strings.TrimSpace(token); {
	case token == "":
		return login{}, fmt.Errorf("%s is empty; put the token in it", from)
	case strings.ContainsFunc(token, unicode.IsControl):
		return login{}, fmt.Errorf("%s is not one line of text; put only the token in it", from)
	}
	return login{user, token}, nil
}

type tokenFile struct {
	user string
	file file
}

func (t tokenFile) get(*watchdog) (login, error) {
	text, err := t.file.read()
	if err != nil {
		return login{}, err
	}
	return tokenLogin(t.user, string(text), t.file.String())
}

// rejected catches a rotation between reading the token and its arrival.
func (t tokenFile) rejected(l login) bool {
	now, err := t.get(nil)
	return err == nil && now != l
}

func (tokenFile) young() bool { return false }
