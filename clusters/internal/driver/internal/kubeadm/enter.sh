# Runs in the Job's container, and runs the script in $1 on the node.
set -eu

fail() {
	echo "upkeep: $*" >&2
	exit 1
}

command -v nsenter >/dev/null || fail "the driver's image has no nsenter; name one that has under with.image"

# The node cannot see the image's files, so it is handed them open.
if [ "$INSTALL" = image ]; then
	for program in kubeadm kubelet kubectl; do
		[ -f "$PAYLOAD/$program" ] || fail "the driver's image has no $PAYLOAD/$program; check with.image and with.payload"
	done
	exec 3<"$PAYLOAD/kubeadm" 4<"$PAYLOAD/kubelet" 5<"$PAYLOAD/kubectl"
fi

# One stream keeps the cause of a failure on the last line of the log.
exec nsenter -t 1 -m -u -i -n -- /bin/sh -c "$1" node.sh 2>&1
