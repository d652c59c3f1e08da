package print

import (
	"encoding/json"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/workflow"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// JSON prints a value, indented.
func JSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(workflow.InertJSON(w))
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

type fleet[T any] struct {
	Clusters []T `json:"clusters"`
}

// list makes an empty list print as [], not null.
func list[T any](items []T) []T { return append([]T{}, items...) }

// FleetJSON prints the status files as they are.
func FleetJSON(w io.Writer, statuses []format.Status) error {
	return JSON(w, fleet[format.Status]{list(statuses)})
}

// PlansJSON prints what [Plans] does, for programs.
func PlansJSON(w io.Writer, r review.Review) error {
	type step struct {
		Subject  format.Subject      `json:"subject"`
		From     format.Version      `json:"from"`
		To       format.Version      `json:"to"`
		Action   state.Action        `json:"action"`
		Wait     format.Reason       `json:"wait,omitempty"`
		Why      string              `json:"why,omitempty"`
		At       time.Time           `json:"at,omitzero"`
		Accepted []format.Acceptance `json:"accepted,omitempty"`
	}
	type change struct {
		Component string `json:"component"`
		state.Ref
		Effect plan.Effect `json:"effect"`
		Fields []string    `json:"fields,omitempty"`
		Diff   string      `json:"diff,omitempty"`
	}
	type drain struct {
		Subject format.Subject `json:"subject"`
		Driver  format.Driver  `json:"driver"`
		Times   int            `json:"times"`
		Nodes   []string       `json:"nodes,omitempty"`
	}
	type cluster struct {
		Name      string           `json:"name"`
		Steps     []step           `json:"steps"`
		Blockers  []format.Finding `json:"blockers"`
		Warnings  []format.Finding `json:"warnings"`
		Unchecked []format.Reason  `json:"unchecked"`
		Next      *format.Next     `json:"next,omitempty"`
		Inherited []format.Finding `json:"inherited"`
		Changes   []change         `json:"changes"`
		Unknown   []string         `json:"unknownChanges"`
		Drains    []drain          `json:"drains"`
	}
	var all []cluster
	differ := review.Differ{}
	for _, f := range r.Forecasts {
		c := cluster{f.Name, []step{}, list(f.Plan.Blockers), list(f.Plan.Warnings), list(f.Plan.Unchecked), f.Plan.Next,
			list(f.Inherited), []change{}, list(f.Impact.Unknown), []drain{}}
		for _, s := range f.Plan.Steps {
			c.Steps = append(c.Steps, step{s.Subject, s.From, s.To, s.Action, s.Wait, s.Why, s.At, s.Accepted})
		}
		for _, changed := range f.Impact.Changes {
			diff := ""
			if r.Diff {
				diff = differ.Unified(changed)
			}
			c.Changes = append(c.Changes, change{changed.Component, changed.Ref, changed.Effect, changed.Fields, diff})
		}
		for _, d := range f.Impact.Drains {
			c.Drains = append(c.Drains, drain{d.Subject, d.Driver, d.Times, d.Nodes})
		}
		all = append(all, c)
	}
	return JSON(w, struct {
		At       time.Time `json:"at,omitzero"`
		Clusters []cluster `json:"clusters"`
	}{r.At, list(all)})
}

// ObjectsJSON prints manifests as a Kubernetes List.
func ObjectsJSON(w io.Writer, objects []*unstructured.Unstructured) error {
	return JSON(w, struct {
		APIVersion string                       `json:"apiVersion"`
		Kind       string                       `json:"kind"`
		Items      []*unstructured.Unstructured `json:"items"`
	}{"v1", "List", list(objects)})
}
