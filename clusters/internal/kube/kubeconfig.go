package kube

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// CurrentContext returns the context that kubectl would use, or "" if none is set.
func CurrentContext(kubeconfig string) (string, error) {
	file, err := loadingRules(kubeconfig).Load()
	if err != nil {
		return "", err
	}
	return file.CurrentContext, nil
}

// loadingRules are kubectl's, but move no file from an old place.
func loadingRules(kubeconfig string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	return rules
}

func load(kubeconfig, context string) (*rest.Config, error) {
	if context == "in-cluster" {
		config, err := rest.InClusterConfig()
		if err != nil {
			return nil, errors.New("this upkeep has no service account's token: it is a hub, or runs outside a pod")
		}
		return config, nil
	}
	rules := loadingRules(kubeconfig)
	file, err := rules.Load()
	if err != nil {
		return nil, err
	}
	if len(file.Contexts) == 0 && os.Getenv(state.PodNameVariable) != "" {
		return nil, errors.New("this pod has no kubeconfig, and the context of its own cluster is in-cluster")
	}
	if file.Contexts[context] == nil {
		return nil, fmt.Errorf("the kubeconfig has no context %q", context)
	}
	// Not the deferred loader: given half a context, it falls back to the pod's own cluster.
	return clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}
