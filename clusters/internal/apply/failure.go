package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/internal/prepull"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

type (
	// objectError ties an error to the object that it is about.
	objectError struct {
		error
		ref state.Ref
	}
	// invalid is a fault that upkeep itself found in a manifest.
	invalid string
	// immutable is the refusal of a change that only a new object could have.
	immutable struct {
		error
		remedy string
	}
	refusedDelete struct{ error }
)

func (e objectError) Unwrap() error   { return e.error }
func (e immutable) Unwrap() error     { return e.error }
func (e refusedDelete) Unwrap() error { return e.error }
func (e invalid) Error() string       { return string(e) }

var errLingers = errors.New("it was deleted but does not go")

func about(ref state.Ref, err error) error {
	if err == nil || errors.As(err, new(objectError)) {
		return err
	}
	return objectError{err, ref}
}

// unhealthy describes an object that has failed, or has run out of time.
func (r *run) unhealthy(ctx context.Context, ref state.Ref, h state.Health) error {
	cause, remedy := h.Problem, fmt.Sprintf("read kubectl -n %s describe %s %s", ref.Namespace, ref.Kind, ref.Name)
	if ref.Namespace == "" {
		remedy = fmt.Sprintf("read kubectl describe %s %s", ref.Kind, ref.Name)
	}
	if u := r.latest[ref]; u != nil {
		if c, rem, found := health.Diagnose(ctx, r.client, u); found {
			cause, remedy = c, rem
		}
	}
	finding := format.Finding{Reason: format.Unhealthy}
	switch {
	case ref == state.Ref{}:
		finding.Message, remedy = cause, "check the tool that runs it, and its observe key"
	case h.Final:
		finding.Message = fmt.Sprintf("%s has failed: %s", ref, strings.TrimPrefix(cause, "it has failed "))
	default:
		finding.Message = fmt.Sprintf("%s is not healthy after %s: %s", ref, kube.Duration(r.Component.Timeout), cause)
	}
	switch {
	case r.Action != state.Apply:
		finding.Remedy = remedy
	case h.Final:
		finding.Remedy = remedy + "; then commit a fix or a revert, or run upkeep retry"
	default:
		finding.Remedy = remedy + "; then commit a fix or a revert"
	}
	return objectError{finding, ref}
}

// failure turns an error into what the journal and Git will hold.
func (r *run) failure(err error) *state.Failure {
	if err == nil {
		return nil
	}
	f := &state.Failure{Action: r.Action, Inputs: r.Inputs}
	var object objectError
	errors.As(err, &object)
	f.Culprit = object.ref
	if !errors.As(err, &f.Finding) {
		f.Reason = format.ApplyFailed
		f.Message, f.Remedy = r.explain(f.Culprit, err)
	}
	f.Subject, f.Message = r.Subject, format.OneLine(f.Message)
	return f
}

func (r *run) explain(ref state.Ref, err error) (message, remedy string) {
	var (
		frozen   immutable
		refused  refusedDelete
		unpulled prepull.Failure
	)
	switch {
	case errors.As(err, &unpulled):
		return fmt.Sprintf("%s was not applied: %s", ref, r.quote(ref, unpulled)), unpulled.Remedy
	case errors.Is(err, prepull.ErrLeft):
		return r.quote(ref, err), "let upkeep delete the pods and Secrets labelled " + observe.PrePullLabel
	case ref == state.Ref{} && kube.Answered(err):
		return "the inventory cannot be written: " + r.quote(ref, err), "let upkeep write Secrets in " + state.Namespace
	case kube.Passing(err) && !kube.Answered(err):
		return kube.Explain(err)
	case errors.Is(err, errLingers):
		return fmt.Sprintf("%s: %s", ref, errLingers), "look at its finalizers, and at the controller that should clear them"
	case errors.As(err, &refused):
		return fmt.Sprintf("%s cannot be deleted: %s", ref, r.quote(ref, err)), "remove the obstacle, or annotate it upkeep.sh/prune=disabled to leave it"
	case errors.Is(err, kube.ErrNotServed):
		return fmt.Sprintf("%s: %s", ref, err), "correct its apiVersion and kind, or install its CRD first, with dependsOn if an operator does that"
	case dropsStoredVersion(err):
		return fmt.Sprintf("%s drops a version that objects may still be stored in: %s", ref, r.quote(ref, err)),
			"a storage migration is needed first: rewrite its objects in the new version, then take the old one out of status.storedVersions"
	case errors.As(err, &frozen) && len(fields(err)) == 0:
		remedy = frozen.remedy // A policy names no field, so its own words have to do.
	case errors.As(err, &frozen):
		return fmt.Sprintf("%s: %s cannot be changed in place", ref, format.List(fields(err))), frozen.remedy
	case errors.Is(err, kube.ErrSilent):
		remedy = "bring the server behind that APIService back"
	case kube.WebhookDown(err):
		remedy = "bring that webhook back, or change or remove its configuration in Git"
	case apierrors.IsNotFound(err):
		remedy = "add the Namespace to a component, or set the component's namespace"
	case apierrors.IsForbidden(err):
		remedy = "change the manifest, or the permission, quota or policy that refuses it"
	default:
		remedy = "correct the manifest"
	}
	return fmt.Sprintf("%s: %s", ref, r.quote(ref, err)), remedy
}

// quote gives an error's own words, unless they could echo a Secret's value.
func (r *run) quote(ref state.Ref, err error) string {
	var secret string
	if ref.Group == "" && ref.Kind == "Secret" {
		secret = "the Secret"
	} else if r.revealed[ref] != "" {
		secret = "a secret value"
	}
	if secret != "" && kube.Answered(err) && !apierrors.IsNotFound(err) {
		why := "it does not fit the schema"
		if reason := apierrors.ReasonForError(err); reason != metav1.StatusReasonUnknown {
			why = strings.TrimSpace(string(reason) + " " + format.List(fields(err)))
		}
		return "the API server refused it (" + why + "); its words are withheld, as they may quote " + secret
	}
	const longest = 400
	text := []rune(err.Error())
	if len(text) > longest {
		return string(text[:longest/2]) + " … " + string(text[len(text)-longest/2:])
	}
	return string(text)
}

// fields names the fields that the API server objected to.
func fields(err error) []string {
	var names []string
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		for _, cause := range status.Status().Details.Causes {
			if cause.Field != "" {
				names = append(names, cause.Field)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func dropsStoredVersion(err error) bool {
	return slices.ContainsFunc(fields(err), func(field string) bool { return strings.HasPrefix(field, "status.storedVersions") })
}
