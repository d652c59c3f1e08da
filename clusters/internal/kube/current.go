package kube

import "k8s.io/client-go/tools/clientcmd"

// CurrentContext returns the context that kubectl would use, or "" if none is set.
func CurrentContext(kubeconfig string) (string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	file, err := rules.Load()
	if err != nil {
		return "", err
	}
	return file.CurrentContext, nil
}
