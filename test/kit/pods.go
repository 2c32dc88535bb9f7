package kit

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// NoProvisioner is that of a class with only static volumes.
const NoProvisioner = "kubernetes.io/no-provisioner"

// Disks creates the class "disk@" of the scene's volumes.
func (s *Scene) Disks(provisioner string, mode storagev1.VolumeBindingMode) {
	s.T.Helper()
	s.Create(&storagev1.StorageClass{ObjectMeta: s.Meta("disk@", ""), Provisioner: provisioner, VolumeBindingMode: &mode})
}

// Node applies a Node that has room for any Pod. No kubelet runs on it.
func (s *Scene) Node(name string) {
	s.T.Helper()
	room := *Parse[corev1.ResourceList](s.T, "{cpu: '64', memory: 100Gi, pods: '1000'}")
	s.Create(&corev1.Node{ObjectMeta: s.Meta(name, corev1.LabelHostname+"="+name), Status: corev1.NodeStatus{Capacity: room, Allocatable: room}})
}

// Use creates a Pod that mounts the claim, which is what a class that binds late waits for.
func (s *Scene) Use(claim *corev1.PersistentVolumeClaim) *corev1.Pod {
	s.T.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "none"}},
		Volumes:    []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}}},
	}}
	s.Create(pod)
	return pod
}

// PlainClaim creates the claim "namespace/name" of the class "disk@", and a Pod that uses it.
func (s *Scene) PlainClaim(key string) *corev1.PersistentVolumeClaim {
	s.T.Helper()
	claim := s.Claim(key, "storageClassName: disk@")
	s.Create(claim)
	s.Use(claim)
	return claim
}

// WaitForHold waits until the volume is held.
func (s *Scene) WaitForHold(volume *corev1.PersistentVolume) {
	s.T.Helper()
	s.waitForClaimRef(volume, func() bool {
		_, held := engine.HeldFrom(volume)
		return held
	})
}

// WaitForFree waits until the volume has no claimRef.
func (s *Scene) WaitForFree(volume *corev1.PersistentVolume) {
	s.T.Helper()
	s.waitForClaimRef(volume, func() bool { return volume.Spec.ClaimRef == nil })
}

func (s *Scene) waitForClaimRef(volume *corev1.PersistentVolume, done func() bool) {
	s.T.Helper()
	Eventually(s.T, func() error {
		// Reading into an object keeps the fields that the reply lacks.
		volume.Spec.ClaimRef = nil
		s.Reload(volume)
		if !done() {
			return fmt.Errorf("volume %s has the claimRef %v", volume.Name, volume.Spec.ClaimRef)
		}
		return nil
	})
}
