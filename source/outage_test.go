package source

import (
	"errors"
	"testing"
)

func wantAway(t *testing.T, err error, words string) {
	t.Helper()
	wantWords(t, err, "cannot reach", words)
	wantSame(t, "away", errors.Is(err, ErrAway), true)
	wantSame(t, "refused", errors.Is(err, ErrRefused), false)
}

func TestAHostThatTellsOfItsOutageIsAway(t *testing.T) {
	h := newSSHHost(t)
	r := mustOpen(t, h.options)
	mustFetch(t, r)

	h.hook("pre-receive", "echo Gitea: Internal Server Connection Error; exit 1")
	_, err := r.push(t.Context(), recordOnce("a", "1"))
	wantAway(t, err, "Internal Server Connection Error")

	h.sshd.Run(`printf 'remote: ====\nremote: ERROR: Internal API unreachable\n' >&2; exit 1`)
	wantAway(t, fetchError(t, h.options), "Internal API unreachable")
	_, err = r.push(t.Context(), recordOnce("a", "1"))
	wantAway(t, err, "Internal API unreachable")
}

func TestAnSSHConnectionThatDropsBetweenPacketsIsAway(t *testing.T) {
	h := newSSHHost(t)
	// The pause lets sshd pass the pack's header on. Without that, the answer must be the same.
	h.sshd.Run(`eval "$SSH_ORIGINAL_COMMAND --advertise-refs"; cat >/dev/null
printf '0008NAK\n0011\001PACK\000\000\000\002\000\000\000\003'; sleep 0.2; kill -9 $PPID`)
	wantAway(t, fetchError(t, h.options), "the connection was closed")
}
