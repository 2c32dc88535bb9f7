package tenant

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	specPath           = field.NewPath("spec")
	rulesPath          = specPath.Child(keyRules)
	storageClassesPath = specPath.Child(keyStorageClasses)
	deviceClassesPath  = specPath.Child(keyDeviceClasses)
)

// Parse returns the typed view of a Tenant. What cannot be decoded becomes a fault of the part
// that it belongs to. Values are not validated yet, since they may be templates.
func Parse(t *Tenant) *Spec {
	written := specLevel.read(t.Spec, specPath)
	spec := &Spec{
		StorageClasses: parseClassList(&written, keyStorageClasses),
		DeviceClasses:  parseClassList(&written, keyDeviceClasses),
	}
	spec.parseOwners(&written, t.Status)

	parser := ruleParser{spec, &tenantRules}
	parser.parseRules(&written)
	return spec
}

func parseClassList(spec *entries, key string) *ClassList {
	faults := spec.faultsOf(key)
	if absent(spec.values[key]) && len(faults) == 0 {
		return nil
	}
	list := &ClassList{}
	list.Faults = slices.Concat(faults, decodeStrict(spec.values[key], list, specPath.Child(key)))
	return list
}
