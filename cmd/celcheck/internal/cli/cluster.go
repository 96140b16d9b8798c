package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/store"
)

// defaultNamespace is where celgate is usually installed.
const defaultNamespace = "celgate-system"

// clusterFlags say which cluster to read. celcheck writes nothing there.
type clusterFlags struct {
	// namespace is celgate's own.
	namespace string
	files     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
}

// add adds kubectl's flags for choosing a cluster, except those whose names describe a request in celcheck.
func (f *clusterFlags) add(flags *pflag.FlagSet) {
	f.files = clientcmd.NewDefaultClientConfigLoadingRules()
	flags.StringVar(&f.files.ExplicitPath, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, then ~/.kube/config)")
	flags.StringVar(&f.overrides.CurrentContext, "context", "", "`name` of the kubeconfig context to use")
	flags.StringVar(&f.overrides.Timeout, "request-timeout", "1m", "`time` to wait for one answer from the cluster; 0 waits for ever")
	flags.StringVar(&f.namespace, "celgate-namespace", defaultNamespace, "celgate's own `namespace`, which holds the policy ConfigMaps")
}

// liveCluster is a cluster in which celgate has a namespace.
type liveCluster struct {
	*cluster.Reader
	namespace string
}

// open does not contact the cluster yet.
func (f *clusterFlags) open(command *cobra.Command) (*liveCluster, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.files, &f.overrides).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	clients, err := cluster.NewClients(config)
	return &liveCluster{&cluster.Reader{Clients: clients, Warn: func(message string) { warn(command, "%s", message) }}, f.namespace}, err
}

// policies are celgate's, and beside them kube-apiserver's own.
func (c *liveCluster) policies(ctx context.Context) (policies.Set, error) {
	native, err := c.NativePolicies(ctx)
	if err != nil {
		return policies.Set{}, err
	}
	own, err := store.Read(ctx, c.Clients, c.namespace, c.Warn)
	return own.With(native), err
}
