package tenant

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	specPath   = field.NewPath("spec")
	statusPath = field.NewPath("status")
	rulesPath  = specPath.Child("rules")

	// enforceTopics are those that parseEnforcement can find.
	enforceTopics = []Topic{TopicVolumes, TopicDeviceClasses}
)

// Parse returns the typed view of a Tenant. What cannot be decoded becomes a fault of the part
// that it belongs to. Values are not validated yet, since they may be templates.
func Parse(t *Tenant) *Spec {
	var spec struct {
		Owners         json.RawMessage `json:"owners"`
		Rules          json.RawMessage `json:"rules"`
		StorageClasses json.RawMessage `json:"storageClasses"`
		DeviceClasses  json.RawMessage `json:"deviceClasses"`
	}
	if faults := decode(t.Spec, &spec, specPath); faults != nil {
		return &Spec{StorageClasses: &ClassList{Faults: faults}, DeviceClasses: &ClassList{Faults: faults}, Blocks: unreadableRule(Block{Path: rulesPath}, faults)}
	}
	parsed := &Spec{
		StorageClasses: parseClassList(spec.StorageClasses, storageClassesPath),
		DeviceClasses:  parseClassList(spec.DeviceClasses, deviceClassesPath),
	}

	var status struct {
		Owners json.RawMessage `json:"owners"`
	}
	statusFaults := decode(t.Status, &status, statusPath)
	named, namedFaults := parseOwners(spec.Owners, specPath.Child("owners"))
	found, foundFaults := parseOwners(status.Owners, statusPath.Child("owners"))
	parsed.Owners, parsed.OwnerFaults = slices.Concat(named, found), slices.Concat(namedFaults, statusFaults, foundFaults)

	var rules []json.RawMessage
	if faults := decode(spec.Rules, &rules, rulesPath); faults != nil {
		parsed.Blocks = unreadableRule(Block{Path: rulesPath}, faults)
	}
	for i, rule := range rules {
		parsed.Blocks = append(parsed.Blocks, parseRule(i, rule)...)
	}
	return parsed
}

func parseClassList(data json.RawMessage, path *field.Path) *ClassList {
	if absent(data) {
		return nil
	}
	list := &ClassList{}
	list.Faults = decodeStrict(data, list, path)
	return list
}

func parseRule(index int, data json.RawMessage) []Block {
	var rule struct {
		NamespaceSelector json.RawMessage `json:"namespaceSelector"`
		Audience          json.RawMessage `json:"audience"`
		Enforce           json.RawMessage `json:"enforce"`
		Mutate            json.RawMessage `json:"mutate"`
	}
	path := rulesPath.Index(index)
	scope := Block{Rule: index, Path: path}
	if faults := decode(data, &rule, path); faults != nil {
		return unreadableRule(scope, faults)
	}
	scope.Faults.NamespaceSelector = decodeStrict(rule.NamespaceSelector, &scope.NamespaceSelector, path.Child("namespaceSelector"))
	scope.Faults.Audience = decodeStrict(rule.Audience, &scope.Audience, path.Child("audience"))

	blocks := append(parseMutations(scope, rule.Mutate), parseEnforcement(scope, rule.Enforce)...)
	if len(blocks) == 0 {
		return []Block{scope}
	}
	return blocks
}

// body is the shape that enforce and the entries of mutate share.
type body struct {
	Action     json.RawMessage `json:"action"`
	Conditions json.RawMessage `json:"conditions"`
	Storage    json.RawMessage `json:"storage"`
	Devices    json.RawMessage `json:"devices"`
}

// block starts a block with the body's action and conditions.
func (b *body) block(scope Block, topic Topic, defaultAction string) Block {
	scope.Topic = topic
	scope.Faults.Conditions = decodeStrict(b.Conditions, &scope.Conditions, scope.Path.Child("conditions"))
	scope.Faults.Body = decode(b.Action, &scope.Action, scope.Path.Child("action"))
	scope.Action = cmp.Or(scope.Action, defaultAction)
	return scope
}

func parseEnforcement(scope Block, data json.RawMessage) []Block {
	scope.Path = scope.Path.Child("enforce")
	var enforce body
	if faults := decode(data, &enforce, scope.Path); faults != nil {
		return unreadable(scope, faults, enforceTopics...)
	}
	var blocks []Block
	if !absent(enforce.Storage) {
		var storage struct {
			Volumes []VolumeMatcher `json:"volumes"`
		}
		block := enforce.block(scope, TopicVolumes, ActionDeny)
		block.Faults.Body = append(block.Faults.Body, decodeStrict(enforce.Storage, &storage, scope.Path.Child("storage"))...)
		block.Volumes = storage.Volumes
		blocks = append(blocks, block)
	}
	if !absent(enforce.Devices) {
		var devices struct {
			Classes []ClassMatcher `json:"classes"`
		}
		block := enforce.block(scope, TopicDeviceClasses, ActionDeny)
		block.Faults.Body = append(block.Faults.Body, decodeStrict(enforce.Devices, &devices, scope.Path.Child("devices"))...)
		block.Classes = devices.Classes
		blocks = append(blocks, block)
	}
	return blocks
}

func parseMutations(scope Block, data json.RawMessage) []Block {
	path := scope.Path.Child("mutate")
	var mutations []body
	if faults := decode(data, &mutations, path); faults != nil {
		return unreadable(scope, faults, TopicDeviceDefault)
	}
	if len(mutations) > MaxEntries {
		return unreadable(scope, field.ErrorList{field.TooMany(path, len(mutations), MaxEntries)}, TopicDeviceDefault)
	}
	var blocks []Block
	for i, mutation := range mutations {
		if absent(mutation.Devices) {
			continue
		}
		var devices struct {
			Class string `json:"class"`
		}
		scope.Path = path.Index(i)
		block := mutation.block(scope, TopicDeviceDefault, ActionMerge)
		block.Faults.Body = append(block.Faults.Body, decodeStrict(mutation.Devices, &devices, scope.Path.Child("devices"))...)
		block.DefaultClass = devices.Class
		blocks = append(blocks, block)
	}
	return blocks
}

// unreadableRule might also have selected namespaces by any label.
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
