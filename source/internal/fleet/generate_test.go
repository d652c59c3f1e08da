package fleet

import (
	"cmp"
	"encoding"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// The schemas are generated in tests, which keeps the generator out of the binary.
// A new key needs a doc tag. A new string type with constants in package format is an enum.

const versionPattern = `^[A-Za-z0-9][A-Za-z0-9._+-]*$`

type generator struct {
	t     *testing.T
	enums map[string][]any
	// expanding is the type with a short form whose keys are being listed.
	expanding reflect.Type
}

// generate returns the schemas by their files' names.
func generate(t *testing.T) map[string]*jsonschema.Schema {
	g := generator{t: t, enums: constants(t)}
	document := func(title string, of reflect.Type) *jsonschema.Schema {
		s := g.reflect(of)
		s.Version, s.Title = "http://json-schema.org/draft-07/schema#", title
		if apiVersion := s.Properties.Value("apiVersion"); apiVersion != nil {
			apiVersion.Enum = []any{format.APIVersion, nil}
		}
		return s
	}
	fleet := document("upkeep.yaml: settings for the fleet", reflect.TypeFor[fleetFile]())
	fleet.Extras["definitions"] = map[string]*jsonschema.Schema{"cluster": g.reflect(reflect.TypeFor[clusterFile]())}
	return map[string]*jsonschema.Schema{
		"upkeep.json":    fleet,
		"cluster.json":   document("clusters/NAME.yaml: what one cluster should run", reflect.TypeFor[clusterFile]()),
		"component.json": document("component.yaml: a component's order, compatibility and health", reflect.TypeFor[componentFile]()),
		"status.json":    document("status/NAME.yaml: what a cluster was seen to run", reflect.TypeFor[format.Status]()),
	}
}

func (g generator) reflect(of reflect.Type) *jsonschema.Schema {
	s := (&jsonschema.Reflector{
		FieldNameTag: "yaml", Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true,
		Mapper: g.special, LookupComment: g.describe,
	}).ReflectFromType(of)
	s.Version, s.Definitions = "", nil
	loosen(s)
	return s
}

func (g generator) describe(owner reflect.Type, name string) string {
	if name == "" {
		return ""
	}
	field, _ := owner.FieldByName(name)
	description := cmp.Or(field.Tag.Get("doc"), statusKeys[owner.Name()+"."+name])
	if description == "" {
		g.t.Errorf("%s.%s has no description; give it a doc tag", owner.Name(), name)
	}
	return description
}

// special returns the schema of a type that is not read by its Go kind.
func (g generator) special(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[strict.Layers]():
		return &jsonschema.Schema{AllOf: []*jsonschema.Schema{{Ref: "#/definitions/cluster"}}}
	case reflect.TypeFor[map[string]strict.Layers]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: g.special(reflect.TypeFor[format.Component]())}
	case reflect.TypeFor[format.Version]():
		return &jsonschema.Schema{Pattern: versionPattern, Extras: types("string", "number")}
	case reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Pattern: `^(([0-9.]+(h|m|s|ms|us|µs|ns))+|[0-9]+d)$`, Extras: types("string")}
	case reflect.TypeFor[format.Budget]():
		return &jsonschema.Schema{Pattern: `^[0-9]+ *%?$`, Minimum: "1", Extras: types("integer", "string")}
	case reflect.TypeFor[format.Subject](), reflect.TypeFor[format.Reason](): // These lists are open.
		return nil
	case reflect.TypeFor[format.Acceptance]():
		if s := g.keys(t); s != nil {
			s.Required = []string{"reason"}
			for _, r := range format.Acceptable {
				s.Properties.Value("reason").Enum = append(s.Properties.Value("reason").Enum, r)
			}
			return s
		}
	}
	if values := g.enums[t.Name()]; values != nil {
		return &jsonschema.Schema{Enum: append([]any{}, append(values, nil)...), Extras: types("string")}
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return &jsonschema.Schema{Type: "string"}
	}
	if t.Kind() == reflect.Struct && t != g.expanding {
		for field := range t.Fields() {
			if strings.HasSuffix(field.Tag.Get("yaml"), ",short") {
				s := g.keys(t)
				s.Pattern, s.Extras = versionPattern, types("string", "number", "object")
				return s
			}
		}
	}
	return nil
}

// keys returns a struct's ordinary schema, or nil if that is under way already.
func (g generator) keys(t reflect.Type) *jsonschema.Schema {
	if t == g.expanding {
		return nil
	}
	g.expanding = t
	return g.reflect(t)
}

// types adds null, since a key without a value changes nothing.
func types(names ...string) map[string]any { return map[string]any{"type": append(names, "null")} }

// loosen allows what upkeep reads: any scalar as text, and yes or no as a boolean.
func loosen(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	switch s.Type {
	case "":
		return
	case "string":
		s.Extras = types("string", "number", "boolean")
	case "boolean":
		s.Extras, s.Pattern = types("boolean", "string"), `^([Tt]rue|TRUE|false|False|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$`
	case "integer":
		s.Extras, s.Minimum = types("integer"), "0"
	default:
		s.Extras = types(s.Type)
	}
	s.Type = ""
	loosen(s.Items)
	loosen(s.AdditionalProperties)
	for key := s.Properties.Oldest(); key != nil; key = key.Next() {
		loosen(key.Value)
	}
}

// constants returns the values of package format's string constants, by type.
func constants(t *testing.T) map[string][]any {
	values := map[string][]any{}
	names, _ := filepath.Glob("../../format/*.go")
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
				kind, typed := spec.Type.(*ast.Ident)
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok && typed && literal.Kind == token.STRING {
					value, _ := strconv.Unquote(literal.Value)
					values[kind.Name] = append(values[kind.Name], value)
				}
			}
		}
	}
	return values
}

// statusKeys describes the fields of a status file that have no doc tag.
var statusKeys = map[string]string{
	"Status.APIVersion": "The format of this file.",
	"Status.Cluster":    "The cluster's name.",
	"Status.ID":         "The UID of kube-system. Delete the file to accept a rebuilt cluster.",
	"Status.Revision":   "The commit that last changed what the cluster should run.",
	"Status.LastEvent":  "The newest of the journal's events that Git holds.",
	"Status.Phase":      "The cluster's state in a word.",
	"Status.Summary":    "The cluster's state in a sentence.",
	"Status.Next":       "The next step that has not started, and why it has not.",
	"Status.Paused":     "What upkeep pause has asked for, until upkeep resume.",
	"Status.Wave":       "The cluster's wave.",
	"Status.Slot":       "The wave of whose maxParallel the cluster holds one.",
	"Status.Kubernetes": "The control plane's versions.",
	"Status.Pools":      "The kubelets' versions, by pool.",
	"Status.Components": "The components, by name.",
	"Status.Conditions": "Kubernetes conditions: Ready, Available, Progressing, Degraded and Upgradeable.",
	"Status.Failures":   "Failures and blockers.",
	"Status.Warnings":   "What is worth a look, and stops nothing.",
	"Status.History":    "The last outcomes, newest first. git log holds the rest.",

	"Next.Subject": "What the step changes.",
	"Next.At":      "When the wait ends, if that is known.",
	"Next.Reason":  "Why the step waits.",
	"Next.Cluster": "The cluster that it waits for, among the waves.",

	"Pause.By":    "Who asked for it.",
	"Pause.Why":   "The reason that was given.",
	"Pause.Since": "When it began.",

	"Rolling.To":    "The version that the nodes are moving to.",
	"Rolling.Done":  "How many kubelets have moved.",
	"Rolling.Total": "How many have to.",
	"Rolling.Nodes": "The nodes in hand.",

	"KubernetesStatus.Desired":     "The version that the cluster should run.",
	"KubernetesStatus.Observed":    "The oldest API server's version, or OpenShift's own.",
	"KubernetesStatus.APIServers":  "The API servers' versions.",
	"KubernetesStatus.Kubelets":    "The versions of the control-plane nodes' kubelets.",
	"KubernetesStatus.Soaked":      "The cluster was seen well at the end of its wave's soak.",
	"KubernetesStatus.Rolling":     "Progress, while upkeep upgrades the control-plane nodes.",
	"KubernetesStatus.BehindSince": "When it began to wait for someone else to upgrade it.",
	"KubernetesStatus.Since":       "When it became healthy at that version.",

	"PoolStatus.Desired":     "The version that the pool should run.",
	"PoolStatus.Driven":      "The version that a pool without nodes was last given.",
	"PoolStatus.Observed":    "The versions of the pool's kubelets.",
	"PoolStatus.Rolling":     "Progress, while upkeep upgrades the nodes.",
	"PoolStatus.BehindSince": "When it began to wait for someone else to upgrade it.",
	"PoolStatus.Since":       "Since when it has run those versions.",

	"ComponentStatus.Desired":      "The version that the cluster should run.",
	"ComponentStatus.Observed":     "The last version that was seen healthy.",
	"ComponentStatus.Phase":        "The component's state in a word.",
	"ComponentStatus.Message":      "What the component waits for, or what else is worth knowing.",
	"ComponentStatus.Since":        "When it became healthy at that version and source.",
	"KubernetesStatus.Withdrawn":   "A version that Git has gone back from. Later waves do not take it.",
	"KubernetesStatus.UnwellSince": "Since when ill health has kept a soak from ending.",
	"KubernetesStatus.Recovered":   "When a soak started again, after lasting ill health.",
	"PoolStatus.Soaked":            "It moves apart from the control plane, and the cluster was seen well at the end of its wave's soak.",
	"ComponentStatus.Withdrawn":    "A version that Git has gone back from. Later waves do not take it.",
	"ComponentStatus.Soaked":       "It was seen well at the end of its wave's soak.",
	"ComponentStatus.Source":       "A digest of the inputs that were last seen healthy.",
	"ComponentStatus.Images":       "The images that were last seen healthy.",

	"Condition.Type":               "What the condition is about.",
	"Condition.Status":             "True, False or Unknown.",
	"Condition.Reason":             "The cause in a word.",
	"Condition.Message":            "The cause in a sentence.",
	"Condition.LastTransitionTime": "When the status last changed.",

	"Finding.Subject": "cluster, control-plane, pool/NAME, node/NAME or component/NAME.",
	"Finding.Reason":  "The kind of finding. Scripts may match it.",
	"Finding.Message": "What is wrong.",
	"Finding.Remedy":  "What to do about it.",
	"Finding.Output":  "The last that a failed driver printed, with secrets masked.",
	"Finding.Since":   "When it was first found.",

	"Outcome.Subject":  "What the event was about.",
	"Outcome.Command":  "The command by which a person asked for it: pause, resume or retry.",
	"Outcome.From":     "The version before.",
	"Outcome.To":       "The version after, or the one that was tried.",
	"Outcome.Result":   "How it turned out.",
	"Outcome.Started":  "When it started.",
	"Outcome.Finished": "When it ended.",
}
