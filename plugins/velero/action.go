package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	velerov1 "github.com/vmware-tanzu/velero/pkg/apis/velero/v1"
	"github.com/vmware-tanzu/velero/pkg/plugin/velero"
	itemaction "github.com/vmware-tanzu/velero/pkg/plugin/velero/restoreitemaction/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
)

// A recovery must not hang on advice. If claimcheck does not answer within patience, items pass unchecked for restPeriod.
const (
	patience   = 5 * time.Second
	retryPause = 500 * time.Millisecond
	restPeriod = time.Minute
)

type action struct {
	log     logrus.FieldLogger
	connect func(*velerov1.Restore) (*connection, error)

	lock    sync.Mutex
	current *run
}

// Velero takes the action as "any", so only this holds it to the interface.
var _ itemaction.RestoreItemAction = (*action)(nil)

func (a *action) AppliesTo() (velero.ResourceSelector, error) {
	var selector velero.ResourceSelector
	for _, kind := range append(kinds.WithRole(kinds.Claim, kinds.Workload), (&makers.Table{}).Kinds()...) {
		selector.IncludedResources = append(selector.IncludedResources, kind.GroupResource())
	}
	return selector, nil
}

// Execute fails only a claim, and only for a denial. Admission still guards whatever it lets through.
func (a *action) Execute(input *velero.RestoreItemActionExecuteInput) (*velero.RestoreItemActionExecuteOutput, error) {
	a.lock.Lock()
	defer a.lock.Unlock()
	result, err := a.judge(input)
	switch {
	case err != nil:
		a.log.Warnf("claimcheck could not be asked about an item, which goes on unchecked: %v", err)
	case result.Allowed && result.Warning() != "":
		a.log.Warnf("claimcheck: %s %s/%s %s", result.Kind, result.Namespace, result.Name, result.Warning())
	case !result.Allowed:
		refusal := strings.Join(append([]string{
			fmt.Sprintf("claimcheck would deny %s %s/%s (%s): %s", result.Kind, result.Namespace, result.Name, result.Reason, result.Message),
		}, result.Notes...), "; ")
		// The temporary claim is made later, when those of other items may have gone.
		if !a.current.warnOnly && !result.OfTemporaryClaim {
			return nil, errors.New(refusal)
		}
		a.log.Warn(refusal)
	}
	return velero.NewRestoreItemActionExecuteOutput(input.Item), nil
}

func (a *action) judge(input *velero.RestoreItemActionExecuteInput) (result restore.Judgement, _ error) {
	r, err := a.runFor(input.Restore)
	if err != nil {
		return result, err
	}
	if time.Now().Before(r.restsUntil) {
		return result, r.outage
	}
	for {
		downloads := r.downloads
		timedOut := wait.PollUntilContextTimeout(context.Background(), retryPause, patience, true, func(ctx context.Context) (bool, error) {
			result = r.judge(ctx, input, a.log.Warn)
			return !isOutage(result.Err), nil
		}) != nil
		if !timedOut {
			return result, result.Err
		}
		// If a download has used up the question's time, the question gets another.
		if r.downloads == downloads {
			r.outage, r.restsUntil = result.Err, time.Now().Add(restPeriod)
			return result, result.Err
		}
	}
}

// itemErrorf is for what asking again cannot mend.
func itemErrorf(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}

// isOutage is false for an answer about the one item, such as a missing permission in its namespace
// or a claim that is invalid. The next item may well get a verdict.
func isOutage(err error) bool {
	return err != nil && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) && !apierrors.IsRequestEntityTooLargeError(err)
}
