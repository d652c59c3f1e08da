package stage

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
)

// Remote bases are fetched here and not by Kustomize, so that the fetch can be
// cancelled, and what it brings is checked and digested like any other input.

const (
	fetchTimeout = time.Minute
	maxDownload  = inputs.MaxFile
	unreachable  = "check the address and its credentials, or copy the files into the repository"
)

var (
	scheme      = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|https?:)`)
	httpScheme  = regexp.MustCompile(`(?i)^https?:`)
	forcedGit   = regexp.MustCompile(`(?i)^(git::)+`)
	credentials = regexp.MustCompile(`(://)[^/]*@|[?#].*`)
)

func hasScheme(ref string) bool { return scheme.MatchString(ref) }
func isHTTP(ref string) bool    { return httpScheme.MatchString(ref) }

// redact drops the parts of a URL where a token may be.
func redact(ref string) string { return credentials.ReplaceAllString(ref, "$1") }

func (s *stager) permit(ref string, pos fault.Pos) error {
	if s.AllowRemote {
		return nil
	}
	return pos.Fault("copy it into the repository, or run upkeep with --allow-remote-bases",
		"%s is remote, and remote bases are not allowed", redact(ref))
}

func (s *stager) download(ref string, pos fault.Pos) (file, error) {
	if err := s.permit(ref, pos); err != nil {
		return file{}, err
	}
	content, ok := s.downloads[ref]
	if !ok {
		var problem string
		if content, problem = get(s.ctx, ref); problem != "" {
			return file{}, cmp.Or[error](s.ctx.Err(), pos.Fault(unreachable, "cannot fetch %s: %s", redact(ref), problem))
		}
		s.downloads[ref] = content
	}
	return file{name: redact(ref), staged: "/download/" + inputs.BlobID(content), content: content}, nil
}

// get fetches a file, or words the problem without the ports and addresses that differ from try to try.
func get(ctx context.Context, address string) (content []byte, problem string) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !isHTTP(address) {
		return nil, "a file needs a valid http or https URL"
	}
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode/100 != 2 {
			return nil, fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
		}
		content, err = io.ReadAll(io.LimitReader(response.Body, maxDownload+1))
	}
	_, noHost := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case len(content) > maxDownload:
		return nil, fmt.Sprintf("it is larger than %d MiB", maxDownload>>20)
	case err == nil:
		return content, ""
	case noHost:
		return nil, "the host's name could not be resolved"
	case untrusted:
		return nil, "the server's certificate is not trusted"
	case ctx.Err() != nil:
		return nil, "no answer in time"
	}
	return nil, "the connection failed"
}

// A gitBase is a folder in another repository.
type gitBase struct {
	repo, ref, dir string
	submodules     bool
	timeout        time.Duration
}

// parseGit reads an address as Kustomize does. Origin is the one exported way to its parser.
func parseGit(address string) (gitBase, bool) {
	origin := (&resource.Origin{}).Append(forcedGit.ReplaceAllString(address, ""))
	if origin.Repo == "" {
		return gitBase{}, false
	}
	base := gitBase{repo: origin.Repo, ref: cmp.Or(origin.Ref, "HEAD"), dir: origin.Path, submodules: true, timeout: fetchTimeout}
	if !strings.Contains(address, "notCloned") && base.dir == "notCloned" { // its word for the root
		base.dir = "."
	}
	_, rawQuery, _ := strings.Cut(address, "?")
	query, _ := url.ParseQuery(rawQuery)
	if submodules, err := strconv.ParseBool(query.Get("submodules")); err == nil {
		base.submodules = submodules
	}
	for _, unit := range []string{"", "s"} {
		if timeout, err := time.ParseDuration(query.Get("timeout") + unit); err == nil && timeout > 0 {
			base.timeout = timeout
			break
		}
	}
	return base, true
}

type clone struct {
	repo
	dir string // on disk
}

func (s *stager) clone(base gitBase) (repo, error) {
	key := fmt.Sprintf("%s?ref=%s&submodules=%t", base.repo, base.ref, base.submodules)
	if c, ok := s.clones[key]; ok {
		return c.repo, nil
	}
	if _, err := exec.LookPath("git"); err != nil {
		return repo{}, fault.New("install git, or copy the base into the repository", "a remote Git base needs the git program")
	}
	dir, err := os.MkdirTemp("", "upkeep-base-")
	if err != nil {
		return repo{}, fault.New("set TMPDIR to a writable folder", "there is no temporary folder to fetch %s into", redact(base.repo))
	}
	c := clone{repo{inputs.NewTree(os.DirFS(dir)), fmt.Sprintf("/remote/%d", len(s.clones)), redact(base.repo) + "//"}, dir}
	s.clones[key] = c

	ctx, cancel := context.WithTimeout(s.ctx, base.timeout)
	defer cancel()
	steps := [][]string{
		{"init"},
		{"remote", "add", "--", "origin", base.repo},
		// Cancelling kills git but not its HTTP helper, which needs a limit of its own.
		{"-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60", "fetch", "--depth=1", "--", "origin", base.ref},
		{"-c", "core.autocrlf=false", "checkout", "FETCH_HEAD"},
	}
	if base.submodules {
		steps = append(steps, []string{"submodule", "update", "--init", "--recursive"})
	}
	for _, args := range steps {
		git := exec.CommandContext(ctx, "git", args...)
		git.Dir, git.Env = dir, gitEnvironment()
		if git.Run() == nil {
			continue
		}
		why := "the repository, the ref or a submodule is missing, or access was refused"
		if ctx.Err() != nil {
			why = "no answer in time"
		}
		return repo{}, cmp.Or[error](s.ctx.Err(), fault.New(unreachable, "cannot fetch %s of %s: %s", base.ref, redact(base.repo), why))
	}
	return c.repo, nil
}

// gitEnvironment never prompts, and drops what would point git at the user's
// own repository when upkeep runs from a hook.
func gitEnvironment() []string {
	env := []string{"GIT_TERMINAL_PROMPT=0"}
	for _, entry := range os.Environ() {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "GIT_TERMINAL_PROMPT", "GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY":
		default:
			env = append(env, entry)
		}
	}
	return env
}

// closeRemotes adds what was fetched to the facts, and deletes the clones.
func (s *stager) closeRemotes() {
	for address, content := range s.downloads {
		s.Tree.Facts[inputs.Question{Kind: inputs.Remote, Name: address}] = inputs.BlobID(content)
	}
	for key, c := range s.clones {
		s.Tree.Facts[inputs.Question{Kind: inputs.Remote, Name: key}] = c.tree.Facts.Source()
		_ = os.RemoveAll(c.dir)
	}
}
