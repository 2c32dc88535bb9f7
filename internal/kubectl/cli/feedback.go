package cli

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/claimcheck/claimcheck/internal/ask"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// progress draws a bar on a terminal, once the work has taken a moment.
func (o *options) progress() ask.Progress {
	if !printers.IsTerminal(o.ErrOut) {
		return nil
	}
	var bar *progressbar.ProgressBar
	started := time.Now()
	return func(done, total int) {
		if bar == nil && done < total && time.Since(started) > 500*time.Millisecond {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(o.ErrOut), progressbar.OptionShowCount(),
				progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))
		}
		if bar != nil {
			_ = bar.Set(done) // A bar that cannot be drawn is no loss.
		}
		if done == total {
			bar = nil // A command may have a second phase.
		}
	}
}

// warnings keeps the server's warnings, apart from those that repeat a verdict.
type warnings struct {
	lock  sync.Mutex
	texts []string
}

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	isVerdict := slices.ContainsFunc([]string{reviewv1.DenialWarning, reviewv1.StuckWarning, reviewv1.EmptyWarning}, func(start string) bool { return strings.HasPrefix(text, start) })
	if !isVerdict && !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
	}
}
