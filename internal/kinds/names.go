package kinds

import (
	"slices"
	"strings"
)

// shortNames are kubectl's, and the word that these docs use for a PersistentVolume.
var shortNames = map[string]string{
	"volume": "persistentvolumes",
	"pvc":    "persistentvolumeclaims", "pv": "persistentvolumes", "sc": "storageclasses", "vac": "volumeattributesclasses", "ns": "namespaces", "quota": "resourcequotas", "limits": "limitranges",
	"po": "pods", "sts": "statefulsets", "deploy": "deployments", "rs": "replicasets", "ds": "daemonsets", "cj": "cronjobs", "rc": "replicationcontrollers",
}

// IsCalled reports whether kubectl takes the name for this kind, such as "sts" or "statefulset.apps".
func (k *Kind) IsCalled(name string) bool {
	resource, rest, _ := strings.Cut(strings.ToLower(name), ".")
	isNamed := strings.EqualFold(resource, k.Name) || resource == k.Resource || shortNames[resource] == k.Resource
	gvk := k.Best()
	return isNamed && slices.Contains([]string{"", gvk.Group, strings.TrimSuffix(gvk.Version+"."+gvk.Group, ".")}, rest)
}
