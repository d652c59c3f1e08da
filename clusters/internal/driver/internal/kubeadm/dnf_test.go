package kubeadm

import (
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

const dnfRepository = `[kubernetes]
baseurl=https://pkgs.k8s.io/core:/stable:/v1.33/rpm/
gpgkey=https://pkgs.k8s.io/core:/stable:/v1.33/rpm/repodata/repomd.xml.key
exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni
`

// newDnfNode has a stand-in for dnf that offers 1.34.3, but only from that
// minor's repository, and only when it is given the flag that lifts excludes.
func newDnfNode(t *testing.T, banner, flag string) *node {
	n := newNode(t)
	n.write("yum.repos.d/kubernetes.repo", dnfRepository)
	n.putPrograms("offered/1.34.3", "1.34.3")
	n.standIn("dnf", `
[ "$1" != --version ] || exec echo '`+banner+`'
case " $* " in *' `+flag+` '*) ;; *) exit 1 ;; esac
for word; do
	case $word in
	install | repoquery) verb=$word ;;
	kube*)
		file=$ROOT/offered/${word#*-}/${word%%-*}
		grep -q '^baseurl.*/v1.34/' "$DNF_REPOS/kubernetes.repo" && [ -e "$file" ] || continue
		if [ $verb = install ]; then cp "$file" "$ROOT/usr/bin"; else echo "$word-150500.1.1.x86_64"; fi ;;
	esac
done`)
	return n
}

func TestDnf(t *testing.T) {
	for banner, flag := range map[string]string{"4.14.0": "--disableexcludes=all", "dnf5 version 5.2.8": "--setopt=disable_excludes=*"} {
		t.Run(banner, func(t *testing.T) {
			n := newDnfNode(t, banner, flag)
			n.fails(n.settings(format.InstallDnf, "1.34.9"), state.KubeletPhase, "dnf repositories do not offer kubeadm 1.34.9")
			want(t, "the repository", n.read("yum.repos.d/kubernetes.repo"), dnfRepository)

			n.twice(n.settings(format.InstallDnf, "1.34.3"), state.KubeletPhase, "kubeadm 1.34.3: [upgrade] [node]", restart)
			n.wantVersions("1.34.3", "1.34.3")
			want(t, "the repository", n.read("yum.repos.d/kubernetes.repo"), strings.ReplaceAll(dnfRepository, "v1.33", "v1.34"))
		})
	}
}

func TestOnlyKubernetesRepositoriesAreSwitched(t *testing.T) {
	const switched = `baseurl=https://mirror.example.com/kubernetes-new/core/stable/v1.33/rpm/
baseurl=https://mirror.example.com/proxy/core%3A/stable%3A/v1.33/rpm/
baseurl=https://mirror.example.com/k8s/v1.33/rpm
`
	const kept = `baseurl=https://pkgs.k8s.io/addons:/cri-o:/stable:/v1.33/rpm/
baseurl=https://mirror.example.com/monitoring/v1.33/rpm/
# baseurl=https://pkgs.k8s.io/core:/stable:/v1.32/rpm/
`
	n := newDnfNode(t, "4.14.0", "--disableexcludes=all")
	n.write("yum.repos.d/other.repo", switched+kept)
	n.twice(n.settings(format.InstallDnf, "1.34.3"), state.ControlPlanePhase, "kubeadm 1.34.3: [upgrade] [node]")
	want(t, "the repositories", n.read("yum.repos.d/other.repo"), strings.ReplaceAll(switched, "v1.33", "v1.34")+kept)
}
