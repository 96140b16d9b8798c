package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server"
	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/server/registration"
)

// defaultFailOpenNamespaces hold the control plane, the network and the autoscalers, without which celgate's Pods cannot run.
var defaultFailOpenNamespaces = []string{
	"kube-system", "kube-node-lease",
	"calico-system", "calico-apiserver", "tigera-operator", "cilium", "kube-flannel",
	"karpenter", "cluster-autoscaler",
}

// minCertificateLifetime leaves time for a new authority to be registered before the old certificate ends.
const minCertificateLifetime = 15 * time.Second

type options struct {
	policies                           []string
	listen, opsListen                  string
	logLevel                           string
	kubeconfig                         string
	certificate                        certificate.Files
	registration                       registration.Options
	settings                           engine.Settings
	podName                            string
	certificateLifetime, shutdownDelay time.Duration
	clients                            server.Clients
}

func newCommand(run func(context.Context, options) error) *cobra.Command {
	var o options
	var provenance bool
	command := &cobra.Command{
		Use:   "celgate [--policies PATH...]",
		Short: "An admission webhook that runs Kubernetes' CEL policies",
		Long: `celgate runs ValidatingAdmissionPolicies and MutatingAdmissionPolicies as an admission webhook.

With --policies it serves files and needs no cluster. Otherwise it serves the ConfigMaps
labelled celgate.dev/policy=true in its namespace, and registers its own webhooks.

Every flag can be set by a variable: --ops-listen is CELGATE_OPS_LISTEN.`,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(command *cobra.Command, morePaths []string) error {
			if len(morePaths) > 0 && len(o.policies) == 0 {
				return fmt.Errorf("unexpected argument %q: paths follow --policies", morePaths[0])
			}
			o.policies = append(o.policies, morePaths...)
			if err := setFromEnvironment(command.Flags()); err != nil {
				return err
			}
			if err := o.validate(); err != nil {
				return err
			}
			o.certificate.CA = cmp.Or(o.certificate.CA, o.certificate.Chain)
			o.registration.Owner = cmp.Or(o.registration.Owner, o.registration.Name)
			o.settings.NoProvenance = !provenance
			return run(command.Context(), o)
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&o.policies, "policies", nil, "serve the policies in these files or folders, and use no cluster")
	flags.StringVar(&o.listen, "listen", ":8443", "address for /validate and /mutate, over TLS")
	flags.StringVar(&o.opsListen, "ops-listen", ":8080", "address for /healthz, /readyz and /metrics")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error; debug logs every admission")
	flags.StringVar(&o.certificate.Chain, "tls-cert-file", "", "certificate chain to serve, reloaded on change (default: make one)")
	flags.StringVar(&o.certificate.Key, "tls-key-file", "", "private key of --tls-cert-file")
	flags.StringVar(&o.certificate.CA, "tls-ca-file", "", "authorities to register for --tls-cert-file (default: that file)")
	flags.DurationVar(&o.certificateLifetime, "certificate-lifetime", 365*24*time.Hour, "of the certificate and authority that celgate makes; both are replaced after two thirds of it")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 5*time.Second, "how long to serve on after SIGTERM has failed /readyz")
	flags.BoolVar(&o.settings.Observe, "observe", false, "log and count what would be denied or patched, and do neither")
	flags.BoolVar(&provenance, "provenance", true, "record mutations in the annotation celgate.dev/patches")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig file (default: the Pod's service account)")
	flags.StringVar(&o.registration.Namespace, "namespace", "celgate-system", "celgate's own namespace, which holds the policy ConfigMaps")
	flags.StringVar(&o.registration.Name, "name", "celgate", "name of the Service and the webhook configurations; the Secret is NAME-tls")
	flags.StringVar(&o.registration.Owner, "owner-cluster-role", "", "ClusterRole that owns the webhook configurations, if it exists (default: --name)")
	flags.StringVar(&o.podName, "pod-name", "", "this replica's name, which no other may have (default: HOSTNAME-PORT)")
	flags.StringVar(&o.registration.URL, "url", "", "register this https://HOST:PORT instead of the Service")
	flags.StringSliceVar(&o.registration.FailOpenNamespaces, "fail-open-namespaces", defaultFailOpenNamespaces, "namespaces that are not blocked while celgate is down")
	addClientFlags(flags, &o.clients)
	return command
}

// setFromEnvironment gives each flag that is not on the command line the value of its variable.
func setFromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "CELGATE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value, found := os.LookupEnv(variable); found && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return errors.Join(errs...)
}

func (o options) validate() error {
	files, r := o.certificate, o.registration
	if (files.Chain == "") != (files.Key == "") || (files.Chain == "" && files.CA != "") {
		return errors.New("a given certificate needs both --tls-cert-file and --tls-key-file")
	}
	if len(o.policies) > 0 && (o.kubeconfig != "" || r.URL != "") {
		return errors.New("--policies uses no cluster, so it cannot go with --kubeconfig or --url")
	}
	for _, name := range slices.Concat([]string{r.Name, r.Namespace}, r.FailOpenNamespaces) {
		if faults := validation.IsDNS1123Label(name); len(faults) > 0 {
			return fmt.Errorf("%q cannot name a namespace or a Service: %s", name, faults[0])
		}
	}
	if faults := validation.IsDNS1123Subdomain(o.podName); o.podName != "" && len(faults) > 0 {
		return fmt.Errorf("--pod-name: %s", faults[0])
	}
	if o.certificateLifetime < minCertificateLifetime {
		return fmt.Errorf("--certificate-lifetime must be at least %s", minCertificateLifetime)
	}
	_, err := o.host()
	return errors.Join(err, validateClients(o.clients))
}

// host is the name by which kube-apiserver calls celgate.
func (o options) host() (string, error) {
	if o.registration.URL == "" {
		return o.registration.Name + "." + o.registration.Namespace + ".svc", nil
	}
	parsed, err := url.Parse(o.registration.URL)
	if err != nil || parsed.Hostname() == "" || strings.TrimSuffix(o.registration.URL, "/") != "https://"+parsed.Host {
		return "", errors.New("--url must have the form https://HOST:PORT")
	}
	return parsed.Hostname(), nil
}
