package render

import "testing"

func TestAnAnnotationThatWouldDoNothingIsRefused(t *testing.T) {
	const at = "components/web/a.yaml:1: ConfigMap/a has "
	for metadata, want := range map[string]string{
		`annotations: {upkeep.sh/prune: "false"}`:  at + "a value for upkeep.sh/prune that means nothing to upkeep; write disabled, or remove the annotation",
		`annotations: {upkeep.sh/apply: Once}`:     at + "a value for upkeep.sh/apply that means nothing to upkeep; write once, or remove the annotation",
		`annotations: {upkeep.sh/recreate: true}`:  at + "a value for upkeep.sh/recreate that means nothing to upkeep; write enabled or disabled, or remove the annotation",
		`annotations: {upkeep.sh/prun: disabled}`:  at + "the unknown annotation upkeep.sh/prun; the nearest is upkeep.sh/prune; correct or remove it",
		`labels: {upkeep.sh/prune: disabled}`:      at + "upkeep.sh/prune as a label; move it to metadata.annotations",
		`labels: {upkeep.sh/managed: "true"}`:      "",
		`annotations: {sandbox.upkeep.sh/hold: x}`: "",
		`annotations: {upkeep.sh/prune: disabled, upkeep.sh/apply: once, upkeep.sh/hook: "pre-install, post-upgrade", upkeep.sh/hook-run: x}`: "",
	} {
		tree := repository(file("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, "+metadata+"}"))
		got := ""
		if _, err := New(Options{}).Render(t.Context(), tree, web(Values{})); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", metadata, got, want)
		}
	}
}
