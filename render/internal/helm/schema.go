package helm

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// validate holds values to the schemas of a chart and its dependencies. Helm's
// own check would follow a $ref to any URL or file, and quote the values.
func validate(c *chart.Chart, values map[string]any, prefix string) error {
	if c.Schema != nil {
		schema, err := compile(c.Schema)
		if err != nil {
			return fault.New("correct the chart", "values.schema.json of the chart %s is not a schema that stands on its own", c.Name())
		}
		if failure, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok {
			found := complaints(failure, prefix)
			slices.Sort(found)
			return fault.New("correct the values", "the values do not fit the schema of the chart %s: %s", c.Name(), strings.Join(slices.Compact(found), "; ")).Vouched()
		}
	}
	for _, member := range family(c)[1:] {
		if inner, ok := values[member.Name()].(map[string]any); ok && slices.Contains(c.Dependencies(), member) {
			if err := validate(member, inner, prefix+member.Name()+"."); err != nil {
				return err
			}
		}
	}
	return nil
}

func compile(text []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	dropForeignRefs(document)
	const name = "file:///values.schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}

// dropForeignRefs lets anything pass where another document would have to be fetched.
func dropForeignRefs(schema any) {
	switch schema := schema.(type) {
	case map[string]any:
		if ref, ok := schema["$ref"].(string); ok && !strings.HasPrefix(ref, "#") {
			delete(schema, "$ref")
		}
		for _, inner := range schema {
			dropForeignRefs(inner)
		}
	case []any:
		for _, inner := range schema {
			dropForeignRefs(inner)
		}
	}
}

// complaints name keys and rules, and never a value.
func complaints(failure *jsonschema.ValidationError, prefix string) (found []string) {
	for _, cause := range failure.Causes {
		found = append(found, complaints(cause, prefix)...)
	}
	if len(found) > 0 {
		return found
	}
	what := "it breaks the rule " + strings.Join(failure.ErrorKind.KeywordPath(), ".")
	switch k := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		slices.Sort(k.Properties)
		what = k.LocalizedString(message.NewPrinter(language.English))
	case *kind.Required, *kind.Type, *kind.Enum:
		what = k.LocalizedString(message.NewPrinter(language.English))
	}
	at := strings.TrimSuffix(prefix+strings.Join(failure.InstanceLocation, "."), ".")
	return []string{strings.TrimPrefix(at+": "+what, ": ")}
}
