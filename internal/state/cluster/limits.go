package cluster

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

func nameOnly(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// packedQuota is a quota in protobuf. Every namespace has one, and its maps take five times as much.
type packedQuota struct {
	metav1.ObjectMeta
	encoded []byte
}

func packQuota(object engine.Object, _ *packedQuota) *packedQuota {
	quota := object.(*corev1.ResourceQuota)
	kept := &corev1.ResourceQuota{ObjectMeta: nameOnly(quota), Spec: quota.Spec, Status: corev1.ResourceQuotaStatus{Used: quota.Status.Used}}
	if last, applied := quota.Annotations[corev1.LastAppliedConfigAnnotation]; applied {
		kept.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: last}
	}
	encoded, _ := kept.Marshal() // It has just been decoded.
	return &packedQuota{nameOnly(quota), encoded}
}

func keepLimitRange(object engine.Object, _ *corev1.LimitRange) *corev1.LimitRange {
	kept := &corev1.LimitRange{ObjectMeta: nameOnly(object)}
	for _, limit := range object.(*corev1.LimitRange).Spec.Limits {
		if limit.Type == corev1.LimitTypePersistentVolumeClaim {
			kept.Spec.Limits = append(kept.Spec.Limits, limit)
		}
	}
	if len(kept.Spec.Limits) == 0 {
		return nil
	}
	return kept
}

// byNamespace is a mirror whose objects are read a namespace at a time.
type byNamespace[T any] struct {
	mirror *Mirror[T]
	index  *index[string, *T]
}

func newByNamespace[T any, P interface {
	*T
	metav1.Object
}](mirror *Mirror[T]) byNamespace[T] {
	return byNamespace[T]{mirror, newIndex(mirror,
		func(item *T) (string, *T, bool) { return P(item).GetNamespace(), item, true },
		func(a, b *T) int { return strings.Compare(P(a).GetName(), P(b).GetName()) },
	)}
}

// read asks kube-apiserver while the cache is stale or still filling.
func (b byNamespace[T]) read(ctx context.Context, namespace string) ([]*T, error) {
	if b.mirror.isWantedAndFresh() {
		return b.index.get(namespace), nil
	}
	return b.mirror.readAllLive(ctx, namespace)
}
