package fleet

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// Whatever the files hold, each fault has its file and a remedy, and reading them twice gives the same.
func FuzzFiles(f *testing.F) {
	f.Add("kubernetes: stable\nwave: a\ncomponents: {web: 1.30, db: {enabled: no}}\nwindows: [{start: 0 2 * * 7, duration: 4h}]",
		"releases: [1.33.4, {version: 1.34.3, vars: {a: b}}]\nchannels: {stable: 1.34}\nwaves: [a]\ngroups: [{selector: a=b, defaults: {paused: true}}]",
		"dependsOn: [db]\nversions: {1.30: {kubernetes: '>=1.29'}}")
	f.Add("pools:\n  a: &p {selector: x, driver: kubeadm, surge: 1, resize: {command: [a]}}\n  b: {<<: *p}\naccept: [{reason: Frozen, until: 2027-01-01}]",
		"defaults: {freezes: [{from: 2026-12-20, until: 2027-01-04}], controlPlane: {driver: command, command: [a]}}", "observe: {kind: Deployment}")
	f.Fuzz(func(t *testing.T, own, fleet, component string) {
		all := files{prod: own, top: fleet, web: component}
		cluster, _ := all.load().Cluster("prod")
		for _, fault := range cluster.Faults {
			if fault.At.File == "" || fault.Remedy == "" || strings.ContainsAny(fault.Error(), "\n\x1b") {
				t.Errorf("the fault is %+v", fault)
			}
		}
		if again, _ := all.load().Cluster("prod"); !reflect.DeepEqual(cluster, again) {
			t.Errorf("first %+v, then %+v", cluster, again)
		}
	})
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	bomb := "vars:\n  a0: &a0 {k: v}\n"
	for i := range 30 {
		bomb += fmt.Sprintf("  a%d: &a%d {<<: [*a%d, *a%d, *a%d]}\n", i+1, i+1, i, i, i)
	}
	for text, cause := range map[string]string{
		strings.Repeat("# padding\n", 110_000):         "larger than 1 MiB",
		"vars: " + strings.Repeat("[", 100_000):        "max depth of 10000",
		strings.Replace(bomb, "vars", "components", 1): "more than",
	} {
		if cluster, _ := (files{prod: text}).load().Cluster("prod"); !strings.Contains(lines(cluster.Faults), cause) {
			t.Errorf("%.40q gives %.300s, want %q", text, lines(cluster.Faults), cause)
		}
	}
}
