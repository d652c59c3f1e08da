package helm

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// fromIndex downloads from a repository that lists its charts in index.yaml.
func fromIndex(ctx context.Context, a Address) ([]byte, error) {
	repo, err := url.Parse(strings.TrimSuffix(a.Repo, "/") + "/")
	if err != nil {
		return nil, err
	}
	text, err := getFrom(ctx, repo, "index.yaml", maxIndex)
	if err != nil {
		return nil, err
	}
	var index struct {
		Entries map[string][]struct {
			Version, Digest string
			URLs            []string
		}
	}
	if yaml.Unmarshal(excerpt(text, a.Name), &index) != nil || index.Entries == nil {
		return nil, fault.New("give repo the address that helm repo add takes", "its index.yaml is not that of a chart repository")
	}
	if len(index.Entries[a.Name]) == 0 {
		return nil, fault.New("correct the chart's name or repo", "the repository has no such chart")
	}
	for _, entry := range index.Entries[a.Name] {
		if strings.TrimPrefix(entry.Version, "v") != strings.TrimPrefix(a.Version, "v") || len(entry.URLs) == 0 {
			continue
		}
		if reference, ok := strings.CutPrefix(entry.URLs[0], "oci://"); ok {
			return pull(ctx, reference)
		}
		packed, err := getFrom(ctx, repo, entry.URLs[0], maxPacked)
		if err != nil {
			return nil, err
		}
		return packed, verify(packed, entry.Digest)
	}
	return nil, errNoVersion
}

var (
	errNoVersion = fault.New("correct the version; it is the chart's, which may differ from its application's", "the repository has no such version")
	nextEntry    = regexp.MustCompile(`\n(  )?[^\s#-]`)
)

// excerpt cuts an index down to one chart, if it is laid out as Helm writes it.
// Parsing all of a large one takes hundreds of megabytes.
func excerpt(index []byte, chart string) []byte {
	heading := "\n  " + chart + ":\n"
	_, rest, found := bytes.Cut(index, []byte(heading))
	if !found {
		return index
	}
	if end := nextEntry.FindIndex(rest); end != nil {
		rest = rest[:end[0]]
	}
	return append([]byte("entries:"+heading), rest...)
}

// getFrom offers credentials only when asked, only to the repository's own host, and never in the clear.
func getFrom(ctx context.Context, repo *url.URL, ref string, limit int) ([]byte, error) {
	address, err := repo.Parse(ref)
	if err != nil {
		return nil, err
	}
	plain := transport.NewUserAgent(http.DefaultTransport, "upkeep")
	content, err := get(ctx, plain, address.String(), "*/*", limit)
	host, invalid := name.NewRegistry(repo.Host)
	if invalid != nil || !errors.Is(err, status(http.StatusUnauthorized)) && !errors.Is(err, status(http.StatusForbidden)) {
		return content, err
	}
	credential, unknown := authn.Authorization(ctx, login(ctx, host))
	if unknown != nil || credential.Username == "" {
		return nil, err
	}
	return get(ctx, roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.URL.Host == repo.Host && private(r.URL) {
			r = r.Clone(r.Context())
			r.SetBasicAuth(credential.Username, credential.Password)
		}
		return plain.RoundTrip(r)
	}), address.String(), "*/*", limit)
}
