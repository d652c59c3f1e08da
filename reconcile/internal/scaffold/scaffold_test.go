package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

func TestName(t *testing.T) {
	for context, want := range map[string]string{
		"prod-eu": "prod-eu", "arn:aws:eks:eu-west-1:111122223333:cluster/prod": "prod", "ops@prod.eu-west-1.eksctl.io": "prod",
		"gke_shop_europe-west1-b_prod": "prod", "do-fra1-prod": "prod", "kubernetes-admin@prod": "prod",
		"default/api-prod-example-com:6443/kube:admin": "prod-example-com", "../Zürich 2\n": "Zürich-2", "@": "cluster",
		strings.Repeat("é", 200): strings.Repeat("é", 60),
	} {
		if got := Name(context); got != want {
			t.Errorf("Name(%q) = %q, want %q", context, got, want)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for _, s := range []string{"", "No", "null", "1.30", "0x1f", "1e3", "2027-01-01", "-", "---", "a: b", "a #b", "*a", "!a", "a\nb: c", "é\u2028", `"'\`, "a,b]", "1.2.3"} {
		var got map[string]any
		if err := yaml.Unmarshal([]byte(fmt.Sprintf("block: %s\nflow: {a: %[1]s}", text(s))), &got); err != nil || got["block"] != s || got["flow"].(map[string]any)["a"] != s {
			t.Errorf("%q came back as %q, %v", s, got, err)
		}
	}
}

func TestFindAddons(t *testing.T) {
	app := func(namespace, name, image string) state.App {
		return state.App{Ref: state.Ref{Kind: "Deployment", Namespace: namespace, Name: name}, Image: image}
	}
	var got []string
	for _, a := range FindAddons([]state.App{
		app("argocd", "argocd-repo-server", "example.com/argoproj/argocd:v3.0.0"),
		app("argocd", "argocd-server", "example.com/argoproj/argocd:v3.0.0"),
		app("edge", "public", "example.com:5000/mirror/ingress-nginx/controller:v1.12.0@sha256:abc"),
		app("office", "private", "example.com/ingress-nginx/controller"),
		app("kube-system", "canal", "example.com/calico/node:v3.29.0"),
		app("shop", "controller", "example.com/shop/controller:1"),
		app("shop", "dns", "example.com/not-coredns:1"),
	}) {
		got = append(got, a.Name+"="+a.Observe.Name)
	}
	if want := []string{"canal=canal", "argo-cd=argocd-server", "ingress-nginx=public", "ingress-nginx-office=private"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDescribe(t *testing.T) {
	const master, worker = " " + roleLabel + "control-plane=", " " + roleLabel + "worker="
	for _, tt := range []struct {
		name, server, platform string
		pods                   bool
		nodes                  []string // a kubelet's version, and labels
		want, offered          string
	}{
		{"kubeadm's workers have no role", "1.34.3", "", true, []string{"1.34.3" + master, "1.34.3 a=b"}, "1.34.3 workers", "kubeadm kubeadm"},
		{"a control plane in mid-upgrade is followed", "1.34.3", "", true, []string{"1.33.4" + master}, "", "kubeadm"},
		{"a special role goes before worker", "1.31.3+k3s1", "", false,
			[]string{"1.31.3+k3s1" + master, "1.31.3+k3s1" + worker, "1.30.2+k3s1" + worker + "," + roleLabel + "zfs=", "1.31.3+k3s1 a=b"},
			"1.31.3 zfs@1.30.2 workers others", "manifests manifests manifests manifests"},
		{"GKE may upgrade unasked", "1.33.1-gke.27", "", false, []string{"1.33.1-gke.9 " + gkeLabel + "=unassigned"}, " unassigned-2", "command command"},
		{"AKS", "1.33.1", "", false, []string{"1.33.0 " + aksLabel + "=system"}, " system@1.33.0", "command command"},
		{"EKS cannot move Karpenter's nodes", "1.33.5-eks-1a", "", false,
			[]string{"1.33.0-eks-2b " + eksLabel + "=a", "1.33.0-eks-2b karpenter.sh/nodepool=a"}, " a a-2", "command command external"},
		{"OpenShift counts in its own versions", "1.31.6", "4.18.3", false,
			[]string{"1.31.6+f1b5f6c " + roleLabel + "master=", "1.30.4+845f228" + worker}, "4.18.3 workers@4.17", "manifests external"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			version := func(text string) format.Version { v, _ := format.ParseVersion(text); return v }
			seen := state.Census{Whole: true}
			if seen.APIServers = []format.Version{version(tt.server)}; tt.platform != "" {
				seen.Platform = []format.Version{version(tt.platform)}
			}
			if tt.pods {
				seen.Servers = []state.Server{{Version: version(tt.server)}}
			}
			for _, node := range tt.nodes {
				kubelet, set, _ := strings.Cut(node, " ")
				parsed, _ := labels.ConvertSelectorToLabelsMap(set)
				seen.Nodes = append(seen.Nodes, state.Node{Kubelet: version(kubelet), Labels: parsed})
			}
			site, err := source.PrepareWorkingTree(t.Context(), source.Options{Location: t.TempDir()})
			if err != nil {
				t.Fatal(err)
			}
			file, err := Describe("odd: \"name\"\n#", seen, nil, site.Try("prod", Naming(nil))).File()
			cluster := site.Try("prod", file)
			offered := site.Try("prod", regexp.MustCompile(`# (driver|command|path|timeout):`).ReplaceAll(file, []byte("$1:")))
			if err != nil || len(cluster.Faults)+len(offered.Faults) > 0 {
				t.Fatalf("%v %v %v\n%s", err, cluster.Faults, offered.Faults, file)
			}
			got, drivers := cluster.Kubernetes.Version.String(), string(offered.ControlPlane.Driver)
			for i, p := range cluster.Pools[:len(cluster.Pools)-1] {
				got, drivers = got+strings.TrimSuffix(" "+p.Name+"@"+p.Version.String(), "@"), drivers+" "+string(offered.Pools[i].Driver)
			}
			if got != tt.want || drivers != tt.offered {
				t.Errorf("got %q offering %q, want %q offering %q\n%s", got, drivers, tt.want, tt.offered, file)
			}
		})
	}
}
