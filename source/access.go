package source

import (
	"time"

	"github.com/upkeep-sh/upkeep/source/internal/remote"
)

// ErrAway marks a fetch that failed for a reason that may pass by itself: the
// network, a timeout, or a server that is down or busy.
var ErrAway = remote.ErrAway

// Tests lower these.
var (
	patience          = 30 * time.Second // how long a server may be silent
	maxDownload int64 = 512 << 20
	tokenLag          = 10 * time.Second // how long GitHub may take to know a token that it has issued
)

// Access says how to authenticate to a Git server, and how to recognise it.
// Only the fields for the repository's kind of address are used. Files are read
// again for each connection, so they can be replaced at any time.
type Access struct {
	// For SSH. The defaults are those of ssh: the agent, and the files in ~/.ssh.
	SSHKeyFile, KnownHostsFile string

	// For HTTP. TokenFile goes before Token, and both before credentials in the URL.
	Username, Token, TokenFile string
	CAFile                     string // authorities to trust besides the system's
	AllowHTTPCredentials       bool   // send them unencrypted, beyond loopback

	// For HTTP, in place of a token. The installation can be left out.
	GitHubAppID, GitHubAppKeyFile, GitHubAppInstallation string
}
