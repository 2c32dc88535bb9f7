package cluster

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/claimcheck/claimcheck/internal/kinds"
)

const (
	// listedPerRead is about how many volumes kube-apiserver lists for the cost of reading one by name.
	listedPerRead = 8
	// fewestForAList spares small sets the request that counts the volumes.
	fewestForAList  = 50
	concurrentReads = 16
)

// NamedVolumes always asks kube-apiserver: for all volumes if that is cheaper, and else for each by name.
func (s *State) NamedVolumes(ctx context.Context, names []string) (map[string]*corev1.PersistentVolume, error) {
	if len(names) >= fewestForAList {
		first, err := s.volumePage(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return nil, err
		}
		if others := first.RemainingItemCount; others != nil && *others < int64(listedPerRead*len(names)) {
			return s.pickFromList(ctx, names)
		}
	}
	return s.readEach(ctx, names)
}

func (s *State) volumePage(ctx context.Context, options metav1.ListOptions) (*corev1.PersistentVolumeList, error) {
	page, err := s.sourceOf(kinds.PersistentVolume).list(ctx, "", options)
	if err != nil {
		return nil, err
	}
	return page.(*corev1.PersistentVolumeList), nil
}

// pickFromList names no resource version, so the list is as current as a read by name.
func (s *State) pickFromList(ctx context.Context, names []string) (map[string]*corev1.PersistentVolume, error) {
	volumes := make(map[string]*corev1.PersistentVolume, len(names))
	for _, name := range names {
		volumes[name] = nil
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.volumePage(ctx, options)
	})
	pages.PageBufferSize = 1
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		volume := object.(*corev1.PersistentVolume)
		if _, isNamed := volumes[volume.Name]; isNamed {
			volume.SetGroupVersionKind(kinds.PersistentVolume.Best())
			volumes[volume.Name] = volume
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return volumes, nil
}

func (s *State) readEach(ctx context.Context, names []string) (map[string]*corev1.PersistentVolume, error) {
	read := make([]*corev1.PersistentVolume, len(names))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(concurrentReads)
	for i, name := range names {
		reading.Go(func() (err error) {
			read[i], err = s.Volume(ctx, name)
			return err
		})
	}
	err := reading.Wait()
	volumes := make(map[string]*corev1.PersistentVolume, len(names))
	for i, name := range names {
		volumes[name] = read[i]
	}
	return volumes, err
}
