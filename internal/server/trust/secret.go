package trust

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/klog/v2"
)

// completeSecret returns the Secret, once it holds all that is needed and nothing that is due for renewal.
func (k *Keeper) completeSecret(ctx context.Context) (*corev1.Secret, error) {
	secrets := k.Core.Secrets(k.Namespace)
	secret, err := secrets.Get(ctx, k.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = k.restoreSecret(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s/%s: %w", k.Namespace, k.Name, err)
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	changed := k.Paths != nil && addPathKey(secret)
	if k.Certificate != nil && k.Certificate.isDue(secret) {
		if err := k.Certificate.renew(secret); err != nil {
			return nil, err
		}
		changed = true
	}
	if changed {
		if secret, err = secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
			return nil, fmt.Errorf("storing the Secret %s/%s: %w", k.Namespace, k.Name, err)
		}
		klog.InfoS("Renewed the Secret")
	}
	k.lastSecret = secret
	return secret, nil
}

// restoreSecret makes a deleted Secret again, as this replica last saw it, so that no request fails.
// It applies, since RBAC can limit that, unlike a create, to one name. An uninstall removes that
// permission first.
func (k *Keeper) restoreSecret(ctx context.Context) (*corev1.Secret, error) {
	restored := corev1apply.Secret(k.Name, k.Namespace).WithLabels(map[string]string{"velero.io/exclude-from-backup": "true"})
	if last := k.lastSecret; last != nil {
		restored.WithLabels(last.Labels).WithAnnotations(last.Annotations).WithData(last.Data)
	}
	secret, err := k.Core.Secrets(k.Namespace).Apply(ctx, restored, metav1.ApplyOptions{FieldManager: k.Name + "-restore"})
	if err != nil {
		return nil, fmt.Errorf("it is gone, and cannot be made again; apply the chart again: %w", err)
	}
	klog.InfoS("Made the deleted Secret again")
	return secret, nil
}
