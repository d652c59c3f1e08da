package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

func init() {
	// go-git hides multi_ack, which Azure DevOps insists on, because it cannot
	// negotiate in rounds. A download here is a single round.
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
}

const heads = "refs/heads/"

// A server speaks Git's smart HTTP protocol about one branch.
type server struct {
	address   Address
	patience  time.Duration
	transport *http.Transport

	mu   sync.Mutex
	name string // "" until HEAD has been seen
}

func newServer(address Address, name string, patience time.Duration) *server {
	return &server{address: address, name: name, patience: patience, transport: &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		ForceAttemptHTTP2: true,
		IdleConnTimeout:   90 * time.Second,
		// Without pings, every later request would be sent down a dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: patience},
	}}
}

// connect starts a session of one of go-git's two kinds, and reads what the server advertises.
func connect[S transport.Session](ctx context.Context, s *server,
	open func(transport.Transport, *transport.Endpoint, transport.AuthMethod) (S, error),
) (x *exchange, session S, refs *packp.AdvRefs, err error) {
	var auth transport.AuthMethod
	if s.address.hasCredentials() {
		auth = &githttp.BasicAuth{Username: s.address.user, Password: s.address.password}
	}
	x = &exchange{server: s, ctx: ctx}
	endpoint, err := transport.NewEndpoint(s.address.url)
	if err == nil {
		session, err = open(githttp.NewClient(&http.Client{Transport: x}), endpoint, auth)
	}
	if err == nil {
		refs, err = session.AdvertisedReferencesContext(ctx)
	}
	x.close()
	if errors.Is(err, transport.ErrEmptyRemoteRepository) && x.failure() == nil {
		return x, session, nil, branch.NotFound(s.address.url, "", nil)
	}
	return x, session, refs, x.explain(err)
}

// tip finds the branch among the advertised refs. It settles on HEAD's branch
// once, so that a push goes to the branch that was fetched.
func (s *server) tip(refs *packp.AdvRefs) (plumbing.ReferenceName, objects.ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := s.name
	if name == "" {
		name = headBranch(refs)
	}
	if tip, ok := refs.References[heads+name]; ok {
		s.name = name
		return plumbing.NewBranchReferenceName(name), tip, nil
	}
	var branches []string
	for ref := range refs.References {
		if other, ok := strings.CutPrefix(ref, heads); ok {
			branches = append(branches, other)
		}
	}
	return plumbing.NewBranchReferenceName(name), objects.ID{}, branch.NotFound(s.address.url, name, branches)
}

func headBranch(refs *packp.AdvRefs) string {
	for _, symref := range refs.Capabilities.Get(capability.SymRef) {
		if name, ok := strings.CutPrefix(symref, "HEAD:"+heads); ok {
			return name
		}
	}
	// An old server gives only HEAD's commit, which will do if one branch is there.
	var found []string
	for ref, id := range refs.References {
		if name, ok := strings.CutPrefix(ref, heads); ok && refs.Head != nil && id == *refs.Head {
			found = append(found, name)
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}

// An offer is the branch's tip, and the means to download it.
type offer struct {
	tip          objects.ID
	exchange     *exchange
	session      transport.UploadPackSession
	capabilities *capability.List
}

func (s *server) offer(ctx context.Context) (*offer, error) {
	x, session, refs, err := connect(ctx, s, transport.Transport.NewUploadPackSession)
	if err != nil {
		return nil, err
	}
	_, tip, err := s.tip(refs)
	return &offer{tip, x, session, refs.Capabilities}, err
}

// download writes a pack of the tip and its history, less that of the commits given.
func (o *offer) download(w io.Writer, have ...objects.ID) error {
	defer o.exchange.close()
	request := packp.NewUploadPackRequestFromCapabilities(o.capabilities)
	request.Wants, request.Haves = []objects.ID{o.tip}, have
	response, err := o.session.UploadPack(o.exchange.ctx, request)
	if err != nil {
		return o.exchange.explain(err)
	}
	var pack io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, response)
	}
	_, err = io.Copy(w, pack)
	if _, onDisk := errors.AsType[*fs.PathError](err); onDisk && o.exchange.failure() == nil {
		return cacheError(err)
	}
	return o.exchange.explain(err)
}

// push sends a pack and asks for the update. The server compares u.Old with its tip.
func (s *server) push(ctx context.Context, u branch.Update, pack []byte) error {
	x, session, refs, err := connect(ctx, s, transport.Transport.NewReceivePackSession)
	if err != nil {
		return x.asRefusal(err)
	}
	name, tip, err := s.tip(refs)
	if err != nil && !u.Old.IsZero() {
		return err
	}
	if tip != u.Old {
		return branch.ErrMoved
	}
	request := packp.NewReferenceUpdateRequestFromCapabilities(refs.Capabilities)
	request.Commands = []*packp.Command{{Name: name, Old: u.Old, New: u.New}}
	request.Packfile = io.NopCloser(bytes.NewReader(pack))
	var said words
	if refs.Capabilities.Supports(capability.Sideband64k) { // carries what hooks print
		request.Progress = &said
		if err := request.Capabilities.Set(capability.Sideband64k); err != nil {
			return err
		}
	}
	defer x.close()
	report, err := session.ReceivePack(ctx, request)
	switch {
	case err != nil && report == nil:
		return x.asRefusal(x.explain(err))
	case report == nil || report.UnpackStatus == "ok" && len(report.CommandStatuses) == 0:
		return fmt.Errorf("%s did not say whether it took the push; check any proxy on the way", s.address)
	case err == nil:
		return nil
	}
	reason := report.UnpackStatus
	if reason == "ok" {
		reason = report.CommandStatuses[0].Status
	}
	if len(said) > 0 {
		reason += ": " + string(said)
	}
	return &branch.Refusal{Cause: s.address.quote(reason)}
}

// words keeps the start of what a server prints.
type words []byte

func (w *words) Write(p []byte) (int, error) {
	if len(*w) < maxWords {
		*w = append(*w, p...)
	}
	return len(p), nil
}
