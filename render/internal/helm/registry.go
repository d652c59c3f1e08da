package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// fromRegistry downloads from an OCI registry. ${upkeep.version} has no v, and many tags do.
func fromRegistry(ctx context.Context, a Address) ([]byte, error) {
	repository := strings.TrimSuffix(strings.TrimPrefix(a.Repo, "oci://"), "/") + "/" + a.Name
	tag := strings.ReplaceAll(a.Version, "+", "_")
	other, hadV := strings.CutPrefix(tag, "v")
	if !hadV {
		other = "v" + tag
	}
	packed, err := pull(ctx, repository+":"+tag)
	if errors.Is(err, errNoVersion) {
		return pull(ctx, repository+":"+other)
	}
	return packed, err
}

func pull(ctx context.Context, reference string) ([]byte, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return nil, fault.New("correct the chart's name or repo", "that is not an address in a registry")
	}
	// The library would fall back to plain HTTP for any private address.
	encrypted := roundTripper(func(r *http.Request) (*http.Response, error) {
		if !private(r.URL) {
			return nil, http.ErrSchemeMismatch
		}
		return http.DefaultTransport.RoundTrip(r)
	})
	repository := ref.Context()
	authorized, err := transport.NewWithContext(ctx, repository.Registry, login(ctx, repository),
		transport.NewUserAgent(encrypted, "upkeep"), []string{repository.Scope(transport.PullScope)})
	if err != nil {
		return nil, err
	}
	api := fmt.Sprintf("%s://%s/v2/%s/", repository.Scheme(), repository.RegistryStr(), repository.RepositoryStr())
	text, err := get(ctx, authorized, api+"manifests/"+ref.Identifier(), string(types.OCIManifestSchema1), 1<<20)
	if errors.Is(err, status(http.StatusNotFound)) {
		return nil, errNoVersion
	} else if err != nil {
		return nil, err
	}
	var manifest struct {
		Layers []struct{ MediaType, Digest string }
	}
	_ = json.Unmarshal(text, &manifest) // Anything else has no layers.
	for _, layer := range manifest.Layers {
		if layer.MediaType == "application/vnd.cncf.helm.chart.content.v1.tar+gzip" || layer.MediaType == "application/tar+gzip" {
			packed, err := get(ctx, authorized, api+"blobs/"+layer.Digest, "*/*", maxPacked)
			if err != nil {
				return nil, err
			}
			return packed, verify(packed, layer.Digest)
		}
	}
	return nil, fault.New("correct the chart's name or repo", "what the registry has there is not a chart")
}
