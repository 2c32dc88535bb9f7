// Command bench measures each path beside its floor, in one run, and checks every reply.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/claimcheck/claimcheck/artifacts"
	"github.com/claimcheck/claimcheck/pkg/testenv"
)

var (
	kubeconfig = flag.String("cluster", "", "the kubeconfig of a cluster on loopback to measure. Default: start claimcheck")
	peers      = flag.String("peers", "", "NAME=KUBECONFIG,...: more clusters on loopback, whose rounds take turns with the first's")
	tenants    = flag.Int("tenants", 0, "add this many Tenants of 10 rules, with 4 namespaces and 10 volumes each")
	nodes      = flag.Int("nodes", 1000, "the number of nodes with 8 devices, for the outlooks")
	items      = flag.Int("items", 10_000, "the size of the plugin's large input")
	duration   = flag.Duration("duration", time.Second/3, "the length of one round")
	only       = flag.String("only", "", "measure only the rows that match this expression")
	profiles   = flag.String("profiles", "", "write the server's CPU profile of the first 15 seconds of rows, and its heap after the load, into this folder")
	baseline   = flag.String("baseline", "", "the path of another kubectl-claimcheck, whose offline check is timed too")
	floorDir   = flag.String("serve-floor", "", "be the floor server, and write its address into this folder")
)

func main() {
	flag.Parse()
	controllerlog.SetLogger(logr.Discard())
	if *floorDir != "" {
		log.Fatal(serveFloor(*floorDir))
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// bench is one cluster under measurement.
type bench struct {
	*testenv.Environment
	caller caller
	floor  endpoint
	wanted *regexp.Regexp
	peers  []*bench
	// suffix follows the name of each row.
	suffix string
	// fillers is the number of Tenants that are added to make the cluster large.
	fillers int
}

func run(ctx context.Context) (err error) {
	b := &bench{Environment: &testenv.Environment{}, fillers: *tenants}
	if b.wanted, err = regexp.Compile(*only); err != nil {
		return err
	}
	if b.floor, err = startFloor(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Stop()) }()
	if *kubeconfig != "" {
		connect := func(ctx context.Context) error { return b.connect(ctx, *kubeconfig) }
		return inTurn(ctx, b.connectPeers, connect, b.requests, b.bindingGuard, b.policyChanges)
	}
	return inTurn(ctx, b.connectPeers, b.start, b.idle("before any request"), b.firstCalls, b.profiled(
		b.requests, b.bindingGuard, b.liveRead, b.policyChanges, b.memory, b.idle("just after the load"), b.warnings, b.floods,
		b.labellerBacklog, b.plugin, b.sets, b.underAPolicy, b.volumeOutlook,
	), b.withKubernetes)
}

// step measures some rows, or prepares for them.
type step func(context.Context) error

func inTurn(ctx context.Context, steps ...step) error {
	for _, next := range steps {
		if err := next(ctx); err != nil {
			return err
		}
	}
	return nil
}

// start fills the cluster first, so that the time to be ready includes reading it.
func (b *bench) start(ctx context.Context) (err error) {
	if err := b.StartControlPlane(ctx); err != nil {
		return err
	}
	if err := b.Apply(ctx, artifacts.TenantCRD); err != nil {
		return err
	}
	if err := errors.Join(b.populate(ctx), b.Install(ctx)); err != nil {
		return err
	}
	started := time.Now()
	if b.Server, err = b.StartReplica(ctx, b.Ports, fmt.Sprint("--profiling=", *profiles != "")); err != nil {
		return err
	}
	if err := b.WaitReplica(ctx, b.Server, b.Ports); err != nil {
		return err
	}
	fmt.Printf("ready in %.1f s, with %d more Tenants, %d namespaces and %d volumes\n", time.Since(started).Seconds(), b.fillers, 4*b.fillers, 10*b.fillers)
	return nil
}

func (b *bench) firstCalls(ctx context.Context) error {
	if err := b.WaitReady(ctx); err != nil {
		return err
	}
	// The first call has the webhooks' paths replaced, and the rows need the new ones.
	b.enforces(ctx, storage)
	time.Sleep(3 * time.Second)
	return nil
}

func (b *bench) connectPeers(ctx context.Context) error {
	for entry := range strings.FieldsFuncSeq(*peers, func(r rune) bool { return r == ',' }) {
		name, path, _ := strings.Cut(entry, "=")
		if path == "" {
			return fmt.Errorf("-peers: %q is not NAME=KUBECONFIG", entry)
		}
		peer := &bench{Environment: &testenv.Environment{}, floor: b.floor, suffix: ": " + name, fillers: *tenants}
		if err := peer.connect(ctx, path); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		b.peers = append(b.peers, peer)
	}
	return nil
}

func (b *bench) connect(ctx context.Context, path string) (err error) {
	if b.Config, err = clientcmd.BuildConfigFromFlags("", path); err != nil {
		return err
	}
	if err := requireLoopback(b.Config.Host); err != nil {
		return err
	}
	b.Config.QPS = -1
	if b.Client, err = client.New(b.Config, client.Options{}); err != nil {
		return err
	}
	return b.populate(ctx)
}

func requireLoopback(address string) error {
	parsed, err := url.Parse(address)
	if err == nil && parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback() {
		err = fmt.Errorf("%s is not on loopback; the benchmark fills a cluster with objects, and floods it", address)
	}
	return err
}
