package fleet

import (
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestRenovateRule runs the expressions of docs/ci.md. Renovate uses RE2, as Go does.
func TestRenovateRule(t *testing.T) {
	page, err := os.ReadFile("../../../docs/ci.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Renovate")
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1)
	var config struct {
		CustomManagers []struct {
			ManagerFilePatterns, MatchStrings []string
			DepNameTemplate                   string
		}
	}
	if err := json.Unmarshal([]byte(blocks[0][1]), &config); err != nil {
		t.Fatal(err)
	}
	example := blocks[1][1]
	valid(t, files{prod: example}.load(), "prod")

	const comment = "# renovate: datasource=docker depName=web"
	inExample := []string{"registry.k8s.io/coredns/coredns 1.12.1", "cert-manager/cert-manager 1.16.2", "kubernetes/kubernetes 1.33.4"}
	for _, tt := range []struct {
		file, text string
		want       []string
	}{
		{prod, example, inExample},
		{"fleet/clusters/eu/prod.yml", "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"), inExample},
		{"components/web/kustomization.yaml", example, nil},
		{"status/prod.yaml", example, nil},
		{prod, comment + "\n  web: {version: '1.30', paused: true}", []string{"web 1.30"}},
		{prod, comment + " registryUrl=https://example.com\n  café: \"v1.2.0-rc.1\" # ours", []string{"web 1.2.0-rc.1"}},
		{prod, comment + "\n  web:\n  db: 1.0", nil},
		{prod, comment + "\n  web: kubernetes", nil},
		{top, "channels:\n  " + comment + "\n  stable: 1.33.4", []string{"web 1.33.4"}},
		{prod, "---\nkubernetes: \"v1.34.3\"", []string{"kubernetes/kubernetes 1.34.3"}},
		{prod, "kubernetes: 1.34.3", []string{"kubernetes/kubernetes 1.34.3"}},
		{prod, "kubernetes: 1.34", nil},
		{prod, "kubernetes: 1.34.3+k3s1", nil},
		{prod, "kubernetes: 4.18.3", nil},
		{prod, "vars:\n  kubernetes: 1.34.3", nil},
	} {
		var got []string
		for _, m := range config.CustomManagers {
			if !regexp.MustCompile(strings.Trim(m.ManagerFilePatterns[0], "/")).MatchString(tt.file) {
				continue
			}
			rule := regexp.MustCompile(m.MatchStrings[0])
			for _, match := range rule.FindAllStringSubmatchIndex(tt.text, -1) {
				got = append(got, string(rule.ExpandString(nil, cmp.Or(m.DepNameTemplate, "$depName")+" $currentValue", tt.text, match)))
			}
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, want %q, in\n%s", tt.file, got, tt.want, tt.text)
		}
	}
}
