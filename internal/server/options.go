package server

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/pflag"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	logsv1 "k8s.io/component-base/logs/api/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// name is that of the Service, the Secret and the webhook configurations. A cluster can have only
// one APIService for the group, and so only one claimcheck.
const name = "claimcheck"

// Options are the server's flags. RecommendedOptions would bring etcd, an admission chain and
// priority-and-fairness, none of which is wanted.
type Options struct {
	serving        *genericoptions.SecureServingOptionsWithLoopback
	authentication *genericoptions.DelegatingAuthenticationOptions
	audit          *genericoptions.AuditOptions
	logging        *logsv1.LoggingConfiguration
	engine         engine.Options

	kubeconfig          string
	namespace           string
	webhookPort         int
	claimMakers         string
	holds               bool
	labellerNamespaces  []string
	certificateLifetime time.Duration
	shutdownDelay       time.Duration
	maxReviews          int
	profiling           bool
}

// NewOptions returns the defaults.
func NewOptions() *Options {
	o := &Options{
		serving:        genericoptions.NewSecureServingOptions().WithLoopback(),
		authentication: genericoptions.NewDelegatingAuthenticationOptions(),
		audit:          genericoptions.NewAuditOptions(),
		logging:        logsv1.NewLoggingConfiguration(),
		engine:         engine.DefaultOptions(),
	}
	o.serving.BindPort, o.serving.ServerCert.CertDirectory = 8443, ""
	// With HTTP/2, kube-apiserver would send everything to one replica over one connection, and
	// lose the requests that cross that connection's GOAWAY.
	o.serving.DisableHTTP2Serving = true
	return o
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.serving.AddFlags(flags)
	o.authentication.AddFlags(flags)
	o.audit.AddFlags(flags)
	logsv1.AddFlags(o.logging, flags)

	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "The kubeconfig to reach the cluster with. Default: the Pod's service account.")
	flags.StringVar(&o.namespace, "namespace", "claimcheck-system", "The namespace of claimcheck's Service and Secret.")
	flags.IntVar(&o.webhookPort, "webhook-port", 9443, "The port of the admission webhooks. 0 turns them off.")
	flags.StringVar(&o.claimMakers, "claim-makers", "", "A file of ClaimMakers, for warnings on further kinds.")
	flags.BoolVar(&o.engine.LabelsVolumes, "labeller", true, "Label volumes with the Tenant of their claim.")
	flags.BoolVar(&o.holds, "hold-volumes", true, "Hide a volume from a claim that the webhooks have refused it, so that the claim gets another.")
	flags.StringSliceVar(&o.labellerNamespaces, "labeller-namespaces", nil, "Label only the volumes of claims in these namespaces. Default: all.")
	flags.DurationVar(&o.certificateLifetime, "certificate-lifetime", 90*24*time.Hour,
		"How long a self-issued certificate lasts. It is replaced after two thirds of that. Unused with --tls-cert-file.")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 5*time.Second, "How long to go on serving after SIGTERM, while the Service drops this replica.")
	flags.IntVar(&o.maxReviews, "max-reviews-in-flight", 128, "Reviews beyond this number get a 429. One Tenant may have half of them.")
	flags.BoolVar(&o.profiling, "profiling", false, "Serve /debug/pprof to callers who are authorized for that path.")

	flags.StringVar(&o.engine.Configuration, "capsule-configuration", o.engine.Configuration, "The CapsuleConfiguration behind the audiences Administrator and CapsuleUser.")
	flags.StringVar(&o.engine.Controller, "capsule-controller", o.engine.Controller, "The user that Capsule's controller acts as.")
	o.engine.ReplacesDefaultClass = flags.Bool("replace-default-class", false,
		"Give the Tenant's default class to a claim that names the cluster's, if the Tenant's list would refuse that.")
	flags.StringArrayVar(&o.engine.HandoverUsers, "handover-user", nil, "A user who may hand a labelled volume to another Tenant's claim. Repeatable.")
	flags.StringArrayVar(&o.engine.HandoverGroups, "handover-group", nil, "A group whose members may do the same. Repeatable.")
}

func (o *Options) validate() error {
	errs := slices.Concat(o.serving.Validate(), o.authentication.Validate(), o.audit.Validate())
	if o.certificateLifetime < 10*time.Second {
		errs = append(errs, errors.New("--certificate-lifetime must be at least 10s"))
	}
	if o.maxReviews < 2 {
		errs = append(errs, errors.New("--max-reviews-in-flight must be at least 2"))
	}
	return errors.Join(errs...)
}
