package testenv_test

import (
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/generated/clientset"
	"github.com/claimcheck/claimcheck/pkg/testenv"
)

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
	cluster, err := os.ReadFile("../../artifacts/examples/cluster.yaml")
	check(err)
	check(env.Apply(ctx, string(cluster)))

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
