package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

const (
	heads = "refs/heads/"
	// maxRefs bounds the list of refs, in bytes. It has room for a million.
	maxRefs = 64 << 20
)

// A server speaks Git's protocol about one branch.
type server struct {
	address Address
	options Options
	carrier carrier

	mu   sync.Mutex
	name string // "" until HEAD has been seen
}

func newServer(address Address, name string, o Options) (s *server, err error) {
	s = &server{address: address, name: name, options: o}
	if address.ssh != nil {
		s.carrier, err = newSSHCarrier(address, o.Access)
	} else {
		s.carrier, err = newHTTPCarrier(address, o)
	}
	return s, err
}

// A session is a conversation whose refs have been read. It must be ended.
type session struct {
	conversation
	server *server
	refs   *packp.AdvRefs
	end    func()
}

func (s *server) connect(ctx context.Context, program service) (*session, error) {
	w := newWatchdog(ctx, s.address, s.options.Patience)
	c, greeting, err := s.carrier.start(w, program)
	if err != nil {
		w.stop()
		return nil, err
	}
	x := &session{c, s, packp.NewAdvRefs(), sync.OnceFunc(func() {
		c.close()
		w.stop()
	})}
	limited := &io.LimitedReader{R: greeting, N: maxRefs}
	if err := x.refs.Decode(limited); err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs) {
		defer x.end()
		if limited.N == 0 {
			return nil, fmt.Errorf("%w: %s lists over %d MiB of branches and tags; delete some, or give the fleet a repository of its own", objects.ErrTooLarge, s.address, maxRefs>>20)
		}
		return nil, x.explain(err)
	}
	return x, nil
}

// tip finds the branch among the advertised refs, and names it even if it is
// missing. It settles on HEAD's branch once, so that a push goes to the branch
// that was fetched.
func (x *session) tip() (plumbing.ReferenceName, objects.ID, error) {
	s := x.server
	s.mu.Lock()
	defer s.mu.Unlock()
	name := s.name
	if name == "" {
		name = headBranch(x.refs)
	}
	ref := plumbing.NewBranchReferenceName(name)
	if tip, ok := x.refs.References[heads+name]; ok {
		s.name = name
		return ref, tip, nil
	}
	var branches []string
	for ref := range x.refs.References {
		if other, ok := strings.CutPrefix(ref, heads); ok {
			branches = append(branches, x.quote(other))
		}
	}
	return ref, objects.ID{}, branch.NotFound(s.address.text, x.quote(name), branches)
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

// An offer is the branch's tip, and the means to download it once. It must be ended.
type offer struct {
	*session
	tip objects.ID
}

func (s *server) offer(ctx context.Context) (*offer, error) {
	x, err := s.connect(ctx, uploadPack)
	if err != nil {
		return nil, err
	}
	_, tip, err := x.tip()
	if err != nil {
		x.end()
		return nil, err
	}
	return &offer{x, tip}, nil
}

// download writes a pack of the tip and its history, less that of the commits given.
//
// It negotiates in one round, so multi_ack, which Azure DevOps insists on, can be offered.
func (o *offer) download(w io.Writer, have ...objects.ID) error {
	defer o.end()
	request := packp.NewUploadPackRequestFromCapabilities(o.refs.Capabilities)
	request.Capabilities.Delete(capability.ThinPack) // each pack must stand alone
	request.Wants, request.Haves = []objects.ID{o.tip}, have
	var encoded bytes.Buffer
	if err := errors.Join(request.UploadRequest.Encode(&encoded), request.UploadHaves.Encode(&encoded, false), pktline.NewEncoder(&encoded).EncodeString("done\n")); err != nil {
		return err
	}
	answer, err := o.ask(encoded.Bytes())
	if err != nil {
		return err
	}
	limited := &io.LimitedReader{R: answer, N: o.server.options.MaxDownload}
	response := packp.NewUploadPackResponse(request)
	if err = response.Decode(io.NopCloser(limited)); err == nil {
		err = objects.CopyPack(w, demultiplex(response, request.Capabilities, nil))
	}
	switch _, onDisk := errors.AsType[*fs.PathError](err); {
	case onDisk:
		return cacheError(err)
	case errors.Is(err, objects.ErrTooLarge):
		return err
	case limited.N == 0:
		return fmt.Errorf("%w: its download is over %d MiB", objects.ErrTooLarge, o.server.options.MaxDownload>>20)
	case err != nil:
		return o.explain(err)
	}
	return nil
}

// demultiplex parts an answer from what the server prints alongside it.
func demultiplex(answer io.Reader, agreed *capability.List, said io.Writer) io.Reader {
	if !agreed.Supports(capability.Sideband64k) && !agreed.Supports(capability.Sideband) {
		return answer
	}
	d := sideband.NewDemuxer(sideband.Sideband64k, answer)
	d.Progress = said
	return d
}

// push sends a pack and asks for the update. The server compares u.Old with its tip.
func (s *server) push(ctx context.Context, u branch.Update, pack []byte) error {
	x, err := s.connect(ctx, receivePack)
	if err != nil {
		return asRefusal(err)
	}
	defer x.end()
	name, tip, err := x.tip()
	if err != nil && !u.Old.IsZero() {
		return err
	}
	if tip != u.Old {
		return branch.ErrMoved
	}
	request := packp.NewReferenceUpdateRequestFromCapabilities(x.refs.Capabilities)
	request.Commands = []*packp.Command{{Name: name, Old: u.Old, New: u.New}}
	request.Packfile = io.NopCloser(bytes.NewReader(pack))
	// The sideband carries what hooks print, and quiet keeps a progress meter from burying it.
	for _, wanted := range []capability.Capability{capability.Sideband64k, capability.Quiet} {
		if !x.refs.Capabilities.Supports(wanted) {
			continue
		}
		if err := request.Capabilities.Set(wanted); err != nil {
			return err
		}
	}
	var encoded bytes.Buffer
	if err := request.Encode(&encoded); err != nil {
		return err
	}
	answer, err := x.ask(encoded.Bytes())
	if err != nil {
		return asRefusal(err)
	}
	return x.readReport(answer, request.Capabilities)
}

func (x *session) readReport(answer io.Reader, agreed *capability.List) error {
	const longestReport = 16 << 20
	var said words
	answer = demultiplex(io.LimitReader(answer, longestReport), agreed, &said)
	report := packp.NewReportStatus()
	if err := report.Decode(answer); err != nil {
		return cmp.Or(outage(x.server.address, string(said)), x.explain(err))
	}
	// The hooks that announce a push run after the report, and hanging up could kill them.
	_, _ = io.Copy(io.Discard, answer)
	reason := report.UnpackStatus
	if reason == "ok" {
		if len(report.CommandStatuses) == 0 {
			return fmt.Errorf("%s did not say whether it took the push; check any proxy on the way", x.server.address)
		}
		reason = report.CommandStatuses[0].Status
	}
	if reason == "ok" {
		return nil
	}
	if len(said) > 0 {
		reason += ": " + string(said)
	}
	return cmp.Or[error](outage(x.server.address, reason), &branch.Refusal{Cause: x.quote(reason)})
}
