package scaffold

import "github.com/upkeep-sh/upkeep/source/format"

// A signature tells an add-on's main workload: by its usual name or, since Helm
// puts the release's name in front, by the end of its first image's repository.
type signature struct {
	name, workload, image string
	stage                 format.Stage
}

var known = []signature{
	{name: "coredns", workload: "coredns", image: "coredns"},
	{name: "kube-dns", workload: "kube-dns"},
	{name: "node-local-dns", workload: "node-local-dns", image: "k8s-dns-node-cache"},
	{name: "kube-proxy", workload: "kube-proxy", image: "kube-proxy"},

	{name: "antrea", workload: "antrea-agent"},
	{name: "calico", workload: "calico-node", image: "calico/node"},
	{name: "canal", workload: "canal"},
	{name: "cilium", workload: "cilium", image: "cilium/cilium"},
	{name: "flannel", workload: "kube-flannel-ds", image: "flannel"},
	{name: "kindnet", workload: "kindnet"},
	{name: "kube-router", workload: "kube-router"},
	{name: "vpc-cni", workload: "aws-node", image: "amazon-k8s-cni"},
	{name: "weave-net", workload: "weave-net"},

	{name: "aws-ebs-csi-driver", workload: "ebs-csi-controller", image: "aws-ebs-csi-driver"},
	{name: "aws-efs-csi-driver", workload: "efs-csi-controller", image: "aws-efs-csi-driver"},
	{name: "azuredisk-csi", workload: "csi-azuredisk-node"},
	{name: "azurefile-csi", workload: "csi-azurefile-node"},
	{name: "gcp-compute-persistent-disk-csi-driver", workload: "pdcsi-node"},
	{name: "longhorn", workload: "longhorn-manager"},
	{name: "rook", workload: "rook-ceph-operator"},
	{name: "snapshot-controller", workload: "snapshot-controller", image: "snapshot-controller"},
	{name: "vsphere-csi", workload: "vsphere-csi-controller"},

	{name: "aws-load-balancer-controller", workload: "aws-load-balancer-controller", image: "aws-load-balancer-controller"},
	{name: "contour", workload: "contour", image: "contour"},
	{name: "envoy-gateway", workload: "envoy-gateway", image: "envoyproxy/gateway"},
	{name: "external-dns", workload: "external-dns", image: "external-dns"},
	{name: "ingress-nginx", workload: "ingress-nginx-controller", image: "ingress-nginx/controller"},
	{name: "istio", workload: "istiod", image: "istio/pilot"},
	{name: "metallb", workload: "metallb-controller", image: "metallb/controller"},
	{name: "traefik", workload: "traefik", image: "traefik"},

	{name: "cert-manager", workload: "cert-manager", image: "cert-manager-controller", stage: "webhooks"},
	{name: "gatekeeper", workload: "gatekeeper-controller-manager", stage: "webhooks"},
	{name: "kyverno", workload: "kyverno-admission-controller", image: "kyverno", stage: "webhooks"},
	{name: "metrics-server", workload: "metrics-server", image: "metrics-server", stage: "aggregated-apis"},

	{name: "argo-cd", workload: "argocd-server", image: "argocd"},
	{name: "flux-helm", workload: "helm-controller", image: "fluxcd/helm-controller"},
	{name: "flux-kustomize", workload: "kustomize-controller", image: "fluxcd/kustomize-controller"},
	{name: "flux-source", workload: "source-controller", image: "fluxcd/source-controller"},

	{name: "cluster-autoscaler", workload: "cluster-autoscaler", image: "cluster-autoscaler"},
	{name: "external-secrets", workload: "external-secrets", image: "external-secrets"},
	{name: "karpenter", workload: "karpenter", image: "karpenter/controller"},
	{name: "keda", workload: "keda-operator"},
	{name: "kube-state-metrics", workload: "kube-state-metrics", image: "kube-state-metrics"},
	{name: "prometheus-operator", workload: "prometheus-operator", image: "prometheus-operator"},
	{name: "sealed-secrets", workload: "sealed-secrets-controller", image: "sealed-secrets-controller"},
	{name: "velero", workload: "velero"},
}
