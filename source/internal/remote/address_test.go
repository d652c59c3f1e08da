package remote

import (
	"net/url"
	"strings"
	"testing"
)

func TestSSHAddresses(t *testing.T) {
	var refused sshTarget
	for text, want := range map[string]sshTarget{
		"git@Git.Test:team/fleet.git":       {"git", "git.test", "22", "team/fleet.git"},
		"git.test:/srv/a b:c":               {"", "git.test", "22", "/srv/a b:c"},
		"me@corp.test@git.test:a@b":         {"me@corp.test", "git.test", "22", "a@b"},
		"git@[::1]:fleet":                   {"git", "::1", "22", "fleet"},
		"git@[git.test:2222]:fleet":         {"git", "git.test", "2222", "fleet"},
		"[git@git.test:2222]:fleet":         {"git", "git.test", "2222", "fleet"},
		"ssh://git@git.test:2222/my%20repo": {"git", "git.test", "2222", "/my repo"},
		"git+ssh://[::1]/~me/fleet":         {"", "::1", "22", "~me/fleet"},

		"git@git.test:":                 refused,
		"git@git.test:--help":           refused,
		"git@-oOption:fleet":            refused,
		"git@git.test:a\nb":             refused,
		"me:secret@git.test/fleet":      refused,
		"https:/me:secret@git.test/a":   refused,
		"[me:secret@git.test]:fleet":    refused,
		"ssh://git@git.test:team/fleet": refused,
		"ssh://git@git.test:99999/a":    refused,
		"ssh://git@git.test":            refused,
	} {
		parse := ParseSCP
		if strings.Contains(text, "://") {
			parse = ParseSSH
		}
		if a, err := parse(text); (err != nil) != (want == refused) || err == nil && *a.ssh != want {
			t.Errorf("%q = %+v, %v; want %+v", text, a.ssh, err, want)
		}
	}
}

func TestGitHubsAPIFollowsFromTheRepository(t *testing.T) {
	for host, want := range map[string]string{
		"github.com":          "https://api.github.com",
		"www.GitHub.com":      "https://api.github.com",
		"team.ghe.com":        "https://api.team.ghe.com",
		"github.test:8443":    "https://github.test:8443/api/v3",
		"github.com.git.test": "https://github.com.git.test/api/v3",
	} {
		if got := gitHubAPI(&url.URL{Scheme: "https", Host: host}); got != want {
			t.Errorf("%s has its API at %s, want %s", host, got, want)
		}
	}
}
