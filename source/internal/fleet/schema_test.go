package fleet

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

const schemas = "../../../docs/schemas/"

var update = flag.Bool("update", false, "write the schemas in docs/schemas")

func TestSchemasAreCurrent(t *testing.T) {
	for name, schema := range generate(t) {
		want, err := json.MarshalIndent(schema, "", "  ")
		if want = append(want, '\n'); err == nil && *update {
			err = os.WriteFile(schemas+name, want, 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(schemas + name); !bytes.Equal(got, want) {
			t.Errorf("docs/schemas/%s is stale; run make schemas", name)
		}
	}
}

// validate judges a YAML file by a committed schema.
func validate(t *testing.T, schema string, data []byte) error {
	t.Helper()
	compiled, err := validator.NewCompiler().Compile(schemas + schema + ".json")
	if err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return compiled.Validate(value)
}

func TestSchemasTakeTheExampleFleets(t *testing.T) {
	for schema, pattern := range map[string]string{
		"upkeep": "upkeep.yaml", "cluster": "clusters/*.yaml", "component": "components/*/component.yaml", "status": "status/*.yaml",
	} {
		names, _ := filepath.Glob("../../../fixtures/*/" + pattern)
		if len(names) == 0 {
			t.Errorf("no example has %s", pattern)
		}
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err == nil {
				err = validate(t, schema, data)
			}
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestSchemasAgreeWithTheReader(t *testing.T) {
	place := map[string]string{"upkeep": top, "cluster": prod, "component": web}
	for _, tt := range []struct {
		schema, text string
		valid        bool
	}{
		{"cluster", "components: {web: 1.2.0, a: 1.30, b: , c: {}, d: {version: v1, enabled: 'no', timeout: 1h30m}}", true},
		{"cluster", "{kubernetes: 1.30, releases: [1.30, {version: 1.34.3, vars: {a: 1}}], vars: {a: true}, pools: , distribution: }", true},
		{"cluster", "pools: {a: {selector: a, driver: kubeadm, maxUnavailable: 10%, with: {install: dnf}}}", true},
		{"cluster", "accept: [{reason: NoCapacity, subject: pool/a, until: 2027-01-31}]", true},
		{"cluster", "pasued: true", false},
		{"cluster", "paused: maybe", false},
		{"cluster", "apiVersion: v1", false},
		{"cluster", "components: {web: {vesrion: 1}}", false},
		{"cluster", "components: {web: false}", false},
		{"cluster", "components: {web: '1,2'}", false},
		{"cluster", "controlPlane: {driver: kubeamd}", false},
		{"cluster", "accept: [{reason: KubeletSkew}]", false},
		{"upkeep", "{defaults: {components: {db: 1}}, groups: [{selector: a=b, defaults: }]}", true},
		{"upkeep", "groups: [{selector: a=b, defaults: {pasued: true}}]", false},
		{"component", "{stage: workloads, versions: {1.2.0: {kubernetes: '>=1.29'}, 1.3.0: }}", true},
		{"component", "# nothing yet", true},
		{"component", "stage: apps", false},
		{"component", "timeout: 5", false},
	} {
		fleet := files{prod: "components: {web: 1}"}
		fleet[place[tt.schema]] = tt.text
		cluster, _ := fleet.load().Cluster("prod")
		if err := validate(t, tt.schema, []byte(tt.text)); (err == nil) != tt.valid || (cluster.Faults == nil) != tt.valid {
			t.Errorf("%s: want valid %t; the schema says %v, and the reader %q", tt.text, tt.valid, err, lines(cluster.Faults))
		}
	}
}
