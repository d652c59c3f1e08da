package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Answered reports whether err is an API server's own answer.
func Answered(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status)
}

// WebhookDown reports whether err is how the API server says that it could not
// call a webhook. Its other errors with status 500, such as a manifest that
// does not fit its schema, carry no reason.
func WebhookDown(err error) bool {
	return apierrors.ReasonForError(err) == metav1.StatusReasonInternalError
}

// Passing reports whether the same request may well succeed in a moment.
func Passing(err error) bool {
	var transport *url.Error
	return errors.As(err, &transport) && !errors.Is(err, ErrFenced) || WebhookDown(err) || Overloaded(err)
}

// Overloaded reports whether err is an answer about the server's own state, and not about the request.
func Overloaded(err error) bool {
	return apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}

// MayHaveLanded reports whether a write that ended with err could have been made all the same.
func MayHaveLanded(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return status.Status().Code >= http.StatusInternalServerError && !WebhookDown(err)
	}
	return err != nil && !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, ErrFenced)
}

// Explain says why a cluster could not be reached, and what to do, in words
// that stay the same while the cause does.
func Explain(err error) (cause, remedy string) {
	var (
		config      ConfigError
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		network     net.Error
		socket      *net.OpError
		transport   *url.Error
	)
	const look = "check that the cluster is up and that upkeep's network reaches it"
	switch {
	case errors.As(err, &config):
		return config.Error(), "set context in the cluster's file, or pass the right --kubeconfig"
	case apierrors.IsUnauthorized(err):
		return "the API server does not accept the credentials", "renew the credentials in the kubeconfig"
	case apierrors.IsForbidden(err):
		return "the credentials lack the right to read the cluster", "bind upkeep's user to cluster-admin"
	case Answered(err):
		return "the API server answers with errors", "check the health of the control plane"
	case errors.As(err, &dns):
		return "the name " + dns.Name + " does not resolve", "check the server's address in the kubeconfig, and DNS"
	case errors.As(err, &certificate):
		return "the API server's certificate is not trusted", "check the certificate authority in the kubeconfig"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the API server refuses connections", look
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && network.Timeout():
		return "the API server, or the kubeconfig's exec plugin, does not answer in time", look
	case errors.As(err, new(http2.StreamError)), errors.As(err, new(http2.GoAwayError)): //nolint:staticcheck // client-go still returns it
		// Their words number the stream.
	case !errors.As(err, &socket) && errors.As(err, &transport):
		// An exec plugin's failure arrives like this, and has no type of its own.
		first, _, _ := strings.Cut(transport.Err.Error(), "\n")
		return "the request could not be made: " + first, "try the context with kubectl; an exec plugin must be on upkeep's PATH and need no terminal"
	}
	return "the connection to the API server fails", look
}
