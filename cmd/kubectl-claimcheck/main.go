// Command kubectl-claimcheck asks whether claims would be admitted, with or without a cluster.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"github.com/claimcheck/claimcheck/internal/kubectl/cli"
)

func main() {
	delayFirstCollection()
	os.Exit(cli.Run(context.Background(), os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}

// delayFirstCollection spares a usual command all garbage collection, which is an eighth of its time.
// From the first collection on, Go's own settings hold again.
func delayFirstCollection() {
	const firstAt = 128 << 20
	limit := debug.SetMemoryLimit(min(firstAt, debug.SetMemoryLimit(-1)))
	percent := debug.SetGCPercent(-1)
	runtime.AddCleanup(new(*byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
}
