package kit

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/internal/kinds"
	policyv1 "github.com/claimcheck/claimcheck/pkg/apis/policy/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Events returns the messages of the namespace's events with the reason, about the named object.
func (s *Scene) Events(namespace, name, reason string) []string {
	s.T.Helper()
	var list corev1.EventList
	Must(s.T, s.Client.List(s.T.Context(), &list, client.InNamespace(s.Text(namespace)), client.MatchingFields{"reason": reason, "involvedObject.name": s.Text(name)}))
	var messages []string
	for _, event := range list.Items {
		for range max(1, event.Count) {
			messages = append(messages, event.Message)
		}
	}
	return messages
}

// WaitForEvent returns the message of the first such event.
func (s *Scene) WaitForEvent(namespace, name, reason string) (message string) {
	s.T.Helper()
	Eventually(s.T, func() error {
		messages := s.Events(namespace, name, reason)
		if len(messages) == 0 {
			return fmt.Errorf("no event %s about %s", reason, name)
		}
		message = messages[0]
		return nil
	})
	return message
}

// WaitForVolume waits until the claim is Bound, and returns the name of its volume.
func (s *Scene) WaitForVolume(claim *corev1.PersistentVolumeClaim) string {
	s.T.Helper()
	Eventually(s.T, func() error {
		if s.Reload(claim); claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("claim %s is %s, with volume %q", claim.Name, claim.Status.Phase, claim.Spec.VolumeName)
		}
		return nil
	})
	return claim.Spec.VolumeName
}

// WaitForBound waits until the claim is Bound to the volume.
func (s *Scene) WaitForBound(claim *corev1.PersistentVolumeClaim, volume string) {
	s.T.Helper()
	if bound := s.WaitForVolume(claim); bound != s.Text(volume) {
		s.T.Fatalf("claim %s is bound to %s, not to %s", claim.Name, bound, s.Text(volume))
	}
}

// WaitForOwner waits until the volume has the Tenant's label.
func (s *Scene) WaitForOwner(volume *corev1.PersistentVolume, tenantName string) {
	s.T.Helper()
	Eventually(s.T, func() error {
		if s.Reload(volume); volume.Labels[tenant.Label] != s.Text(tenantName) {
			return fmt.Errorf("volume %s has the labels %v", volume.Name, volume.Labels)
		}
		return nil
	})
}

// Provision plays the provisioner: it waits to be asked, and makes a volume for the claim.
func (s *Scene) Provision(claim *corev1.PersistentVolumeClaim, name string) *corev1.PersistentVolume {
	s.T.Helper()
	Eventually(s.T, func() error {
		if s.Reload(claim); claim.Annotations["volume.kubernetes.io/storage-provisioner"] != Provisioner {
			return fmt.Errorf("nobody has asked for a volume for %s, which has volume %q", claim.Name, claim.Spec.VolumeName)
		}
		return nil
	})
	volume := s.NewVolume(name, "", claim.Namespace+"/"+claim.Name)
	volume.Spec.ClaimRef.UID = claim.UID
	s.Create(volume)
	s.WaitForBound(claim, name)
	return volume
}

// Release deletes the claim, and waits until its volume is Released.
func (s *Scene) Release(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) {
	s.T.Helper()
	Must(s.T, s.Client.Delete(s.T.Context(), claim))
	Eventually(s.T, func() error {
		if s.Reload(volume); volume.Status.Phase != corev1.VolumeReleased {
			return errors.New("the volume is not Released")
		}
		return nil
	})
}

// WaitForAvailable waits until the binder offers the volumes.
func (s *Scene) WaitForAvailable(volumes ...*corev1.PersistentVolume) {
	s.T.Helper()
	for _, volume := range volumes {
		Eventually(s.T, func() error {
			s.Reload(volume)
			if volume.Status.Phase != corev1.VolumeAvailable {
				return fmt.Errorf("volume %s is %s", volume.Name, volume.Status.Phase)
			}
			return nil
		})
	}
}

// WaitForPolicy returns a ClaimPolicy's status once the server has seen its newest spec.
func (s *Scene) WaitForPolicy(name string) policyv1.ClaimPolicyStatus {
	s.T.Helper()
	var policy policyv1.ClaimPolicy
	Eventually(s.T, func() error {
		stored := &unstructured.Unstructured{}
		stored.SetGroupVersionKind(kinds.ClaimPolicy.Best())
		stored.SetName(s.Text(name))
		s.Reload(stored)
		delete(stored.Object, "spec")
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &policy)
		if err == nil && policy.Status.ObservedGeneration != policy.Generation {
			return fmt.Errorf("ClaimPolicy %s has the status %+v", policy.Name, policy.Status)
		}
		return err
	})
	return policy.Status
}
