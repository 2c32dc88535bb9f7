package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

const volume = `
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s, labels: {%[2]s}}, spec: {
  storageClassName: bench, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: example.com, volumeHandle: %[1]s},
  claimRef: {namespace: %[3]s, name: %[1]s}}}`

const namespace = `
---
{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}`

func of(tenantName string) string { return tenant.Label + ": " + tenantName }

const tenantWithLists = `
---
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: %s}
spec:
  owners: [{kind: ServiceAccount, name: "system:serviceaccount:bench-free:bench"}]
  storageClasses: {allowed: [bench]}
  deviceClasses: {matchLabels: {bench: "yes"}}`

// twoRules has a condition and an expression that no other rule shares.
const twoRules = `
  - enforce:
      action: allow
      conditions: [{expression: "!has(object.metadata.labels) || !('%[1]s-%[2]d' in object.metadata.labels)"}]
      devices: {classes: [{exp: "^%[1]s-%[2]d-[a-z]+$"}, {selector: {matchLabels: {bench: "yes"}}}]}
  - enforce:
      action: allow
      conditions: [{expression: "request.operation == 'UPDATE' && has(volume.spec.claimRef) && volume.spec.claimRef.namespace == 'staging'"}]
      storage: {volumes: [{selector: {matchLabels: {pool: p%[2]d}}}]}`

func tenantWithRules(name, inRules string, pairs int) string {
	text := fmt.Sprintf(tenantWithLists, name) + "\n  rules:"
	for i := range pairs {
		text += fmt.Sprintf(twoRules, inRules, i)
	}
	return text
}

const access = `
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: bench, namespace: bench-free}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: bench}
rules:
- {apiGroups: ["", apps, resource.k8s.io], resources: [persistentvolumeclaims, persistentvolumes, resourceclaims, statefulsets], verbs: [create, get, patch]}
- {apiGroups: [review.claimcheck.dev], resources: ["*"], verbs: [create, inspect]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: bench}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bench}
subjects: [{kind: ServiceAccount, name: bench, namespace: bench-free}]
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: bench}, provisioner: example.com}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: bench, labels: {bench: "yes"}}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: other}, spec: {}}`

func smallCluster() string {
	return fmt.Sprintf(namespace, "bench-free", "") + access +
		fmt.Sprintf(tenantWithLists, "bench") + fmt.Sprintf(namespace, "bench", of("bench")) +
		fmt.Sprintf(volume, "bench", of("bench"), "bench") + fmt.Sprintf(volume, "bench-free", "", "bench-free")
}

func heavyTenant() string {
	return tenantWithRules("heavy", "{{ .tenant.metadata.name }}", 16) + fmt.Sprintf(namespace, "bench-heavy", of("heavy"))
}

// filler is the nth of the Tenants that make a cluster large, with its namespaces and volumes.
func filler(n int) string {
	name := fmt.Sprint("t", n)
	var text strings.Builder
	text.WriteString(tenantWithRules(name, name, 5))
	for i := range 4 {
		fmt.Fprintf(&text, namespace, fmt.Sprint(name, "-", i), of(name))
	}
	for i := range 10 {
		fmt.Fprintf(&text, volume, fmt.Sprint(name, "-", i), of(name), fmt.Sprint(name, "-", i%4))
	}
	return text.String()
}

func (b *bench) populate(ctx context.Context) (err error) {
	if err := b.Apply(ctx, smallCluster()); err != nil {
		return err
	}
	if err := b.ownNamespace(ctx, "bench"); err != nil {
		return err
	}
	if b.caller, err = b.newCaller(ctx); err != nil {
		return err
	}
	if err := b.Apply(ctx, heavyTenant()); err != nil {
		if startedHere := b.Kubeconfig != ""; startedHere {
			return err
		}
		fmt.Printf("Leave out the rows with conditions, since %s refuses their Tenant: %.200s\n", b.Config.Host, err)
	}
	return inParallel(b.fillers, func(n int) (err error) {
		err = b.Apply(ctx, filler(n))
		for i := range 4 {
			err = errors.Join(err, b.addQuota(ctx, fmt.Sprintf("t%d-%d", n, i)))
		}
		return err
	})
}

// ownNamespace makes the Tenant the owner of the namespace of its name, without which Capsule judges nothing there.
func (b *bench) ownNamespace(ctx context.Context, name string) error {
	owner := &metav1.PartialObjectMetadata{}
	owner.SetGroupVersionKind(tenant.SchemeGroupVersion.WithKind(tenant.Kind))
	if err := b.Client.Get(ctx, client.ObjectKey{Name: name}, owner); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"apiVersion":%q,"kind":%q,"name":%q,"uid":%q}]}}`, tenant.SchemeGroupVersion, tenant.Kind, name, owner.UID)
	return b.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, client.RawPatch(types.MergePatchType, patch))
}

func inParallel(count int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(clients)
	for n := range count {
		group.Go(func() error { return do(n) })
	}
	return group.Wait()
}

func volumeClaim(namespace, volume string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"data","namespace":%q},`+
		`"spec":{"storageClassName":"bench","volumeName":%q,"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}`, namespace, volume)
}

// numbered gives a claim a name of its own.
func numbered(claim string, n int) string {
	return strings.Replace(claim, `"name":"`, fmt.Sprintf(`"name":"c%d-`, n), 1)
}

func deviceClaim(namespace, requests string) string {
	return fmt.Sprintf(`{"apiVersion":"resource.k8s.io/v1","kind":"ResourceClaim","metadata":{"name":"gpu","namespace":%q},"spec":{"devices":{"requests":[%s]}}}`, namespace, requests)
}

func oneRequest(class string) string {
	return fmt.Sprintf(`{"name":"gpu","exactly":{"deviceClassName":%q}}`, class)
}

// mostRequests is 32 requests of 8 alternatives.
func mostRequests() string {
	list := func(count int, entry func(int) string) string {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = entry(i)
		}
		return strings.Join(entries, ",")
	}
	alternatives := list(8, func(i int) string { return fmt.Sprintf(`{"name":"a%d","deviceClassName":"bench"}`, i) })
	return list(32, func(i int) string { return fmt.Sprintf(`{"name":"r%d","firstAvailable":[%s]}`, i, alternatives) })
}
