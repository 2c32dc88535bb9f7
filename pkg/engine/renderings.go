package engine

import (
	"reflect"
	"slices"
	"weak"

	corev1 "k8s.io/api/core/v1"
)

// renderingKey holds its Policy weakly, so that an outdated Tenant is not kept alive.
type renderingKey struct {
	policy    weak.Pointer[Policy]
	namespace string
}

type rendering struct {
	namespace *corev1.Namespace
	blocks    []*block
}

// blocks returns the Tenant's blocks with their templates rendered for the namespace.
func (v *evaluation) blocks() []*block {
	compiled := v.policy.rules()
	if !compiled.perNamespace {
		return compiled.blocks
	}
	key := renderingKey{weak.Make(v.policy), v.namespace.Name}
	// A State never changes an object in place, so for a cached namespace this compares two pointers.
	if cached, ok := v.caches.renderings.get(key); ok && reflect.DeepEqual(cached.namespace, v.namespace) {
		return cached.blocks
	}
	t := v.policy.Tenant
	render := newRenderer(t, v.namespace)
	// A Tenant's status may list every namespace, so it is not converted again for each.
	render.tenant = func() templateValue {
		return v.caches.tenantValues.getOrBuild(key.policy, func() (templateValue, int) {
			return tenantValue(t), (t.ObjectMeta.Size() + len(t.Spec) + len(t.Status)) * decodedPerByte
		})
	}
	blocks := slices.Clone(compiled.blocks)
	for i, b := range blocks {
		if b.template != nil && b.selects(v.namespace) {
			blocks[i] = compileBlock(b.template.Rewrite(render.field))
		}
	}
	const pointerSize = 8
	v.caches.renderings.add(key, rendering{v.namespace, blocks}, render.spent+v.namespace.Size()+len(blocks)*pointerSize)
	return blocks
}
