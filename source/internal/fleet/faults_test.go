package fleet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/source/format"
)

func lines(faults []format.Finding) string {
	var all []string
	for _, f := range faults {
		all = append(all, f.Error())
	}
	return strings.Join(all, "\n")
}

func TestEachFaultHasItsPlaceAndRemedy(t *testing.T) {
	const runsWeb = "components: {web: 1.0, db: 1.0}"
	tests := []struct {
		files files
		want  string
	}{
		{files{prod: "# nothing yet\n"},
			`clusters/prod.yaml:1: the file is empty; write what the cluster should run, such as components: {web: 1.2.0}; {} takes the defaults alone`},
		{files{prod: "{}", "clusters/prod.yml": "{}"},
			`clusters/prod.yml:1: clusters/prod.yaml is the file of cluster prod already; rename or delete one of them`},
		{files{prod: "{}", top: "{}", "upkeep.yml": "{}"}, `upkeep.yml:1: upkeep.yaml exists too; keep one of them`},
		{files{prod: "{}", top: "-> moved.yaml"}, `upkeep.yaml:1: the file is a symbolic link that leads nowhere; correct the link, or delete it`},
		{files{prod: strings.Repeat("#", 1<<20+1)}, `clusters/prod.yaml:1: the file is larger than 1 MiB; keep manifests and data under components/`},
		{files{prod: "targets: [web]\napiVersion: upkeep/v2\npaused: [later]"},
			`clusters/prod.yaml:2: apiVersion is "upkeep/v2", and this upkeep reads upkeep/v1; write upkeep/v1, or use a newer upkeep; Kubernetes manifests belong under components/`},

		{files{prod: "windows:\n- {start: 0 0 30 2 *, duration: 1h}"}, `clusters/prod.yaml:2: windows.0.start: "0 0 30 2 *" never comes; write one such as "0 2 * * SAT"`},
		{files{prod: "windows:\n- {start: CRON_TZ=UTC, duration: 1h}"}, `clusters/prod.yaml:2: windows.0.start: "CRON_TZ=UTC" names no time; write one such as "0 2 * * SAT"`},
		{files{prod: "windows:\n- {start: '@every 1h', duration: 1h}"}, `clusters/prod.yaml:2: windows.0.start: "@every 1h" names no time of day; write one such as "0 2 * * SAT"`},
		{files{prod: "windows:\n- start: 0 2 * * 7\n  duration: 1h\n  timezone: Europe/Berlim"}, `clusters/prod.yaml:4: windows.0.timezone: "Europe/Berlim" is not a time zone; write one such as Europe/Berlin or UTC`},
		{files{prod: "windows: [{start: 0 2 * * *, duration: 1h, timezone: Local}]"}, `clusters/prod.yaml:1: windows.0.timezone: "Local" is not a time zone; write one such as Europe/Berlin or UTC`},
		{files{prod: "windows: [{start: TZ=Asia/Tokyo 0 2 * * *, duration: 1h, timezone: UTC}]"}, `clusters/prod.yaml:1: start names another time zone; take the prefix off start`},
		{files{prod: "windows:\n- start: 0 2 * * *"}, `clusters/prod.yaml:2: the window is never open; give it a duration, such as 4h`},
		{files{prod: "windows:\n- duration: 4h"}, `clusters/prod.yaml:2: the window has no start; add one, such as start: "0 2 * * SAT"`},
		{files{prod: "freezes:\n- from: 2027-01-04\n  until: 2027-01-03"}, `clusters/prod.yaml:3: the freeze ends before it starts; correct from or until`},
		{files{prod: "freezes:\n- {from: 04.01.2027, until: 2027-01-09}"}, `clusters/prod.yaml:2: freezes.0.from: "04.01.2027" is not a date; write 2027-01-31 or 2027-01-31T18:00:00Z`},
		{files{prod: "freezes:\n- from: 2027-01-04"}, `clusters/prod.yaml:2: the freeze needs both from and until; add the other, such as until: 2027-01-04; to stop with no end, use paused`},
		{files{prod: "wave: canray", top: "waves: [canary]"}, `clusters/prod.yaml:1: there is no wave "canray"; did you mean "canary"? If not, add it to waves in upkeep.yaml`},
		{files{prod: "{}", top: "waves:\n- name: a\n- name: a"}, `upkeep.yaml:3: there is a wave a already; rename or remove one of them`},
		{files{prod: "{}", top: "waves: [{name: a, maxParallel: 0}]"}, `upkeep.yaml:1: no cluster of the wave could ever start; write 1 or more, or remove maxParallel for no limit`},
		{files{prod: "accept: [{reason: DrainBlocked, subject: component/web}]"}, `clusters/prod.yaml:1: DrainBlocked is never about a component; write subject: pool/NAME or control-plane, as its remedy does`},
		{files{prod: "accept: [{reason: Conflict, subject: control-plane}]"}, `clusters/prod.yaml:1: Conflict can be accepted only for a component; write subject: component/NAME, as its remedy does`},
		{files{prod: "accept: [{reason: Frozen, version: kubernetes}]"}, `clusters/prod.yaml:1: no step goes to the version kubernetes; write the version itself, such as 1.34.3`},
		{files{prod: "components: {web: {observe: {kind: Deployment}, rollback: true}}"}, `clusters/prod.yaml:1: web is observed, so upkeep has no use for rollback; remove rollback or observe`},
		{files{prod: "maxKubeletSkew: 7"}, `clusters/prod.yaml:1: maxKubeletSkew can only tighten the policy, which allows 3 minors at most; write 3 or less, or remove it`},
		{files{prod: "controlPlane: {driver: kubeadm}"},
			`clusters/prod.yaml:1: without kubernetes, the control plane's driver never runs; add the version, such as kubernetes: 1.34.3; or kubernetes: external, to leave it unused for now`},
		{files{prod: "releases: [4.18.3]"}, `clusters/prod.yaml:1: 4.18.3 is not a version of Kubernetes; write one such as 1.34.3, or set distribution: openshift`},
		{files{prod: "releases: [1.34.3, {version: 1.34.3, vars: {a: b}}]"}, `clusters/prod.yaml:1: 1.34.3 is listed already, with other vars; merge the two entries`},
		{files{prod: "pools: {a: {selector: x}, b: {selector: x}}"}, `clusters/prod.yaml:1: pool b can have no node: the control plane or an earlier pool has the same selector; give it its own`},
		{files{prod: "pools: {a: {selector: x, maxUnavailable: 2}}"}, `clusters/prod.yaml:1: driver external has no use for maxUnavailable; remove the key, or choose another driver`},
		{files{prod: "distribution: openshift\npools: {a: {selector: x, driver: kubeadm}}"}, `clusters/prod.yaml:2: kubeadm cannot upgrade OpenShift; use driver manifests, or remove distribution`},
		{files{prod: "{}", top: "groups: [{selector: a=b, defaults: {wave: late}}]"}, `upkeep.yaml:1: there is no wave "late"; add it to waves in upkeep.yaml`},
		{files{prod: "accept: [{reason: OutsideWindow}]"}, `clusters/prod.yaml:1: this acceptance of OutsideWindow would never end; add version or until`},
		{files{prod: "{}", top: "statusBranch: upkeep status"}, `upkeep.yaml:1: statusBranch: "upkeep status" cannot be a branch's name; write one such as upkeep-status`},
		{files{prod: "{}", top: "statusBranch: ../../HEAD"}, `upkeep.yaml:1: statusBranch: "../../HEAD" cannot be a branch's name; write one such as upkeep-status`},
		{files{prod: "{}", top: "statusBranch: origin/status"}, `upkeep.yaml:1: statusBranch: "origin/status" cannot be a branch's name; write one such as upkeep-status`},

		{files{prod: "components:\n  ../web: 1.0"},
			`clusters/prod.yaml:2: "../web" cannot be a component's name; use up to 100 letters, digits and . _ -, starting with a letter or digit`},
		{files{prod: "components:\n  web: 1,2"},
			`clusters/prod.yaml:2: components.web: "1,2" is not a version; write one such as 1.2.3, with letters, digits and . _ + - only`},
		{files{prod: "components:\n  web: false"},
			`clusters/prod.yaml:2: "false" would be the version of web; write {enabled: false} to opt out, or nothing after the colon to run it without a version`},
		{files{prod: "components:\n  cillium: {enabled: false}", top: "defaults: {components: {cilium: 1.16.0}}"},
			`clusters/prod.yaml:2: there is no cillium to opt out of; did you mean "cilium"? If not, remove the entry`},
		{files{prod: "pools:\n  worker: {enabled: false}", top: "defaults: {pools: {workers: {selector: x}}}"},
			`clusters/prod.yaml:2: there is no worker to opt out of; did you mean "workers"? If not, remove the entry`},
		{files{prod: runsWeb, web: "stage: apps"},
			web + `:1: components.web.stage: "apps" is not a stage; use one of webhooks, aggregated-apis, controller-manager, cloud-controller-manager, addons, workloads`},
		{files{prod: runsWeb, web: "\nnamespace: Shop"}, web + `:2: "Shop" cannot be a namespace; use up to 63 lower-case letters, digits and dashes`},
		{files{prod: runsWeb, web: "versions:\n  1.0: {kubernetes: 1.29-1.32}"},
			web + `:2: components.web.versions.1.0.kubernetes: "1.29-1.32" is not a range of versions; write one such as ">=1.29 <=1.32"`},
		{files{prod: runsWeb, web: "observe: {name: web}"}, web + `:1: observe names no kind; add one, such as kind: Deployment`},
		{files{prod: runsWeb, web: "observe: {knid: Deployment}"}, web + `:1: unknown key "knid"; did you mean "kind"?`},
		{files{prod: "components:\n  web: {path: x}", web: "observe: {kind: Deployment}"},
			`clusters/prod.yaml:2: web is observed, so nothing is built from its path; remove path or observe`},
		{files{prod: runsWeb, web: "health:\n- {kind: Thing}"}, web + `:2: the health rule is incomplete; give it apiVersion, kind and current`},

		{files{prod: runsWeb, web: "dependsOn:\n- db\n- bd"},
			web + `:3: web depends on "bd", which this cluster does not run; did you mean "db"? If not, add bd to the cluster, with observe if another tool runs it, or override dependsOn there`},
		{files{prod: runsWeb, web: "stage: webhooks\ndependsOn: [db]"},
			web + `:2: web (stage webhooks) depends on db, whose stage addons comes later; change the stage of one of them`},
		{files{prod: runsWeb, web: "dependsOn: [db]", "components/db/component.yml": "dependsOn: [web]"},
			web + `:1: the dependencies form a cycle: db -> web -> db; remove one of them`},

		{files{prod: "accept:\n- {reason: WrongCluster}"}, `clusters/prod.yaml:2: reason "WrongCluster" cannot be accepted; `},
		{files{prod: "accept:\n- {why: trust me}"}, `clusters/prod.yaml:2: the acceptance names no reason; add the blocker's, such as reason: Conflict`},
		{files{prod: "accept:\n- {reason: Conflict, subject: web}"}, `clusters/prod.yaml:2: "web" is not a subject; write component/NAME, pool/NAME or control-plane`},
		{files{top: "defaults: {accept: [{reason: Conflict}]}", prod: "accept:\n- {reason: UnsafePrune}"},
			`clusters/prod.yaml:2: this acceptance of UnsafePrune would never end; add version or until`},
		{files{prod: "accept:\n- reason: UnsafePrune\n  until: 01/02/2027"},
			`clusters/prod.yaml:3: accept.0.until: "01/02/2027" is not a date; write 2027-01-31 or 2027-01-31T18:00:00Z`},

		{files{prod: "pools:\n  workers:"}, `clusters/prod.yaml:2: pool workers has no selector; add one, such as selector: node-role.kubernetes.io/worker`},
		{files{prod: "pools:\n  workers:\n    selector: a=b=c"},
			`clusters/prod.yaml:3: pools.workers.selector: "a=b=c" is not a label selector; write one such as region=eu,tier!=test`},
		{files{prod: "{}", top: "groups:\n- defaults: {}"}, `upkeep.yaml:2: the group has no selector; add one, such as selector: provider=eks`},
		{files{prod: "{}", top: "groups:\n- defaults: {}\n  selector: !gpu\n"}, `upkeep.yaml:3: groups.0.selector: YAML reads !gpu as a tag; put the value in quotes`},
		{files{prod: "{}", top: "groups:\n- selector: unused\n  defaults: {components: {web: {pasued: true}}}"}, `upkeep.yaml:3: unknown key "pasued"; did you mean "paused"?`},
	}
	for _, tt := range tests {
		cluster, _ := tt.files.load().Cluster("prod")
		// A text that ends in a space leaves the list of choices open.
		if got := lines(cluster.Faults); len(cluster.Faults) != 1 || got != tt.want && (!strings.HasSuffix(tt.want, " ") || !strings.HasPrefix(got, tt.want)) {
			t.Errorf("\n got %s\nwant %s", got, tt.want)
		}
	}
}

func TestABadExpressionIsFoundBeforeItRuns(t *testing.T) {
	cluster, _ := files{prod: "components: {web: }", web: "health:\n- apiVersion: a/v1\n  kind: Thing\n  current: status.ready =="}.load().Cluster("prod")
	if got := lines(cluster.Faults); !strings.HasPrefix(got, web+":4: ") || !strings.Contains(got, "Syntax error") || !strings.HasSuffix(got, "; correct the expression") {
		t.Error(got)
	}
}

func TestFaultsComeTogetherAndStayWithTheirCluster(t *testing.T) {
	f := files{
		prod:                 "pasued: true\ncomponents:\n  web: {prune: never}\nlables: {}",
		web:                  "timeout: soon",
		"clusters/test.yaml": "components: {db: 1.0}",
	}.load()
	cluster, _ := f.Cluster("prod")
	want(t, "faults", lines(cluster.Faults), `clusters/prod.yaml:1: unknown key "pasued"; did you mean "paused"?
clusters/prod.yaml:3: components.web.prune: "never" is neither true nor false; write true or false
clusters/prod.yaml:4: unknown key "lables"; did you mean "labels"?
components/web/component.yaml:1: components.web.timeout: "soon" is not a length of time; write one such as 90s, 5m or 1h30m`)
	want(t, "reason", cluster.Faults[0].Reason, format.InvalidConfig)
	want(t, "the fleet's faults", f.Faults(), nil)
	valid(t, f, "test")
}

// A status file would otherwise change on every pass.
func TestFaultsOnOneLineKeepTheirOrder(t *testing.T) {
	f := files{top: "defaults: {components: {a: {k1: x}, b: {k2: x}, c: {k3: x}, d: {k4: x}}}"}
	first := f.load().Faults()
	want(t, "count", len(first), 4)
	for range 20 {
		want(t, "faults", f.load().Faults(), first)
	}
}

func TestAnAliasBombIsOneFault(t *testing.T) {
	bomb := "vars: &v {" + numbered("k%d: x, ", 1000) + "}, components: {" + numbered("c%d: {vars: *v}, ", 1000) + "}"
	for file, f := range map[string]files{
		prod: {prod: "{" + bomb + "}"},
		top:  {prod: "{}", top: "defaults: &d {" + bomb + "}\ngroups: [" + strings.Repeat("{selector: '!a', defaults: *d}, ", 1000) + "]"},
	} {
		cluster, _ := f.load().Cluster("prod")
		want(t, "faults", lines(cluster.Faults), file+":1: the file expands to more than 200000 values; remove the aliases that repeat one another")
	}
}

func numbered(pattern string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, pattern, i)
	}
	return b.String()
}

func TestAFaultsPlaceIsFromTheTopOfTheRepository(t *testing.T) {
	cluster, _ := files{prod: "components: {web: 1.0}\npasued: true", web: "\n\nstage: apps"}.load().Cluster("prod")
	var got []string
	for _, fault := range cluster.Faults {
		got = append(got, fault.At.String())
	}
	if got, want := strings.Join(got, " "), "fleet/clusters/prod.yaml:2 fleet/components/web/component.yaml:3"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnOptOutThatIsNoSlipMayStay(t *testing.T) {
	const defaults = "defaults: {components: {web-a: 1.0}, pools: {gpu-a: {selector: a}, gpu-b: {selector: b}}}"
	for name, f := range map[string]files{
		"its default is gone":   {top: defaults, prod: "{components: {cilium: {enabled: false}}, pools: {spot: {enabled: false}}}"},
		"it has a folder":       {top: defaults, prod: "components: {web-b: {enabled: false}}", "components/web-b/web.yaml": ""},
		"it keeps its objects":  {top: defaults, prod: "components: {web-b: {enabled: false, prune: false}}"},
		"it is a default pool":  {top: defaults, prod: "pools: {gpu-b: {enabled: false}}"},
		"it is a default still": {top: "defaults: {components: {web-a: 1.0, web-b: 1.0}}", prod: "components: {web-b: {enabled: false}}"},
	} {
		t.Run(name, func(t *testing.T) { valid(t, f.load(), "prod") })
	}
}
