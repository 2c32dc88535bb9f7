package tenant

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	specPath           = field.NewPath("spec")
	rulesPath          = specPath.Child(keyRules)
	storageClassesPath = specPath.Child(keyStorageClasses)
	deviceClassesPath  = specPath.Child(keyDeviceClasses)

	// enforceTopics are those that parseEnforcement can find.
	enforceTopics = []Topic{TopicVolumes, TopicDeviceClasses}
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

	var rules []json.RawMessage
	if faults := append(written.faultsOf(keyRules), decodeStrict(written.values[keyRules], &rules, rulesPath)...); len(faults) > 0 {
		spec.Blocks = unreadableRule(Block{Path: rulesPath}, faults)
	}
	for i, rule := range rules {
		spec.parseRule(i, rule)
	}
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

func (s *Spec) parseRule(index int, data json.RawMessage) {
	path := rulesPath.Index(index)
	scope := Block{Rule: index, Path: path}
	rule := ruleLevel.read(data, path)
	if rule.values == nil && len(rule.unplaced) > 0 {
		s.Blocks = append(s.Blocks, unreadableRule(scope, rule.unplaced)...)
		return
	}
	scope.Faults.NamespaceSelector = slices.Concat(rule.misspelt[keyNamespaceSelector],
		decodeStrict(rule.values[keyNamespaceSelector], &scope.NamespaceSelector, path.Child(keyNamespaceSelector)))
	scope.Faults.Audience = slices.Concat(rule.misspelt[keyAudience], decodeStrict(rule.values[keyAudience], &scope.Audience, path.Child(keyAudience)))

	blocks := append(s.parseMutations(scope, &rule), s.parseEnforcement(scope, &rule)...)
	if len(blocks) == 0 {
		blocks = []Block{scope}
		if !rule.forOthers && absent(rule.values[keyEnforce]) && absent(rule.values[keyMutate]) {
			s.warn(path, "it has neither enforce nor mutate")
		}
	}
	s.Blocks = append(s.Blocks, blocks...)
}

// newBlock starts a block with the action and conditions of enforce, or of an entry of mutate.
func newBlock(scope Block, body *entries, topic Topic, defaultAction string) Block {
	scope.Topic = topic
	scope.Faults.Conditions = decodeStrict(body.values[keyConditions], &scope.Conditions, scope.Path.Child(keyConditions))
	scope.Faults.Body = decodeStrict(body.values[keyAction], &scope.Action, scope.Path.Child(keyAction))
	scope.Action = cmp.Or(scope.Action, defaultAction)
	return scope
}

func (s *Spec) parseEnforcement(scope Block, rule *entries) []Block {
	scope.Path = scope.Path.Child(keyEnforce)
	enforce := enforceLevel.read(rule.values[keyEnforce], scope.Path)
	if faults := append(rule.faultsOf(keyEnforce), enforce.allFaults()...); len(faults) > 0 {
		return unreadable(scope, faults, enforceTopics...)
	}
	var blocks []Block
	if data := enforce.values[keyStorage]; !absent(data) {
		var storage struct {
			Volumes []VolumeMatcher `json:"volumes"`
		}
		block := newBlock(scope, &enforce, TopicVolumes, ActionDeny)
		block.Faults.Body = append(block.Faults.Body, decodeStrict(data, &storage, scope.Path.Child(keyStorage))...)
		block.Volumes = storage.Volumes
		blocks = append(blocks, block)
	}
	if data := enforce.values[keyDevices]; !absent(data) {
		var devices struct {
			Classes []ClassMatcher `json:"classes"`
		}
		block := newBlock(scope, &enforce, TopicDeviceClasses, ActionDeny)
		block.Faults.Body = append(block.Faults.Body, decodeStrict(data, &devices, scope.Path.Child(keyDevices))...)
		block.Classes = devices.Classes
		blocks = append(blocks, block)
	}
	if len(blocks) == 0 && enforce.values != nil && !enforce.forOthers {
		s.warn(scope.Path, "it has neither storage.volumes nor devices.classes, and conditions alone judge nothing")
	}
	return blocks
}

func (s *Spec) parseMutations(scope Block, rule *entries) []Block {
	path := scope.Path.Child(keyMutate)
	var mutations []json.RawMessage
	faults := append(rule.faultsOf(keyMutate), decodeStrict(rule.values[keyMutate], &mutations, path)...)
	faults = append(faults, atMost(len(mutations), path)...)
	if len(faults) > 0 {
		return unreadable(scope, faults, TopicDeviceDefault)
	}
	var blocks []Block
	for i, data := range mutations {
		scope.Path = path.Index(i)
		mutation := mutateLevel.read(data, scope.Path)
		switch faults := mutation.allFaults(); {
		case len(faults) > 0:
			blocks = append(blocks, unreadable(scope, faults, TopicDeviceDefault)...)
		case !absent(mutation.values[keyDevices]):
			blocks = append(blocks, parseDeviceDefault(scope, &mutation))
		case !mutation.forOthers:
			s.warn(scope.Path, "it has no devices.class")
		}
	}
	return blocks
}

func parseDeviceDefault(scope Block, mutation *entries) Block {
	var devices struct {
		Class string `json:"class"`
	}
	block := newBlock(scope, mutation, TopicDeviceDefault, ActionMerge)
	block.Faults.Body = append(block.Faults.Body, decodeStrict(mutation.values[keyDevices], &devices, scope.Path.Child(keyDevices))...)
	block.DefaultClass = devices.Class
	return block
}

// unreadableRule stands in for a whole rule, which might also have selected namespaces by any label.
func unreadableRule(scope Block, faults field.ErrorList) []Block {
	scope.Faults.NamespaceSelector = slices.Clone(faults)
	return unreadable(scope, faults, enforceTopics...)
}

// unreadable stands in for text that might have been about any of the topics.
func unreadable(scope Block, faults field.ErrorList, topics ...Topic) []Block {
	blocks := make([]Block, len(topics))
	for i, topic := range topics {
		blocks[i] = scope
		blocks[i].Topic, blocks[i].Faults.Body = topic, slices.Clone(faults)
	}
	return blocks
}
