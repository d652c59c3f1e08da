package kube

import (
	"net/url"
	"testing"

	"golang.org/x/net/http2"
)

// Words that differ from one try to the next would be committed again on every pass.
func TestABrokenStreamIsExplainedWithoutItsNumber(t *testing.T) {
	for _, broken := range []error{http2.StreamError{StreamID: 9, Code: http2.ErrCodeInternal}, http2.GoAwayError{LastStreamID: 17}} { //nolint:staticcheck // client-go still returns it
		if cause, _ := Explain(&url.Error{Op: "Get", Err: broken}); cause != "the connection to the API server fails" {
			t.Errorf("%v is explained as %q", broken, cause)
		}
	}
}
