package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/user"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
)

// An sshCarrier runs Git's programs on a server. Each conversation has its own
// connection, made with the keys and known hosts of that moment.
//
// go-git's client is not used, since nothing can interrupt its handshake.
type sshCarrier struct {
	address             Address
	user                string
	keyFile, knownHosts file
}

func newSSHCarrier(address Address, a Access) (*sshCarrier, error) {
	s := &sshCarrier{address, address.ssh.user, file{"--ssh-key-file", a.SSHKeyFile}, file{"--known-hosts-file", a.KnownHostsFile}}
	if s.user == "" {
		me, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("%s names no user; write it as USER@HOST:PATH", address)
		}
		s.user = me.Username
	}
	if s.keyFile.path != "" {
		if _, err := readKey(s.keyFile); err != nil {
			return nil, err
		}
	}
	_, err := loadHosts(s.knownHosts, address.ssh)
	return s, err
}

func (*sshCarrier) closeIdle() {}

func (s *sshCarrier) start(w *watchdog, program service) (conversation, io.Reader, error) {
	client, err := s.dial(w)
	if err != nil {
		return nil, nil, err
	}
	c := &sshConversation{watchdog: w, client: client}
	if err := c.run(string(program) + " " + shellQuote(s.address.ssh.path)); err != nil {
		client.Close()
		return nil, nil, cmp.Or(w.interrupted(nil), unreachable(s.address.text, nil, err))
	}
	return c, c.stdout, nil
}

// shellQuote quotes as git does, which is the only way that git-shell takes.
func shellQuote(path string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(path) + "'"
}

// dial returns a connection that is closed when the watchdog ends.
func (s *sshCarrier) dial(w *watchdog) (*ssh.Client, error) {
	target := s.address.ssh
	hosts, err := loadHosts(s.knownHosts, target)
	if err != nil {
		return nil, err
	}
	keys, err := loadKeys(w.ctx, s.keyFile)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(w.ctx, "tcp", target.hostPort())
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return nil, awayf("cannot reach %s: no such host; give --repo its real name, since aliases in ~/.ssh/config are not read", s.address)
	} else if err != nil {
		return nil, cmp.Or(w.interrupted(nil), unreachable(s.address.text, nil, err))
	}
	context.AfterFunc(w.ctx, func() { conn.Close() })
	greeted := false
	secured, channels, requests, err := ssh.NewClientConn(conn, target.hostPort(), &ssh.ClientConfig{
		User: s.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)},
		HostKeyAlgorithms: hosts.algorithms(),
		HostKeyCallback: func(hostPort string, remote net.Addr, key ssh.PublicKey) error {
			greeted = true
			return hosts.check(hostPort, remote, key)
		},
	})
	if err == nil {
		w.progress()
		return ssh.NewClient(secured, channels, requests), nil
	}
	if err := w.interrupted(nil); err != nil {
		return nil, err
	}
	if untrusted, ok := errors.AsType[untrustedHost](err); ok {
		return nil, untrusted
	}
	if none, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return nil, fmt.Errorf("%s and upkeep have no %s algorithm in common; enable a current one on the server, or use HTTPS", s.address, none.What)
	}
	if _, lost := errors.AsType[*net.OpError](err); lost || !greeted || errors.Is(err, io.EOF) {
		return nil, unreachable(s.address.text, nil, err)
	}
	return nil, fmt.Errorf("authentication failed: %s %s", s.address, keys.rejection())
}

type sshConversation struct {
	secrets  // none: a private key is never sent
	watchdog *watchdog
	client   *ssh.Client
	stdin    io.WriteCloser
	stdout   io.Reader
	asked    bool

	wait   func() error // for the program to end
	stderr words        // complete after wait
}

func (c *sshConversation) run(command string) error {
	session, err := c.client.NewSession()
	if err != nil {
		return err
	}
	session.Stderr, c.wait = &c.stderr, sync.OnceValue(session.Wait)
	if c.stdin, err = session.StdinPipe(); err != nil {
		return err
	}
	stdout, err := session.StdoutPipe()
	if err != nil {
		return err
	}
	c.stdout = c.watchdog.watch(stdout)
	return session.Start(command)
}

func (c *sshConversation) ask(request []byte) (io.Reader, error) {
	c.asked = true
	// If the program has stopped reading, its answer says why.
	_, _ = io.Copy(c.stdin, c.watchdog.watch(bytes.NewReader(request)))
	c.stdin.Close()
	return sshAnswer{c}, nil
}

// An sshAnswer tells a lost connection from the answer's end, which a channel does not.
type sshAnswer struct{ *sshConversation }

func (a sshAnswer) Read(p []byte) (int, error) {
	n, err := a.stdout.Read(p)
	if err == io.EOF && a.hangUp() != nil {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// hangUp gives the program a moment to end by itself, and returns how it ended.
func (c *sshConversation) hangUp() error {
	defer time.AfterFunc(time.Second, func() { c.client.Close() }).Stop()
	defer c.client.Close()
	if !c.asked { // or the server logs a broken connection
		_, _ = c.stdin.Write(pktline.FlushPkt)
	}
	c.stdin.Close()
	return c.wait()
}

func (c *sshConversation) close() { _ = c.hangUp() }

func (c *sshConversation) explain(err error) error {
	if err := c.watchdog.interrupted(nil); err != nil {
		return err
	}
	address, end := c.watchdog.address, c.hangUp()
	_, failed := errors.AsType[*ssh.ExitError](end)
	said := c.quote(string(c.stderr))
	if line, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		failed, said = true, c.quote(line.Text)
	}
	switch down := outage(address, said); {
	case down != nil:
		return down
	case failed && said != "" && !c.asked:
		return &denial{
			fmt.Errorf("no access: %s answered %q; check the path, and that the key may use this repository", address, said),
			branch.Refusal{Cause: said, Final: true},
		}
	case end != nil && !failed:
		return unreachable(address.text, nil, io.EOF)
	}
	return unexpected(address, cmp.Or(said, c.quote(err.Error())))
}
