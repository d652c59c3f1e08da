package format

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
)

// A HealthRule judges the objects of one kind with CEL expressions.
type HealthRule struct {
	APIVersion string `yaml:"apiVersion" json:"apiVersion,omitempty" doc:"The API version of the objects to judge."`
	Kind       string `yaml:"kind" json:"kind,omitempty" doc:"The kind of the objects to judge."`
	Current    string `yaml:"current" json:"current,omitempty" doc:"A CEL expression that is true of a healthy object."`
	InProgress string `yaml:"inProgress" json:"inProgress,omitempty" doc:"A CEL expression that is true while the object is on its way."`
	Failed     string `yaml:"failed" json:"failed,omitempty" doc:"A CEL expression that is true once the object has failed."`
}

// mostCost is what Kubernetes allows one of its own expressions.
const mostCost = 1_000_000

// dialect has the extensions that rules written for Flux may use.
var dialect = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(ext.Strings(), ext.Sets(), ext.Encoders(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true))
})

// A Predicate is one expression of a [HealthRule]. Its variables are an object's top-level fields.
type Predicate struct {
	text    string
	program cel.Program
}

// ParsePredicate reads an expression. An empty one never holds.
func ParsePredicate(text string) (Predicate, error) {
	env, err := dialect()
	if text == "" || err != nil {
		return Predicate{}, err
	}
	tree, issues := env.Parse(text)
	p := Predicate{text: text}
	if err = issues.Err(); err == nil {
		p.program, err = env.Program(tree, cel.CostLimit(mostCost), cel.EvalOptions(cel.OptOptimize))
	}
	if err != nil {
		return Predicate{}, fmt.Errorf("%q is not a CEL expression: %w", text, err)
	}
	return p, nil
}

// Holds evaluates the predicate.
func (p Predicate) Holds(object map[string]any) (bool, error) {
	if p.program == nil {
		return false, nil
	}
	value, _, err := p.program.Eval(object)
	if err != nil {
		return false, fmt.Errorf("its health rule %q cannot be evaluated: %w", p.text, err)
	}
	holds, ok := value.Value().(bool)
	if !ok {
		return false, fmt.Errorf("its health rule %q gives neither true nor false", p.text)
	}
	return holds, nil
}
