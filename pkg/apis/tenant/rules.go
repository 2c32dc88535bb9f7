package tenant

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// dialect is what the rules of a Tenant, or those of a ClaimPolicy, may say.
type dialect struct {
	rule, enforce, mutate level
	// storageTopics are those that can stand under enforce.storage, and mutateTopics under mutate.
	storageTopics, mutateTopics []Topic
}

var (
	tenantRules = dialect{
		rule: ruleLevel, enforce: enforceLevel, mutate: mutateLevel,
		storageTopics: []Topic{TopicVolumes},
		mutateTopics:  []Topic{TopicDeviceDefault},
	}
	policyRules = dialect{
		rule:          level{ours: ruleLevel.ours, closed: true},
		enforce:       level{ours: append([]string{keyMessage}, enforceLevel.ours...), closed: true},
		mutate:        level{ours: append([]string{keyStorage}, mutateLevel.ours...), closed: true},
		storageTopics: []Topic{TopicVolumes, TopicStorageClasses, TopicAttributesClasses},
		mutateTopics:  []Topic{TopicDeviceDefault, TopicStorageDefault},
	}
)

func (d *dialect) enforceTopics() []Topic {
	return append(slices.Clone(d.storageTopics), TopicDeviceClasses)
}

// ruleParser adds blocks and warnings to a Spec.
type ruleParser struct {
	*Spec
	*dialect
}

func (p ruleParser) parseRules(spec *entries) {
	var rules []json.RawMessage
	if faults := append(spec.faultsOf(keyRules), decodeStrict(spec.values[keyRules], &rules, rulesPath)...); len(faults) > 0 {
		p.Blocks = p.unreadableRule(Block{Path: rulesPath}, faults)
	}
	for i, rule := range rules {
		p.Blocks = append(p.Blocks, p.parseRule(i, rule)...)
	}
}

func (p ruleParser) parseRule(index int, data json.RawMessage) []Block {
	path := rulesPath.Index(index)
	scope := Block{Rule: index, Path: path}
	rule := p.rule.read(data, path)
	if rule.values == nil && len(rule.unplaced) > 0 {
		return p.unreadableRule(scope, rule.unplaced)
	}
	scope.Faults.NamespaceSelector = slices.Concat(rule.misspelt[keyNamespaceSelector],
		decodeStrict(rule.values[keyNamespaceSelector], &scope.NamespaceSelector, path.Child(keyNamespaceSelector)))
	scope.Faults.Audience = slices.Concat(rule.misspelt[keyAudience], decodeStrict(rule.values[keyAudience], &scope.Audience, path.Child(keyAudience)))

	if blocks := append(p.parseMutations(scope, &rule), p.parseEnforcement(scope, &rule)...); len(blocks) > 0 {
		return blocks
	}
	if !rule.forOthers && absent(rule.values[keyEnforce]) && absent(rule.values[keyMutate]) {
		p.warnOfHusk(path, "it has neither enforce nor mutate")
	}
	// The rule is Capsule's affair. Only the namespace guard looks at it, for its selector.
	scope.Audience, scope.Faults.Audience = nil, rule.misspelt[keyAudience]
	return []Block{scope}
}

// withBody adds the action and conditions of enforce, or of an entry of mutate.
func withBody(scope Block, body *entries, defaultAction string) Block {
	scope.Faults.Conditions = decodeStrict(body.values[keyConditions], &scope.Conditions, scope.Path.Child(keyConditions))
	scope.Faults.Body = decodeStrict(body.values[keyAction], &scope.Action, scope.Path.Child(keyAction))
	scope.Action = cmp.Or(scope.Action, defaultAction)
	return scope
}

// on returns a block of the rule on one topic, with the faults of that topic's key.
func on(topic Topic, rule Block, faults field.ErrorList) Block {
	rule.Topic, rule.Faults.Body = topic, slices.Concat(rule.Faults.Body, faults)
	return rule
}

func (p ruleParser) parseEnforcement(scope Block, rule *entries) (blocks []Block) {
	scope.Path = scope.Path.Child(keyEnforce)
	enforce := p.enforce.read(rule.values[keyEnforce], scope.Path)
	if faults := append(rule.faultsOf(keyEnforce), enforce.allFaults()...); len(faults) > 0 {
		return unreadable(scope, faults, p.enforceTopics())
	}
	scope = withBody(scope, &enforce, ActionDeny)
	if slices.Contains(p.enforce.ours, keyMessage) {
		scope.Faults.Body = append(scope.Faults.Body, decodeStrict(enforce.values[keyMessage], &scope.Message, scope.Path.Child(keyMessage))...)
	}
	if data := enforce.values[keyStorage]; !absent(data) {
		blocks = p.parseStorage(scope, data)
	}
	if data := enforce.values[keyDevices]; !absent(data) {
		var devices struct {
			Classes []ClassMatcher `json:"classes"`
		}
		block := on(TopicDeviceClasses, scope, decodeStrict(data, &devices, scope.Path.Child(keyDevices)))
		block.Classes = devices.Classes
		blocks = append(blocks, block)
	}
	if len(blocks) == 0 && enforce.values != nil && !enforce.forOthers {
		p.warnOfHusk(scope.Path, "it has neither storage nor devices, and conditions alone judge nothing")
	}
	return blocks
}

func (p ruleParser) parseStorage(scope Block, data json.RawMessage) (blocks []Block) {
	var storage struct {
		Volumes           []VolumeMatcher `json:"volumes"`
		Classes           []ClassMatcher  `json:"classes"`
		AttributesClasses []ClassMatcher  `json:"attributesClasses"`
	}
	faults := decodeStrict(data, &storage, scope.Path.Child(keyStorage))
	for _, written := range []struct {
		topic   Topic
		classes []ClassMatcher
	}{{TopicStorageClasses, storage.Classes}, {TopicAttributesClasses, storage.AttributesClasses}} {
		block := on(written.topic, scope, faults)
		block.Classes = written.classes
		switch isKnown := slices.Contains(p.storageTopics, written.topic); {
		case !isKnown && written.classes != nil:
			faults = append(faults, field.Forbidden(block.entriesPath(), "unknown field here; only a ClaimPolicy has it"))
		case isKnown && (written.classes != nil || len(faults) > 0):
			blocks = append(blocks, block)
		}
	}
	if storage.Volumes != nil || len(faults) > 0 || len(blocks) == 0 {
		block := on(TopicVolumes, scope, faults)
		block.Volumes = storage.Volumes
		blocks = append(blocks, block)
	}
	return blocks
}

func (p ruleParser) parseMutations(scope Block, rule *entries) (blocks []Block) {
	path := scope.Path.Child(keyMutate)
	var mutations []json.RawMessage
	faults := append(rule.faultsOf(keyMutate), decodeStrict(rule.values[keyMutate], &mutations, path)...)
	faults = append(faults, atMost(len(mutations), path)...)
	if len(faults) > 0 {
		return unreadable(scope, faults, p.mutateTopics)
	}
	for i, data := range mutations {
		scope.Path = path.Index(i)
		mutation := p.mutate.read(data, scope.Path)
		if faults := mutation.allFaults(); len(faults) > 0 {
			blocks = append(blocks, unreadable(scope, faults, p.mutateTopics)...)
			continue
		}
		defaults := append(parseDefault(scope, &mutation, keyDevices, TopicDeviceDefault), parseDefault(scope, &mutation, keyStorage, TopicStorageDefault)...)
		if len(defaults) == 0 && !mutation.forOthers {
			p.warnOfHusk(scope.Path, "it sets no class")
		}
		blocks = append(blocks, defaults...)
	}
	return blocks
}

// parseDefault returns no block if the entry of mutate lacks the key.
func parseDefault(scope Block, mutation *entries, key string, topic Topic) []Block {
	if absent(mutation.values[key]) {
		return nil
	}
	var written struct {
		Class string `json:"class"`
	}
	block := on(topic, withBody(scope, mutation, ActionMerge), decodeStrict(mutation.values[key], &written, scope.Path.Child(key)))
	block.DefaultClass = written.Class
	return []Block{block}
}

// unreadableRule stands in for a whole rule, which might also have selected namespaces by any label.
func (p ruleParser) unreadableRule(scope Block, faults field.ErrorList) []Block {
	scope.Faults.NamespaceSelector = slices.Clone(faults)
	return unreadable(scope, faults, p.enforceTopics())
}

// unreadable stands in for text that might have been about any of the topics.
func unreadable(scope Block, faults field.ErrorList, topics []Topic) (blocks []Block) {
	for _, topic := range topics {
		blocks = append(blocks, on(topic, scope, faults))
	}
	return blocks
}
