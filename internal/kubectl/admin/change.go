package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// Change is one write to a volume.
type Change struct {
	stored, changed *corev1.PersistentVolume
	// what says it for people.
	what string
}

// patch names the version that was judged, so that it fails if the volume has changed since.
func (c Change) patch() ([]byte, error) {
	unversioned := *c.stored
	unversioned.ResourceVersion = ""
	before, beforeErr := json.Marshal(&unversioned)
	after, afterErr := json.Marshal(c.changed)
	patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, c.changed)
	return patch, errors.Join(beforeErr, afterErr, err)
}

// Plan describes the changes, each with the command that would make it.
func Plan(changes []Change) (results []report.Result) {
	for _, c := range changes {
		result := report.Result{Kind: kinds.PersistentVolume.Name, Name: c.stored.Name, Outcome: report.Planned}
		result.Message = c.what
		if patch, err := c.patch(); err != nil {
			result.Conclude(reviewv1.Verdict{}, err)
		} else {
			result.Fix = fmt.Sprintf("kubectl patch pv %s --type merge -p %s", shellWord(c.stored.Name), shellWord(string(patch)))
		}
		results = append(results, result)
	}
	return results
}

// Make sends the changes. Offline, they stay planned.
func (a *Admin) Make(ctx context.Context, changes []Change) []report.Result {
	return ask.Each(changes, a.Progress, func(c Change) report.Result {
		result := Plan([]Change{c})[0]
		patch, err := c.patch()
		if err == nil {
			err = a.Cluster.PatchVolume(ctx, c.stored.Name, patch)
		}
		switch {
		case errors.Is(err, ask.ErrOffline):
			result.Note("%v", err)
		case apierrors.IsConflict(err):
			result.Conclude(reviewv1.Verdict{}, errors.New("it changed after it was read, and was left as it is; run the command again"))
			result.Fix = ""
		case err != nil:
			result.Conclude(reviewv1.Verdict{}, err)
		default:
			result.Outcome, result.Fix = report.Done, ""
		}
		return result
	})
}
