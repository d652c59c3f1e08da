# Runs on the node, as root. Every step is safe to repeat.
#
#   VERSION         the version to move to, without a "v"
#   INSTALL         apt, dnf or image
#   BIN_DIR         where the image's programs go; they are open as 3, 4 and 5
#   KUBEADM_ARGS    one on each line; without any, kubeadm is left alone
#   UNSKIPPABLE     add-ons that this kubeadm must not touch, but cannot be told so
#   MOVE_KUBELET    true or false
#   NODE_PATH, KUBELET_CONFIG, DNF_REPOS   where things are on the node
set -eu
export PATH="$NODE_PATH" HOME=/root LC_ALL=C

doing='' cause='' held='' switched=''

step() {
	doing=$*
	echo "upkeep: $doing"
}

fail() {
	cause=$*
	exit 1
}

finish() {
	status=$?
	set +e
	restore_holds
	[ "$status" = 0 ] || echo "upkeep: ${cause:-could not $doing (exit status $status); the lines above say why}"
	exit "$status"
}
trap finish EXIT
trap 'fail "stopped while trying to $doing"' TERM INT

has() { command -v "$1" >/dev/null; }

# --- Package repositories ---

# switch_repositories FILE...: pkgs.k8s.io and its mirrors have one repository for
# each minor. CRI-O's addresses look alike, but its version is not ours to change.
switch_repositories() {
	for file; do
		[ -f "$file" ] || continue
		text=$(sed -E "/^[[:space:]]*#|cri-?o/I! {
			/k8s|kubernetes|core(:|%3a)?\/stable/I s,/v1\.[0-9]+/(deb|rpm),/v${VERSION%.*}/\1,g
		}" "$file")
		[ "$text" != "$(cat "$file")" ] || continue
		echo "upkeep: pointing $file at v${VERSION%.*}"
		cp -p "$file" "$file.upkeep.bak"
		cp -p "$file" "$file.upkeep.new"
		printf '%s\n' "$text" >"$file.upkeep.new"
		mv "$file.upkeep.new" "$file"
		switched=true
	done
}

# find_packages CHECK FILE...: makes the command CHECK succeed, by switching the
# repositories in the files if need be. If that does not help, they are put back.
find_packages() {
	check=$1 found=true
	shift
	if ! "$check"; then
		switch_repositories "$@"
		{ [ -n "$switched" ] && "$check"; } || found=false
	fi
	for file; do
		[ -f "$file.upkeep.bak" ] || continue
		if $found; then rm "$file.upkeep.bak"; else mv "$file.upkeep.bak" "$file"; fi
	done
	$found || fail "the node's $INSTALL repositories do not offer $packages $VERSION;" \
		"check that the version exists, and that the node can reach a Kubernetes repository for v${VERSION%.*}"
}

# --- apt ---

# apt_offers sets $pinned to the newest revision of each package, such as kubeadm=1.34.3-1.1.
apt_offers() {
	# An unrelated repository that is down must not stop the upgrade.
	apt-get -q update || true
	pinned=''
	for package in $packages; do
		revision=$(apt-cache madison "$package" | awk -v v="$VERSION" '$3 == v || index($3, v "-") == 1 { print $3; exit }')
		[ -n "$revision" ] || return 1
		pinned="$pinned $package=$revision"
	done
}

install_apt() {
	# needrestart would restart the container runtime of a node that is not drained.
	export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
	list='' parts=''
	eval "$(apt-config shell list Dir::Etc::sourcelist/f parts Dir::Etc::sourceparts/d)"
	find_packages apt_offers "$list" "$parts"*.list "$parts"*.sources
	# apt refuses to work after an interrupted dpkg. If dpkg is merely busy, apt waits.
	dpkg --force-confdef --force-confold --configure -a || true
	held=$(apt-mark showhold $packages)
	apt-get -q -y --allow-change-held-packages --allow-downgrades --no-remove -o DPkg::Lock::Timeout=600 \
		-o DPkg::Options::=--force-confdef -o DPkg::Options::=--force-confold install $pinned
	restore_holds
}

# Installing a package lifts its hold. One that was not held stays so, for the
# sake of nodes that take unattended updates.
restore_holds() {
	[ -z "$held" ] || apt-mark hold $held
	held=''
}

# --- dnf ---

# The repository excludes its own packages, to keep them out of routine updates.
dnf_unexcluded() {
	case $(dnf --version) in
	dnf5*) dnf -y '--setopt=disable_excludes=*' "$@" ;;
	*) dnf -y --disableexcludes=all "$@" ;;
	esac
}

dnf_offers() {
	pinned=''
	for package in $packages; do
		[ -n "$(dnf_unexcluded -q --refresh repoquery "$package-$VERSION")" ] || return 1
		pinned="$pinned $package-$VERSION"
	done
}

install_dnf() {
	find_packages dnf_offers "$DNF_REPOS"/*.repo
	# Given a version, "install" also goes back to it.
	dnf_unexcluded install $pinned
}

# --- The image ---

# Copy, check, rename: a running program cannot be written to, and a rename is atomic.
install_image() {
	for program in $packages; do
		new=$BIN_DIR/.$program.new
		case $program in
		kubeadm) cat <&3 ;;
		kubelet) cat <&4 ;;
		kubectl) cat <&5 ;;
		esac >"$new"
		chmod 755 "$new"
		if ! is_wanted "$program" "$new"; then
			rm "$new"
			fail "the image's $program is $reported, not v$VERSION; use an image for each version, such as NAME:v\${upkeep.version}"
		fi
		sync "$new"
		mv "$new" "$BIN_DIR/$program"
		if has restorecon; then restorecon "$BIN_DIR/$program"; fi
	done
}

# --- The steps ---

# is_wanted PROGRAM FILE also sets $reported.
is_wanted() {
	reported=$(case $1 in
		kubelet) "$2" --version ;;
		kubeadm) "$2" version -o short ;;
		kubectl) "$2" version --client ;;
		esac | grep -Eo 'v[0-9]+\.[0-9]+\.[0-9]+[^" ]*' | head -n 1)
	case ${reported:=unable to run here} in
	"v$VERSION" | "v$VERSION"[-+]*) ;;
	*) return 1 ;;
	esac
}

install_programs() {
	packages=$*
	step "install $packages $VERSION from $INSTALL"
	"install_$INSTALL"
	hash -r
	for program; do
		is_wanted "$program" "$program" ||
			fail "$(command -v "$program") is $reported after installing $VERSION; remove that copy, or set with.install and with.binDir to match it"
	done
}

check_settings() {
	case $VERSION in
	*.*.*) ;;
	*) fail "kubeadm needs a full version, not $VERSION; give its patch in releases" ;;
	esac
	case $INSTALL in
	apt) has apt-get || fail "the node has no apt; set with.install to dnf or image" ;;
	dnf) has dnf || fail "the node has no dnf; set with.install to apt or image" ;;
	image) [ -x "$BIN_DIR/kubelet" ] || fail "the node has no $BIN_DIR/kubelet to replace; set with.binDir to the folder that has it" ;;
	esac
}

# Before 1.32, kubeadm leaves an add-on alone only if it finds no ConfigMap for it.
check_addons() {
	for addon in $UNSKIPPABLE; do
		step "look for the ConfigMap $addon"
		found=$(kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 30s -n kube-system get configmap "$addon" --ignore-not-found -o name)
		[ -z "$found" ] || fail "kubeadm $VERSION would overwrite the component $addon, and only 1.32 and later can skip it;" \
			"leave $addon to kubeadm until then, or give its ConfigMap another name than $addon"
	done
}

run_kubeadm() {
	set --
	while IFS= read -r argument; do set -- "$@" "$argument"; done <<-END
		$KUBEADM_ARGS
	END
	step "run kubeadm $1 $2"
	kubeadm "$@" </dev/null
}

restart_kubelet() {
	step "restart the kubelet"
	systemctl daemon-reload
	systemctl restart kubelet
	port=$(awk '$1 == "healthzPort:" { print $2 }' "$KUBELET_CONFIG")
	address=$(awk '$1 == "healthzBindAddress:" { gsub(/["\047]/, ""); print $2 ~ /:/ ? "[" $2 "]" : $2 }' "$KUBELET_CONFIG")
	tries=120
	until kubelet_answers; do
		tries=$((tries - 1))
		[ "$tries" -gt 0 ] || fail "the kubelet does not answer after its restart; see journalctl -u kubelet on the node"
		sleep 1
	done
}

# kubectl is the one HTTP client that the node is sure to have.
kubelet_answers() {
	if [ "$port" = 0 ]; then
		systemctl is-active kubelet
	else
		kubectl --kubeconfig /dev/null --request-timeout 2s --server "http://${address:-127.0.0.1}:${port:-10248}" get --raw /healthz
	fi >/dev/null 2>&1
}

check_settings
check_addons
if [ -n "$KUBEADM_ARGS" ]; then
	install_programs kubeadm
	run_kubeadm
fi
if $MOVE_KUBELET; then
	install_programs kubelet kubectl
	restart_kubelet
fi
echo "upkeep: done"
