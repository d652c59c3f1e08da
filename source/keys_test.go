package source

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A key is one that ssh-keygen or gpg has made.
type key struct {
	private, public string   // files
	config          []string // has git sign and verify with it
}

func run(t testing.TB, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, &complaints)
	}
	return string(out)
}

func fileWith(t testing.TB, text string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "keys")
	mustDo(t, os.WriteFile(name, []byte(text), 0o700))
	return name
}

func textOf(t testing.TB, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	mustDo(t, err)
	return string(data)
}

func newSSHKey(t testing.TB, args ...string) key {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	run(t, "ssh-keygen", append([]string{"-q", "-t", "ed25519", "-N", "", "-C", "platform@example.com", "-f", file}, args...)...)
	signers := fileWith(t, "* "+textOf(t, file+".pub"))
	return key{file, file + ".pub", []string{"-c", "gpg.format=ssh", "-c", "user.signingKey=" + file, "-c", "gpg.ssh.allowedSignersFile=" + signers}}
}

// A keyring is a home of gpg's.
type keyring struct {
	t    testing.TB
	home string
}

func newKeyring(t testing.TB) keyring {
	t.Helper()
	run(t, "gpg", "--no-options", "--version")
	home, err := os.MkdirTemp("", "gpg") // The test's own folder is too long for the agent's socket.
	mustDo(t, err)
	t.Cleanup(func() {
		run(t, "gpgconf", "--homedir", home, "--kill", "gpg-agent")
		os.RemoveAll(home)
	})
	return keyring{t, home}
}

func (k keyring) gpg(args ...string) string {
	k.t.Helper()
	return run(k.t, "gpg", append([]string{"--homedir", k.home, "--batch", "--pinentry-mode", "loopback", "--passphrase", ""}, args...)...)
}

// newKey returns a key and its fingerprint. The options go to gpg whenever it is used.
func (k keyring) newKey(algorithm, usage, expiry string, options ...string) (key, string) {
	k.t.Helper()
	status := k.gpg(append(options, "--yes", "--status-fd", "1", "--quick-generate-key", "Platform team <platform@example.com>", algorithm, usage, expiry)...)
	_, created, _ := strings.Cut(status, "KEY_CREATED ")
	id := strings.Fields(created)[1]
	if usage == "cert" {
		k.gpg("--quick-add-key", id, algorithm, "sign")
	}
	program := fileWith(k.t, "#!/bin/sh\nexec gpg --homedir "+k.home+" "+strings.Join(options, " ")+` "$@"`)
	return key{
		fileWith(k.t, k.gpg("--armor", "--export-secret-keys", id)), fileWith(k.t, k.gpg("--armor", "--export", id)),
		[]string{"-c", "gpg.program=" + program, "-c", "user.signingKey=" + id},
	}, id
}

// with runs git with a key at hand.
func (g gitDir) with(k key, args ...string) {
	g.t.Helper()
	g.git(append(k.config[:len(k.config):len(k.config)], args...)...)
}

func (g gitDir) sign(k key, pairs ...string) string {
	g.t.Helper()
	g.write(pairs...)
	g.git("add", "-A")
	g.with(k, "commit", "-q", "-S", "--allow-empty", "-m", "Change the fleet\n\nFür später.")
	return g.head()
}

// doubtOf returns the message of prod's UnverifiedCommit at the tip, or "".
func (g gitDir) doubtOf(trustedKeys string) string {
	g.t.Helper()
	s := mustRead(g.t, Options{Location: g.dir, Branch: "main", Trust: Trust{TrustedKeys: trustedKeys}})
	if cluster, _ := s.Cluster("prod"); len(cluster.Faults) > 0 && cluster.Faults[0].Reason == format.UnverifiedCommit {
		return cluster.Faults[0].Message
	}
	return ""
}

// wantDoubt takes no words for a verified tip.
func (g gitDir) wantDoubt(what, trustedKeys string, words ...string) {
	g.t.Helper()
	got := g.doubtOf(trustedKeys)
	if len(words) == 0 && got != "" {
		g.t.Errorf("%s: %s", what, got)
	}
	for _, w := range words {
		if !strings.Contains(got, w) {
			g.t.Errorf("%s: the doubt is %q, want it to say %q", what, got, w)
		}
	}
}

func TestGitAndUpkeepAcceptEachOthersSignatures(t *testing.T) {
	t.Parallel()
	pgp := func(algorithm, usage string) func(*testing.T) key {
		return func(t *testing.T) key { k, _ := newKeyring(t).newKey(algorithm, usage, "never"); return k }
	}
	for name, newKey := range map[string]func(*testing.T) key{
		"SSH Ed25519":     func(t *testing.T) key { return newSSHKey(t) },
		"SSH ECDSA":       func(t *testing.T) key { return newSSHKey(t, "-t", "ecdsa") },
		"SSH RSA":         func(t *testing.T) key { return newSSHKey(t, "-t", "rsa", "-b", "2048") },
		"OpenPGP Ed25519": pgp("ed25519", "sign"),
		"OpenPGP RSA":     pgp("rsa2048", "sign"),
		"OpenPGP subkey":  pgp("ed25519", "cert"),
	} {
		t.Run(name, func(t *testing.T) {
			k, g := newKey(t), newCheckout(t)
			signed := g.sign(k, "clusters/prod.yaml", "{}")
			g.wantDoubt("git's signature", k.public)
			g.wantDoubt("with other keys", newSSHKey(t).public, signed[:12], "which is not trusted")

			mustRecord(t, mustOpen(t, Options{Location: g.dir, Trust: Trust{SigningKey: k.private}}), 2)
			g.with(k, "verify-commit", "HEAD", "HEAD~")
			g.fsck()

			altered := strings.Replace(g.git("cat-file", "commit", signed), "Change", "Break", 1) + "\n"
			g.git("reset", "-q", "--hard", g.git("hash-object", "-w", "-t", "commit", fileWith(t, altered)))
			g.wantDoubt("an altered commit", k.public, "does not match its signature")
		})
	}
}

func TestAnOpenPGPKeyCountsOnlyWhileItIsGood(t *testing.T) {
	t.Parallel()
	ring, g := newKeyring(t), newCheckout(t)
	old, id := ring.newKey("ed25519", "sign", "1y", "--faked-system-time", "20200101T000000!")
	g.sign(old, "a", "")
	g.wantDoubt("a key that has expired since", old.public, "which has expired")
	ring.gpg("--quick-set-expire", id, "never")
	renewed := textOf(t, old.public) + ring.gpg("--armor", "--export", id)
	g.wantDoubt("its renewal beside it", fileWith(t, renewed))

	// gpg disarms the revocation that it keeps with a colon.
	revocation := textOf(t, filepath.Join(ring.home, "openpgp-revocs.d", id+".rev"))
	ring.gpg("--import", fileWith(t, strings.Replace(revocation, ":-----BEGIN", "-----BEGIN", 1)))
	g.wantDoubt("its revocation beside both", fileWith(t, renewed+ring.gpg("--armor", "--export", id)), "which has been revoked")

	weak, _ := ring.newKey("rsa2048", "sign", "never")
	mustDo(t, os.WriteFile(filepath.Join(ring.home, "gpg.conf"), []byte("digest-algo SHA1"), 0o600))
	g.sign(weak, "b", "")
	g.wantDoubt("a weak digest", weak.public, "SHA-1")
}

func TestSSHKeysAreReadAsPeopleKeepThem(t *testing.T) {
	t.Parallel()
	k, g := newSSHKey(t), newCheckout(t)
	g.sign(k, "a", "")
	public, other := textOf(t, k.public), textOf(t, newSSHKey(t).public)
	for text, words := range map[string][]string{
		"platform@example.com " + public:                                       nil,
		`"Platform team,*@example.com" namespaces="file,git" ` + public:        nil,
		"\ufeff\r\n# Signers\r  " + strings.TrimSpace(public) + " \r\n":        nil,
		`* valid-after="20200101",valid-before="29990101Z" ` + public:          nil,
		`* valid-before="20200101Z" ` + public:                                 {"which has expired"},
		`* valid-after="299901011200" ` + public:                               {"which is not valid yet"},
		other + `* namespaces="*,!git" ` + public:                              {"which is not trusted"},
		other + "# " + public:                                                  {"which is not trusted"},
		`platform@example.com namespaces="file" ` + public + other:             {"which is not trusted"},
		`* valid-before="20200101Z" ` + public + "again@example.com " + public: nil,
	} {
		g.wantDoubt(text, fileWith(t, text), words...)
	}

	mounted := gitDir{t, t.TempDir()}
	mounted.write("..2027/a.pub", other, "..2027/b.pub", public, "..data", "-> ..2027", "a.pub", "-> ..data/a.pub", "b.pub", "-> ..data/b.pub")
	g.wantDoubt("a mounted ConfigMap", mounted.dir)
}

func TestAFaultInAKeyFileIsNamedAndNeverQuoted(t *testing.T) {
	t.Parallel()
	k, g := newSSHKey(t), newCheckout(t)
	public, private := textOf(t, k.public), textOf(t, k.private)
	trusted := func(text string) Trust { return Trust{TrustedKeys: fileWith(t, text)} }
	for want, trust := range map[string]Trust{
		"holds no key":                           trusted("# None yet\n"),
		"keys:1: this is a private key":          trusted(private),
		"keys:2: this is not a public key":       trusted(public + public[:40]),
		"keys:1: certificate authorities":        trusted("* cert-authority " + public),
		"keys:1: a marker such as @revoked":      trusted("@revoked * " + public),
		`unknown option "valid-befor"`:           trusted(`* valid-befor="20200101" ` + public),
		`"2027-01-01" is not a time`:             trusted(`* valid-before="2027-01-01" ` + public),
		"this OpenPGP block cannot be read":      trusted("-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmDMEZ\n"),
		"larger than 4 MiB":                      trusted(strings.Repeat("#\n", 3<<20)),
		"no such file":                           {TrustedKeys: g.path("absent")},
		"is not a private key":                   {SigningKey: k.public},
		"has a passphrase":                       {SigningKey: newSSHKey(t, "-N", "a secret", "-a", "1").private},
		"the name of a file, not the key itself": {SigningKey: private},
	} {
		err := fetchError(t, Options{Location: g.dir, Trust: trust})
		if wantWords(t, err, want); err != nil && strings.Contains(err.Error(), strings.Split(private, "\n")[2]) {
			t.Errorf("the error quotes the private key: %v", err)
		}
	}
}
