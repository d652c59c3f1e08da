package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strings"
)

// largestPayload is a little over GitHub's own limit. None of it is kept.
const largestPayload = 25 << 20

// A Webhook hears of pushes from a Git host. It believes nothing that a payload
// says, so the most that a replayed one can cause is a fetch.
type Webhook struct {
	secret func() (string, error)
	pushed chan struct{}
}

// NewWebhook asks for the secret on each call, so that it can rotate.
func NewWebhook(secret func() (string, error)) *Webhook {
	return &Webhook{secret, make(chan struct{}, 1)}
}

// Pushed holds one signal for all the calls since it was last read.
func (h *Webhook) Pushed() <-chan struct{} { return h.pushed }

func (h *Webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	secret, err := h.secret()
	if err != nil {
		http.Error(w, "upkeep cannot read its --webhook-secret-file", http.StatusServiceUnavailable)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, largestPayload)
	genuine, err := signedWith(secret, r)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		http.Error(w, "the payload is over 25 MiB", http.StatusRequestEntityTooLarge)
	case err != nil:
		http.Error(w, "the payload was cut short", http.StatusBadRequest)
	case !genuine:
		http.Error(w, "the signature is missing or wrong; give the webhook the secret in upkeep's --webhook-secret-file", http.StatusUnauthorized)
	default:
		select {
		case h.pushed <- struct{}{}:
		default:
		}
		w.WriteHeader(http.StatusAccepted)
	}
}

// signedWith compares in constant time.
func signedWith(secret string, r *http.Request) (bool, error) {
	// Bitbucket's header comes last, since the others send SHA-1 under that name.
	signature := cmp.Or(r.Header.Get("X-Hub-Signature-256"), r.Header.Get("X-Gitea-Signature"), r.Header.Get("X-Forgejo-Signature"), r.Header.Get("X-Hub-Signature"))
	if signature == "" { // GitLab and Azure DevOps send the secret itself.
		_, password, _ := r.BasicAuth()
		token := cmp.Or(r.Header.Get("X-Gitlab-Token"), password)
		theirs, ours := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(secret)) // which hides the length too
		return token != "" && hmac.Equal(theirs[:], ours[:]), nil
	}
	theirs, _ := hex.DecodeString(strings.TrimPrefix(signature, "sha256=")) // What is no digest matches none.
	if len(theirs) != sha256.Size {
		return false, nil
	}
	ours := hmac.New(sha256.New, []byte(secret))
	_, err := io.Copy(ours, r.Body)
	return hmac.Equal(theirs, ours.Sum(nil)), err
}
