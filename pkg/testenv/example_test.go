package testenv_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/generated/clientset"
	"github.com/claimcheck/claimcheck/pkg/testenv"
)

const cluster = `
{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, metadata: {name: solar}, spec: {}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {capsule.clastix.io/tenant: solar}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv-16, labels: {capsule.clastix.io/tenant: solar}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: example.com, volumeHandle: disk-16}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv-17, labels: {capsule.clastix.io/tenant: wind}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: example.com, volumeHandle: disk-17}}`

// Start claimcheck, and ask a review with the typed clientset.
func Example() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	env := &testenv.Environment{}
	defer func() { check(env.Stop()) }()
	check(env.Start(ctx))
	check(env.Apply(ctx, cluster))

	reviews := clientset.NewForConfigOrDie(env.Config).ReviewV1alpha1().StorageAccessReviews("shop")
	for _, volume := range []string{"pv-16", "pv-17"} {
		claim := &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: volume}}
		review, err := reviews.Create(ctx, &reviewv1.StorageAccessReview{Spec: reviewv1.StorageAccessReviewSpec{Claim: claim}}, metav1.CreateOptions{})
		check(err)
		fmt.Printf("%s: allowed=%v reason=%q\n", volume, review.Status.Allowed, review.Status.Reason)
	}
	// Output:
	// pv-16: allowed=true reason=""
	// pv-17: allowed=false reason="CrossTenantVolume"
}
