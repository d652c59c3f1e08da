package registry

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

var anonymous authn.AuthConfig

// A login is the user's credential for a registry. It is set when done is closed.
type login struct {
	began      time.Time
	deadline   time.Time
	done       chan struct{}
	credential authn.AuthConfig
}

// login returns the user's Docker credential. A helper program may be slow, so
// it runs once a minute for a registry; if it fails or hangs, there is none.
func (c *Checker) login(repository name.Repository) authn.AuthConfig {
	c.mu.Lock()
	l := c.logins[repository.RegistryStr()]
	if l == nil || closed(l.done) && !within(l.began, c.now(), time.Minute) {
		l = &login{began: c.now(), deadline: time.Now().Add(c.timeout), done: make(chan struct{})}
		c.logins[repository.RegistryStr()] = l
		go func() {
			defer close(l.done)
			if auth, err := c.keychain.Resolve(repository.Registry); err == nil {
				if credential, err := auth.Authorization(); err == nil {
					l.credential = *credential
				}
			}
		}()
	}
	c.mu.Unlock()
	select {
	case <-l.done:
	case <-time.After(time.Until(l.deadline)):
	}
	if closed(l.done) {
		return l.credential
	}
	return anonymous
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// credentialsFor picks the entries that name a repository out of pull secrets,
// of the present form or the old one without "auths". It passes over what is broken.
func credentialsFor(repository name.Repository, configs [][]byte) (found []authn.AuthConfig) {
	for _, config := range configs {
		var entries map[string]json.RawMessage
		_ = json.Unmarshal(config, &entries)
		if auths, ok := entries["auths"]; ok {
			entries = nil
			_ = json.Unmarshal(auths, &entries)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			var credential authn.AuthConfig
			if covers(key, repository) && json.Unmarshal(entries[key], &credential) == nil && credential != anonymous && !slices.Contains(found, credential) {
				found = append(found, credential)
			}
		}
	}
	return found
}

// covers matches a key as the kubelet does: a * stands for one label of the
// host, the port must be the same, and a path must begin the repository's.
func covers(key string, repository name.Repository) bool {
	host, prefix, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
	if api, rest, _ := strings.Cut(prefix, "/"); api == "v1" || api == "v2" {
		prefix = rest
	}
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	labels := strings.NewReplacer(".", "/", ":", "/:", "[", "", "]", "")
	matches, _ := path.Match(labels.Replace(host), labels.Replace(repository.RegistryStr()))
	samePort := strings.Count(host, ":") == strings.Count(repository.RegistryStr(), ":")
	return matches && samePort && strings.HasPrefix(repository.RepositoryStr(), prefix)
}
