package source

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/upkeep-sh/upkeep/fixtures/gitserver"
)

// An sshHost is a gitHost behind sshd, with upkeep's two files as Secrets.
type sshHost struct {
	*gitHost
	sshd       *gitserver.SSHServer
	key, known gitserver.Secret
	home       gitDir // empty at first
}

func newSSHHost(t *testing.T) *sshHost {
	t.Helper()
	h := &sshHost{sshd: gitserver.StartSSH(t), gitHost: newLocalHost(t), home: gitDir{t, t.TempDir()}}
	h.key, h.known = gitserver.NewSecret(t, h.sshd.UserKey.Private), gitserver.NewSecret(t, h.sshd.KnownHost(h.sshd.HostKey))
	h.options.Location, h.options.Access = h.sshd.URL(h.bare.dir), Access{SSHKeyFile: h.key.Path, KnownHostsFile: h.known.Path}
	t.Setenv("HOME", h.home.dir)
	t.Setenv("SSH_AUTH_SOCK", "")
	return h
}

// run runs one of OpenSSH's programs in the home folder.
func (h *sshHost) run(program string, args ...string) {
	h.home.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = h.home.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		h.home.t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
}

func fingerprint(t *testing.T, key gitserver.Key) string {
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key.Public))
	mustDo(t, err)
	return ssh.FingerprintSHA256(public)
}

func TestFetchAndPushOverSSH(t *testing.T) {
	h := newSSHHost(t)
	h.hook("post-receive", "sleep 0.1; echo announced; touch announced")
	r := mustOpen(t, h.options)
	mustFetch(t, r)
	big := noise(0, 3<<20) // more than SSH's window
	h.merge("Add", "big", big)
	mustDo(t, os.Remove(h.bare.path("announced")))
	wantFile(t, mustPush(t, r, "a", strings.Repeat("x", 20)+noise(1, 3<<20)), "big", big)
	wantSame(t, "what the hook after the push wrote", h.bare.read("announced"), "")

	h.person.git("remote", "set-url", "origin", h.sshd.SCP(h.bare.dir))
	h.options.Location = h.person.dir
	wantSame(t, "the tip of a checkout's origin", mustPush(t, mustOpen(t, h.options), "b", "1").Commit(), h.bare.head())
	wantEachOnce(t, h.bare, 4)
}

func TestAPathIsOnlyAPathToTheRemoteShell(t *testing.T) {
	h := newSSHHost(t)
	odd := h.home.path(`it's $(echo a) "fleet"; echo b! \*.git`)
	mustDo(t, os.Symlink(h.bare.dir, odd))
	h.options.Location = h.sshd.SCP(odd)
	mustDo(t, fetchError(t, h.options))
	h.sshd.Run(`eval "$SSH_ORIGINAL_COMMAND"`)
	mustDo(t, fetchError(t, h.options))
}

func TestSSHRefusalsGiveTheServersWords(t *testing.T) {
	h := newSSHHost(t)
	o := h.options
	o.Location += "-typo"
	err := fetchError(t, o)
	wantWords(t, err, "no access", "does not appear to be a git repository", "check the path")
	wantSame(t, "away", errors.Is(err, ErrAway), false)

	r := mustOpen(t, h.options)
	mustFetch(t, r)
	h.sshd.Run(`echo "ERROR: this key is read only" >&2; exit 1`)
	_, err = r.push(t.Context(), recordOnce("a", "1"))
	wantSame(t, "refused", errors.Is(err, ErrRefused), true)
	wantWords(t, err, "this key is read only")

	h.sshd.Run(`echo Welcome!; exec git-shell -c "$SSH_ORIGINAL_COMMAND"`)
	wantWords(t, fetchError(t, h.options), "unexpected answer")

	h.sshd.Run(`exec git-shell -c "$SSH_ORIGINAL_COMMAND"`)
	h.hook("pre-receive", "echo main is protected; exit 1")
	_, err = r.push(t.Context(), recordOnce("a", "1"))
	wantWords(t, err, "push refused", "pre-receive hook declined: main is protected")

	h.bare.git("update-ref", "-d", "refs/heads/main")
	wantWords(t, fetchError(t, h.options), "empty repository")
}

func TestAPushOverSSHWhoseReplyIsLostLandsOnce(t *testing.T) {
	h := newSSHHost(t)
	// The hook keeps git from reporting, once the branch has moved.
	h.hook("reference-transaction", `test "$1" != committed || kill $PPID`)
	mustPush(t, mustOpen(t, h.options), "a", "1")
	wantEachOnce(t, h.bare, 2)
}

func TestOnlyAKnownHostIsTrusted(t *testing.T) {
	h := newSSHHost(t)
	right, wrong := h.sshd.KnownHost(h.sshd.HostKey), h.sshd.KnownHost(gitserver.NewKey(t))
	port := strings.TrimPrefix(h.sshd.Host, "[127.0.0.1]:")
	unknown := []string{"unknown host", fingerprint(t, h.sshd.HostKey), "ssh-keyscan -p " + port + " 127.0.0.1 >> " + h.known.Path}
	r := mustOpen(t, h.options)
	for _, tt := range []struct {
		name, file string
		words      []string
	}{
		{"an empty file", "", unknown},
		{"the key of another port", "[127.0.0.1]:1 " + h.sshd.HostKey.Public, unknown},
		{"another key", "# ours\n" + wrong, []string{"the host key has changed", h.known.Path + ":2", fingerprint(t, h.sshd.HostKey), "replace the line"}},
		{"a revoked key", right + "@revoked " + right, []string{"untrusted host", "revoked"}},
		{"no entries at all", "<html>Not found</html>", []string{"cannot read the known hosts", "line 1"}},
		{"a byte-order mark", "\ufeff" + right, []string{"byte-order mark"}},
	} {
		h.known.Set(tt.file)
		_, err := r.Fetch(t.Context())
		t.Log(tt.name)
		wantWords(t, err, tt.words...)
		wantSame(t, "away", errors.Is(err, ErrAway), false)
	}
	wantSame(t, "a key was offered", strings.Contains(h.sshd.Log(), "Accepted"), false)

	h.known.Set(strings.ReplaceAll("not an entry\n"+wrong+right, "\n", "\r\n"))
	mustFetch(t, r)
	h.home.write("hashed", right)
	h.run("ssh-keygen", "-H", "-f", "hashed")
	wantSame(t, "the host is in a hashed file", strings.Contains(h.home.read("hashed"), "127.0.0.1"), false)
	h.known.Set(h.home.read("hashed"))
	mustFetch(t, r)
}

func TestOneKnownHostKeyOfSeveralIsEnough(t *testing.T) {
	h := newSSHHost(t)
	ecdsaKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	mustDo(t, err)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	mustDo(t, err)
	keys := []gitserver.Key{h.sshd.HostKey, gitserver.KeyOf(t, ecdsaKey), gitserver.KeyOf(t, rsaKey)}
	h.sshd.Configure("", keys...)
	for _, key := range keys {
		h.known.Set(h.sshd.KnownHost(key))
		h.key.Set(key.Private) // Each kind serves a user too.
		h.sshd.Authorize(key.Public)
		mustDo(t, fetchError(t, h.options))
	}
	h.sshd.Configure("", keys[0])
	wantWords(t, fetchError(t, h.options), "the host key has changed", fingerprint(t, keys[0]))
}

func TestAnSSHServerThatCannotBeUsedIsNotAway(t *testing.T) {
	h := newSSHHost(t)
	for setting, words := range map[string]string{
		"Ciphers aes256-cbc":             "cipher algorithm in common",
		"AuthenticationMethods password": "authentication failed",
	} {
		h.sshd.Configure(setting, h.sshd.HostKey)
		err := fetchError(t, h.options)
		wantWords(t, err, words)
		wantSame(t, "away", errors.Is(err, ErrAway), false)
	}
}

func TestSSHCertificates(t *testing.T) {
	h := newSSHHost(t)
	h.home.write("host.pub", h.sshd.HostKey.Public, "user", h.sshd.UserKey.Private, "user.pub", h.sshd.UserKey.Public)
	h.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "ca")
	h.run("ssh-keygen", "-q", "-s", "ca", "-I", "host", "-h", "-n", "127.0.0.1", "host.pub")
	h.run("ssh-keygen", "-q", "-s", "ca", "-I", "user", "-n", "upkeep", "user.pub")
	h.sshd.Configure("HostCertificate "+h.home.path("host-cert.pub"), h.sshd.HostKey)
	mustDo(t, fetchError(t, h.options)) // The plain key still does.

	h.known.Set("@cert-authority " + h.sshd.Host + " " + h.home.read("ca.pub"))
	h.sshd.Authorize(`cert-authority,principals="upkeep" ` + h.home.read("ca.pub"))
	h.options.Access.SSHKeyFile = h.home.path("user")
	mustDo(t, fetchError(t, h.options))
}

func TestAnSSHKeyIsReadAgainWhenItRotates(t *testing.T) {
	h := newSSHHost(t)
	r := mustOpen(t, h.options)
	mustFetch(t, r)
	next := gitserver.NewKey(t)
	h.sshd.Authorize(next.Public)
	_, err := r.Fetch(t.Context())
	wantWords(t, err, "authentication failed", "did not accept the key "+fingerprint(t, h.sshd.UserKey)+" from "+h.key.Path)
	wantSame(t, "away", errors.Is(err, ErrAway), false)
	// As Windows saves it, less the last newline, which a Secret often loses.
	h.key.Set("\ufeff" + strings.ReplaceAll(strings.TrimSpace(next.Private), "\n", "\r\n"))
	mustFetch(t, r)
}

func startAgent(t *testing.T) {
	dir, err := os.MkdirTemp("", "agent") // a socket's path must be short
	mustDo(t, err)
	socket := filepath.Join(dir, "socket")
	agent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
	out, err := agent.StdoutPipe()
	mustDo(t, err)
	mustDo(t, agent.Start())
	t.Cleanup(func() {
		_ = agent.Wait()
		os.RemoveAll(dir)
	})
	_, err = bufio.NewReader(out).ReadString('\n') // It is listening.
	mustDo(t, err)
	t.Setenv("SSH_AUTH_SOCK", socket)
}

func TestWithoutFlagsSSHUsesTheAgentAndTheUsualFiles(t *testing.T) {
	h := newSSHHost(t)
	h.options.Access = Access{}
	t.Setenv("SSH_AUTH_SOCK", h.home.path("an agent that has gone"))
	wantWords(t, fetchError(t, h.options), "unknown host", ">> ~/.ssh/known_hosts")
	h.home.write(".ssh/known_hosts", h.sshd.KnownHost(h.sshd.HostKey))
	wantWords(t, fetchError(t, h.options), "wants a key, and there is none", "--ssh-key-file")
	h.home.write(".ssh/id_ed25519", gitserver.NewKey(t).Private, ".ssh/id_ecdsa", "damaged", ".ssh/id_rsa", h.sshd.UserKey.Private)
	mustDo(t, fetchError(t, h.options))

	key := h.home.path(".ssh/id_rsa")
	mustDo(t, os.Chmod(key, 0o600))
	startAgent(t)
	h.run("ssh-add", key)
	h.run("ssh-keygen", "-q", "-p", "-a", "1", "-N", "a passphrase", "-f", key)
	mustDo(t, fetchError(t, h.options))
	h.run("ssh-add", "-D")
	wantWords(t, fetchError(t, h.options), "authentication failed", "cannot unlock", key, "ssh-add")
}

func TestANamedKeyThatOnlyTheAgentCanUse(t *testing.T) {
	h := newSSHHost(t)
	h.home.write("key", h.sshd.UserKey.Private)
	mustDo(t, os.Chmod(h.home.path("key"), 0o600))
	startAgent(t)
	h.run("ssh-add", "key")
	h.run("ssh-keygen", "-q", "-p", "-a", "1", "-N", "a passphrase", "-f", "key")
	files := map[string]string{"has a passphrase": h.home.read("key"), "is a public key": h.sshd.UserKey.Public}
	for _, file := range files {
		h.key.Set(file)
		mustDo(t, fetchError(t, h.options))
	}
	h.key.Set(gitserver.NewKey(t).Private)
	wantWords(t, fetchError(t, h.options), "did not accept the key") // The agent's others are not tried.
	h.run("ssh-add", "-D")
	for words, file := range files {
		h.key.Set(file)
		wantWords(t, fetchError(t, h.options), words, "add the key to ssh-agent")
	}
}

func TestASilentSSHServerTimesOut(t *testing.T) {
	h := newSSHHost(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	mustDo(t, err)
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hungUp := make(chan struct{}, 2)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			cancel()
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
			hungUp <- struct{}{}
		}
	}()
	silent := h.options
	silent.Location = fmt.Sprintf("ssh://git@%s/fleet.git", listener.Addr())
	_, err = mustOpen(t, silent).Fetch(ctx)
	wantSame(t, "cancelled", errors.Is(err, context.Canceled), true)
	<-hungUp

	shortenPatience(t, 200*time.Millisecond)
	err = fetchError(t, silent)
	wantWords(t, err, "timed out", "made no progress for 200ms")
	wantSame(t, "away", errors.Is(err, ErrAway), true)
	listener.Close()
	shortenPatience(t, time.Minute)
	wantWords(t, fetchError(t, silent), "cannot reach "+silent.Location+": connection refused")

	// sshd's keepalives are no progress.
	shortenPatience(t, 1500*time.Millisecond)
	h.sshd.Configure("ClientAliveInterval 1", h.sshd.HostKey)
	h.sshd.Run("read -r request")
	wantWords(t, fetchError(t, h.options), "timed out")
}
