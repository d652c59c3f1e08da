package planner_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// workload is an object of a kind, with a spec in YAML.
func workload(kind, name, spec string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: "+kind+", metadata: {name: "+name+"}, spec: "+spec+"}"), u); err != nil {
		panic(err)
	}
	return u
}

func pods(kind, spec string) option {
	return func(b *planner.Build) {
		b.Objects, b.Source = append(b.Objects, workload(kind, b.Name, spec)), b.Source+spec
	}
}

func pulls(image string) option { return pods("Pod", "{containers: [{image: '"+image+"'}]}") }

// decideWithRegistry answers by an image's tag, and finds whatever that names no verdict.
func decideWithRegistry(w *planner.Wanted, seen state.Cluster, at planner.Moment) planner.Plan {
	seen.Images.Answers = map[string]state.ImageAnswer{}
	for _, use := range w.Images(seen) {
		answer := state.ImageAnswer{Verdict: state.ImageFound}
		answer.Registry, _, _ = strings.Cut(use.Image, "/")
		for _, verdict := range []state.ImageVerdict{state.ImageMissing, state.ImageDenied, state.RegistryAway} {
			if strings.Contains(use.Image, string(verdict)) || use.Image == "auto" || use.Image == "" {
				answer.Verdict = verdict
			}
		}
		seen.Images.Answers[use.Image] = answer
	}
	return planner.Decide(w, seen, at)
}

func TestWhichImagesHoldAComponent(t *testing.T) {
	const (
		notFound = "ImageNotFound: web needs r/web:missing, which the registry does not have"
		gone     = "ImageGone: web runs r/web:missing, which the registry no longer has: a node without a copy cannot start it"
	)
	good, bad := app("web", "1", pulls("r/web:1")), app("web", "1", pulls("r/web:missing"))
	pod := state.Ref{Kind: "Pod", Namespace: "default", Name: "web"}
	ranWell := func(w *world) { w.Inventories["web"].Healthy.Images = []string{"r/web:missing"} }
	recalled := func(w *world) {
		w.Cluster = planner.Recall(format.Status{Components: map[string]format.ComponentStatus{"web": {Observed: version("1"), Images: []string{"r/web:missing"}}}})
	}
	for _, tt := range []struct {
		name        string
		runs, wants builds
		also        func(*world)
		accept      format.Reason
		want        []string
	}{
		{name: "a new image holds its component alone", runs: builds{good}, wants: builds{app("db", "1"), app("web", "2", pulls("r/web:missing"))},
			want: []string{"* db 1", "web 1 -> 2", notFound}},
		{name: "unless that is accepted", wants: builds{bad}, accept: format.ImageNotFound, want: []string{"* web 1"}},
		{name: "the init container of a CronJob", wants: builds{app("web", "1", pods("CronJob", "{jobTemplate: {spec: {template: {spec: {initContainers: [{image: 'r/web:missing'}]}}}}}"))},
			want: []string{"web 1", notFound}},
		{name: "a custom resource's pod template", wants: builds{app("web", "1", pods("Rollout", "{template: {spec: {containers: [{image: 'r/web:missing'}]}}}"))},
			want: []string{"web 1", notFound}},
		{name: "what no node pulls", want: []string{"* web 1"},
			wants: builds{app("web", "1", pods("Pod", "{containers: [{image: auto}, {}, 7, {image: 'r/web:missing', imagePullPolicy: Never}]}"))}},
		{name: "a running image only warns", runs: builds{bad}, wants: builds{bad}, want: []string{gone}},
		{name: "and holds no fix", runs: builds{bad}, also: ranWell, wants: builds{app("web", "2", pulls("r/web:2"))}, want: []string{"* web 1 -> 2", gone}},
		{name: "nor a change that keeps it", runs: builds{bad}, also: ranWell,
			wants: builds{app("web", "2", pods("Pod", "{hostPID: true, containers: [{image: 'r/web:missing'}]}"))}, want: []string{"* web 1 -> 2", gone}},
		{name: "nor a repair", runs: builds{bad}, also: func(w *world) { delete(w.Objects, pod) }, wants: builds{bad}, want: []string{"* web 1", gone}},
		{name: "nor its adoption", also: func(w *world) { w.Unclaimed = map[string][]string{"web": {"r/web:missing"}} }, wants: builds{bad}, want: []string{"* web 1", gone}},
		{name: "nor a step in hand", wants: builds{bad}, want: []string{"* web 1"}, also: func(w *world) {
			step := w.decide(builds{bad}).Steps[0]
			w.Journal.InHand = map[format.Subject]state.InHand{step.Subject: {Action: step.Action, Inputs: step.Inputs}}
		}},
		{name: "a status file tells what runs", also: recalled, wants: builds{app("web", "2", pulls("r/web:missing"))}, want: []string{"* web 1 -> 2", gone}},
		{name: "kube-system is told of once", runs: builds{bad}, wants: builds{bad},
			also: func(w *world) {
				w.Images.System = []state.Pull{{Image: "r/web:missing"}, {Image: "r/old:missing", Of: pod}, {Image: "r/proxy:missing"}, {Image: "r/local:missing", Never: true}}
			},
			want: []string{gone, "ImageGone: kube-system runs r/proxy:missing, which the registry no longer has: a node without a copy cannot start it"}},
		{name: "no verdict is one warning for each registry", wants: builds{app("a", "1", pulls("r/a:away")), app("b", "1", pulls("r/b:away")), app("c", "1", pulls("s/c:denied"))},
			want: []string{"* a 1", "* b 1", "* c 1", "ImageUnverified: r is down, out of reach or limiting requests, so its images are not checked", "ImageUnverified: s denies access to s/c:denied"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := running(tt.runs)
			if tt.also != nil {
				tt.also(w)
			}
			cluster := format.Cluster{Name: "prod", Accept: []format.Acceptance{{Reason: tt.accept}}}
			if got, want := itinerary(decideWithRegistry(planner.Prepare(cluster, tt.wants, w.Cluster), w.Cluster, w.at)), strings.Join(tt.want, "\n"); got != want {
				t.Errorf("the plan is:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestImagesAreUncheckedOnlyIfAStepBringsOne(t *testing.T) {
	w := running(builds{app("web", "1", pulls("r/web:1"))})
	for image, want := range map[string]bool{"r/web:1": false, "r/web:2": true} {
		if got := w.decide(builds{app("web", "2", pulls(image))}).Unchecked; slices.Contains(got, format.ImageNotFound) != want {
			t.Errorf("with %s, unchecked is %v", image, got)
		}
	}
}

func TestWhichImagesHoldKubernetes(t *testing.T) {
	twoHops := from("1.32.3", "1.34.3", "1.33.4")
	for _, tt := range []struct {
		name    string
		site    site
		missing string // NAME:VERSION, where a Job's name is "job"
		also    func(*voyage)
		want    []string
	}{
		{name: "kube-proxy at the last hop", site: twoHops.runs(proxy("1.32.3")), missing: "kube-proxy:1.34.3",
			want: []string{"on the way, at 1.34.3: kube-proxy needs r/kube-proxy:1.34.3-missing, which the registry does not have"}},
		{name: "unless that is accepted", site: twoHops.runs(proxy("1.32.3")), missing: "kube-proxy:1.34.3", also: accepting(format.ImageNotFound)},
		{name: "but not the one that the hop replaces", site: twoHops.runs(proxy("1.32.3")), missing: "kube-proxy:1.32.3"},
		{name: "a component that must move between two hops", site: twoHops.runs(cni("1.16.2", "1.17.0")), missing: "cni:1.17.0", want: []string{
			"on the way, at 1.17.0: cni needs r/cni:1.17.0-missing, which the registry does not have", "cni needs r/cni:1.17.0-missing, which the registry does not have"}},
		{name: "a driver's Job at the last hop", site: twoHops.by("node-job"), missing: "job:1.34.3",
			want: []string{"on the way, at 1.34.3: a Job of control-plane needs r/job:1.34.3-missing, which the registry does not have"}},
		{name: "kubeadm's image, once for all hops", site: twoHops.by("kubeadm"), also: func(v *voyage) { v.cluster.ControlPlane.Kubeadm.Image = "r/shell:missing" },
			want: []string{"on the way, at 1.33.4: a Job of control-plane needs r/shell:missing, which the registry does not have"}},
		{name: "a hop in hand finishes", site: twoHops.by("node-job"), missing: "job:1.34.3", also: func(v *voyage) {
			v.Journal.Rollouts = v.plan().Kubernetes.Rollouts
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			image := func(name string, at format.Version) string {
				return "r/" + strings.Replace(name+":"+at.String()+" ", tt.missing+" ", tt.missing+"-missing ", 1)
			}
			pod := func(name string, at format.Version) []*unstructured.Unstructured {
				return []*unstructured.Unstructured{workload("Pod", name, "{containers: [{image: "+image(name, at)+"}]}")}
			}
			v := tt.site.begin()
			if tt.also != nil {
				tt.also(v)
			}
			var rendered builds
			for _, c := range route.Find(v.cluster, v.Cluster, v.at.Now).Components() {
				b := app(c.Name, c.Version.String())
				b.Component, b.Objects = c, append(b.Objects, pod(c.Name, c.Version)...)
				healthy := v.Inventories[c.Name].Healthy
				rendered, healthy.Images = append(rendered, b), []string{strings.TrimSpace(image(c.Name, healthy.Version))}
			}
			w := planner.Prepare(v.cluster, rendered, v.Cluster)
			for _, e := range w.Templates(v.Cluster, v.at.Now) {
				w.SetFilled(e, planner.Filled{Objects: pod(e.Subject.Short(), e.Version), Run: state.Run{Kubeadm: e.Kubeadm, Job: e.Job, Objects: pod("job", e.Version)}})
			}
			p := decideWithRegistry(w, v.Cluster, v.at)
			if got := each(p.Blockers, func(f format.Finding) string { return f.Message }); !slices.Equal(got, tt.want) {
				t.Errorf("the blockers are %q, want %q", got, tt.want)
			}
			if hop := p.Steps[slices.IndexFunc(p.Steps, func(s planner.Step) bool { return s.Subject == format.ControlPlane })]; hop.Blocked != (tt.want != nil) {
				t.Errorf("the first hop is %+v", hop)
			}
		})
	}
}
