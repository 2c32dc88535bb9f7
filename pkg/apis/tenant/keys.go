package tenant

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The keys that claimcheck reads in the maps that it shares with Capsule.
const (
	keyOwners            = "owners"
	keyRules             = "rules"
	keyStorageClasses    = "storageClasses"
	keyDeviceClasses     = "deviceClasses"
	keyNamespaceSelector = "namespaceSelector"
	keyAudience          = "audience"
	keyEnforce           = "enforce"
	keyMutate            = "mutate"
	keyAction            = "action"
	keyConditions        = "conditions"
	keyStorage           = "storage"
	keyDevices           = "devices"
	keyVolumes           = "volumes"
	keyClasses           = "classes"
	keyClass             = "class"
)

// The keys that only a ClaimPolicy has.
const (
	keyTenantSelector    = "tenantSelector"
	keyTenantNames       = "tenantNames"
	keyOrder             = "order"
	keyMessage           = "message"
	keyAttributesClasses = "attributesClasses"
)

// level is one of those maps. Later releases of Capsule add keys, so an unknown key is an error
// only if it looks like one of ours: a slip there would switch a rule off unseen.
type level struct {
	place         string
	ours, capsule []string
	// closed is set for a map that Capsule has no part in, so that any unknown key is an error.
	closed bool
}

var (
	specLevel = level{
		place: "spec",
		ours:  []string{keyOwners, keyRules, keyStorageClasses, keyDeviceClasses},
		capsule: []string{
			"additionalRoleBindings", "containerRegistries", "cordoned", "data", "forceTenantPrefix", "gatewayOptions", "imagePullPolicies",
			"ingressOptions", "limitRanges", "namespaceOptions", "networkPolicies", "nodeSelector", "permissions", "podOptions",
			"preventDeletion", "priorityClasses", "resourceQuotas", "runtimeClasses", "serviceOptions",
		},
	}
	ruleLevel = level{
		place:   "a rule",
		ours:    []string{keyNamespaceSelector, keyAudience, keyEnforce, keyMutate},
		capsule: []string{"permissions", "quota"},
	}
	enforceLevel = level{
		place:   "a rule's enforce",
		ours:    []string{keyAction, keyConditions, keyStorage, keyDevices},
		capsule: []string{"ingress", "metadata", "services", "workloads"},
	}
	mutateLevel = level{
		place:   "an entry of a rule's mutate",
		ours:    []string{keyAction, keyConditions, keyDevices},
		capsule: enforceLevel.capsule,
	}

	// allLevels also has the maps that are claimcheck's alone, whose keys may slip out of them.
	allLevels = []level{
		specLevel, ruleLevel, enforceLevel,
		{place: "storageClasses or deviceClasses", ours: []string{"allowed", "allowedRegex", "default"}},
		{place: "a selector", ours: []string{"matchLabels", "matchExpressions"}},
		{place: "a condition", ours: []string{"expression"}},
		{place: "storage", ours: []string{keyVolumes}},
		{place: "devices", ours: []string{keyClasses, keyClass}},
		{place: "an entry of volumes or classes", ours: []string{"selector", "exact", "exp", "negate"}},
	}

	// synonyms are what people write for a key, beyond a slip of the finger.
	synonyms = map[string][]string{
		keyStorageClasses:    {"storageClassName", "storageClassNames", "allowedStorageClasses"},
		keyDeviceClasses:     {"deviceClassName", "deviceClassNames", "allowedDeviceClasses"},
		keyNamespaceSelector: {"namespace", "namespaces"},
		keyAudience:          {"subjects"},
		keyEnforce:           {"enforcement"},
		keyMutate:            {"mutation", "mutations"},
		keyConditions:        {"matchConditions", "when"},
	}
)

// CapsuleSpecKeys are the keys of a spec that only Capsule reads.
func CapsuleSpecKeys() []string { return slices.Clone(specLevel.capsule) }

// RuleFields are the paths that a Tenant CRD must keep for storage and device rules to be stored.
func RuleFields() [][]string {
	return [][]string{
		{"spec", keyRules, keyEnforce, keyStorage},
		{"spec", keyRules, keyEnforce, keyDevices},
		{"spec", keyRules, keyEnforce, keyConditions},
		{"spec", keyRules, keyMutate, keyDevices},
	}
}

// entries is what was written at one level.
type entries struct {
	values map[string]json.RawMessage
	// misspelt holds the near misses of each of the level's keys.
	misspelt map[string]field.ErrorList
	// unplaced are the faults that could concern any of its keys.
	unplaced field.ErrorList
	// forOthers is set if a key is Capsule's, or may be a later Capsule's.
	forOthers bool
}

func (l level) read(data json.RawMessage, path *field.Path) entries {
	read := entries{misspelt: map[string]field.ErrorList{}}
	read.unplaced = decodeStrict(data, &read.values, path)
	for _, key := range slices.Sorted(maps.Keys(read.values)) {
		if slices.Contains(l.ours, key) {
			continue
		}
		if slices.Contains(l.capsule, key) {
			read.forOthers = true
			continue
		}
		if meant := l.closest(key); meant != "" {
			read.misspelt[meant] = append(read.misspelt[meant], field.Forbidden(path.Child(key), fmt.Sprintf("unknown field; did you mean %q?", meant)))
		} else if advice := whereItBelongs(key); advice != "" {
			read.unplaced = append(read.unplaced, field.Forbidden(path.Child(key), "unknown field here; "+advice))
		} else if l.closed {
			read.unplaced = append(read.unplaced, field.Forbidden(path.Child(key), "unknown field"))
		} else {
			read.forOthers = true
		}
	}
	return read
}

// faultsOf returns the faults that may concern the key.
func (e *entries) faultsOf(key string) field.ErrorList {
	return slices.Concat(e.misspelt[key], e.unplaced)
}

func (e *entries) allFaults() field.ErrorList {
	faults := slices.Clone(e.unplaced)
	for _, key := range slices.Sorted(maps.Keys(e.misspelt)) {
		faults = append(faults, e.misspelt[key]...)
	}
	return faults
}

// closest returns the level's key that was probably meant, or "".
func (l level) closest(written string) string {
	for _, key := range l.ours {
		isSynonym := slices.ContainsFunc(synonyms[key], func(synonym string) bool { return fold(synonym) == fold(written) })
		if isSynonym || isNearMiss(written, key) {
			return key
		}
	}
	return ""
}

func whereItBelongs(written string) string {
	for _, l := range allLevels {
		for _, key := range l.ours {
			// Among the keys of all levels, anything looser than the number would catch harmless words.
			if singular(written) == singular(key) {
				return fmt.Sprintf("%q belongs in %s", key, l.place)
			}
		}
	}
	return ""
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func fold(key string) string { return strings.ToLower(separators.Replace(key)) }

func singular(key string) string { return strings.TrimRight(fold(key), "es") }

// isNearMiss allows two wrong letters. In a short key it allows one, or two that have changed places.
func isNearMiss(written, key string) bool {
	const shortKey, mostEdits = 6, 2
	written, key = fold(written), fold(key)
	if len(written) > len(key)+mostEdits {
		return false
	}
	switch edits := levenshtein.ComputeDistance(written, key); {
	case edits != mostEdits:
		return edits < mostEdits
	case len(key) > shortKey:
		return true
	default:
		return slices.Equal(slices.Sorted(slices.Values([]byte(written))), slices.Sorted(slices.Values([]byte(key))))
	}
}
