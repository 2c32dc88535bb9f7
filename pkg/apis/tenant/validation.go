package tenant

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	// MaxEntries bounds a rule's lists: volumes, classes, exact names, conditions and mutations.
	MaxEntries = 64
	// maxExpressionLength bounds a CEL or regular expression, in characters.
	maxExpressionLength = 4096
	maxMessageLength    = 1024
)

// ValidateClassLists adds what is wrong with the values of the Tenant-wide lists to their faults.
func (s *Spec) ValidateClassLists() {
	if list := s.StorageClasses; list != nil {
		list.validate(storageClassesPath)
		if list.Default != "" {
			list.Faults = append(list.Faults, ValidateClassName(list.Default, storageClassesPath.Child("default"))...)
		}
	}
	if list := s.DeviceClasses; list != nil {
		list.validate(deviceClassesPath)
		if list.Default != "" {
			list.Faults = append(list.Faults, field.Forbidden(deviceClassesPath.Child("default"), "a device default goes in spec.rules[].mutate[].devices.class"))
		}
	}
}

func (l *ClassList) validate(path *field.Path) {
	l.Faults = slices.Concat(l.Faults, validateRegex(l.AllowedRegex, path.Child("allowedRegex")), validateSelector(&l.LabelSelector, path))
}

// Validate adds what is wrong with the block's values to its faults. Compiling the conditions is
// left to the engine. A part that has faults already was not read whole, and is passed over.
func (b *Block) Validate() {
	if b.Faults.NamespaceSelector == nil {
		b.Faults.NamespaceSelector = validateSelector(b.NamespaceSelector, b.RulePath().Child(keyNamespaceSelector))
	}
	if b.Faults.Audience == nil {
		b.Faults.Audience = validateAudience(b.Audience, b.RulePath().Child(keyAudience))
	}
	if b.Faults.Conditions == nil {
		b.Faults.Conditions = validateConditions(b.Conditions, b.Path.Child(keyConditions))
	}
	if b.Faults.Body == nil {
		b.Faults.Body = b.validateBody()
	}
}

func (b *Block) validateBody() field.ErrorList {
	action := b.Path.Child(keyAction)
	enforcing := append(oneOf(b.Action, action, ActionAllow, ActionDeny, ActionAudit), validateLength(b.Message, maxMessageLength, b.Path.Child(keyMessage))...)
	switch b.Topic {
	case TopicVolumes:
		return append(enforcing, validateVolumes(b.Volumes, b.entriesPath())...)
	case TopicDeviceClasses, TopicStorageClasses, TopicAttributesClasses:
		return append(enforcing, b.validateClasses()...)
	case TopicDeviceDefault, TopicStorageDefault:
		return append(oneOf(b.Action, action, ActionMerge), ValidateClassName(b.DefaultClass, b.entriesPath())...)
	case TopicOther:
		return nil
	default:
		return field.ErrorList{field.InternalError(b.Path, errors.New("the topic has no validation"))}
	}
}

func validateAudience(audience []Subject, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, subject := range audience {
		errs = append(errs, oneOf(subject.Kind, path.Index(i).Child("kind"), SubjectUser, SubjectGroup, SubjectServiceAccount, SubjectCustom)...)
		name := path.Index(i).Child("name")
		switch {
		case subject.Name == "":
			errs = append(errs, field.Required(name, ""))
		case subject.Kind == SubjectCustom:
			errs = append(errs, oneOf(subject.Name, name, CustomTenantOwner, CustomAdministrator, CustomCapsuleUser, CustomController)...)
		}
	}
	return errs
}

func validateConditions(conditions []Condition, path *field.Path) field.ErrorList {
	errs := atMost(len(conditions), path)
	names := sets.New[string]()
	for i, condition := range conditions {
		errs = append(errs, validateEntryName(condition.Name, names, path.Index(i).Child("name"))...)
		expression := path.Index(i).Child("expression")
		if strings.TrimSpace(condition.Expression) == "" {
			errs = append(errs, field.Required(expression, ""))
		}
		errs = append(errs, validateLength(condition.Expression, maxExpressionLength, expression)...)
	}
	return errs
}

// IsExpression reports whether the text is neither blank nor too long, and so worth compiling.
func IsExpression(text string) bool {
	return strings.TrimSpace(text) != "" && validateLength(text, maxExpressionLength, nil) == nil
}

func validateVolumes(volumes []VolumeMatcher, path *field.Path) field.ErrorList {
	errs := atMost(len(volumes), path)
	names := sets.New[string]()
	for i, volume := range volumes {
		errs = append(errs, validateEntryName(volume.Name, names, path.Index(i).Child("name"))...)
		if volume.Selector == nil {
			errs = append(errs, field.Required(path.Index(i).Child("selector"), "{} selects every unlabelled volume"))
		}
		errs = append(errs, validateSelector(volume.Selector, path.Index(i).Child("selector"))...)
	}
	return errs
}

func (b *Block) validateClasses() field.ErrorList {
	classes, path := b.Classes, b.entriesPath()
	if classes != nil && len(classes) == 0 {
		return field.ErrorList{field.Required(path, "at least one entry, or leave the list out")}
	}
	errs := atMost(len(classes), path)
	for i, class := range classes {
		entry := path.Index(i)
		switch {
		case class.MatchesByName():
		case class.Selector == nil:
			errs = append(errs, field.Required(entry, "one of exact, exp and selector"))
		case class.Negate:
			errs = append(errs, field.Forbidden(entry.Child("negate"), "needs exact or exp; it does not invert a selector"))
		}
		errs = append(errs, atMost(len(class.Exact), entry.Child("exact"))...)
		for j, name := range class.Exact {
			// A claim without a StorageClass has the class "".
			if name != "" || b.Topic != TopicStorageClasses {
				errs = append(errs, ValidateClassName(name, entry.Child("exact").Index(j))...)
			}
		}
		errs = append(errs, validateRegex(class.Exp, entry.Child("exp"))...)
		errs = append(errs, validateSelector(class.Selector, entry.Child("selector"))...)
	}
	return errs
}

// ValidateClassName checks the name of any kind of class.
func ValidateClassName(name string, path *field.Path) field.ErrorList {
	return invalid(name, path, validation.IsDNS1123Subdomain(name))
}

func validateEntryName(name string, seen sets.Set[string], path *field.Path) field.ErrorList {
	if name == "" {
		return nil
	}
	if seen.Has(name) {
		return field.ErrorList{field.Duplicate(path, name)}
	}
	seen.Insert(name)
	return invalid(name, path, validation.IsDNS1123Label(name))
}

func validateRegex(expression string, path *field.Path) field.ErrorList {
	if errs := validateLength(expression, maxExpressionLength, path); errs != nil {
		return errs
	}
	if _, err := PatternSize(expression); err != nil {
		return field.ErrorList{field.Invalid(path, expression, err.Error())}
	}
	return nil
}

func validateSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	if errs := metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path); len(errs) > 0 {
		return errs
	}
	return nil
}

func validateLength(text string, most int, path *field.Path) field.ErrorList {
	if utf8.RuneCountInString(text) > most {
		return field.ErrorList{field.TooLongCharacters(path, text, most)}
	}
	return nil
}

func atMost(entries int, path *field.Path) field.ErrorList {
	if entries > MaxEntries {
		return field.ErrorList{field.TooMany(path, entries, MaxEntries)}
	}
	return nil
}

func oneOf(value string, path *field.Path, supported ...string) field.ErrorList {
	if slices.Contains(supported, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, supported)}
}

func invalid(value string, path *field.Path, problems []string) field.ErrorList {
	if len(problems) == 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value, strings.Join(problems, "; "))}
}
