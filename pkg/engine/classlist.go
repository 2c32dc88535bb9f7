package engine

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// classList is a validated Tenant-wide list.
type classList struct {
	*tenant.ClassList
	// selector is nil if the list states no label criterion.
	selector labels.Selector
}

func compileClassList(source *tenant.ClassList) *classList {
	if source == nil {
		return nil
	}
	list := &classList{ClassList: source}
	if len(source.MatchLabels)+len(source.MatchExpressions) > 0 {
		list.selector = compileSelector(&source.LabelSelector)
	}
	return list
}

func (l *classList) hasCriteria() bool {
	return len(l.Allowed) > 0 || l.AllowedRegex != "" || l.selector != nil
}

func (l *classList) allowsName(name string, compiled *caches) bool {
	return name == l.Default || slices.Contains(l.Allowed, name) ||
		l.AllowedRegex != "" && compiled.matches(l.AllowedRegex, name)
}

func (l *classList) allowsLabels(classLabels map[string]string) bool {
	return l.selector != nil && l.selector.Matches(labels.Set(classLabels))
}

// advice names the classes that would pass.
func (l *classList) advice() string {
	const mostNames = 10
	var choices []string
	names := l.Allowed
	if l.Default != "" && !slices.Contains(names, l.Default) {
		names = append([]string{l.Default}, names...)
	}
	for _, name := range names[:min(len(names), mostNames)] {
		choices = append(choices, fmt.Sprintf("%q", name))
	}
	if len(names) > mostNames {
		choices = append(choices, fmt.Sprintf("one of %d more", len(names)-mostNames))
	}
	if l.AllowedRegex != "" {
		choices = append(choices, fmt.Sprintf("a class whose name matches %q", l.AllowedRegex))
	}
	if l.selector != nil {
		choices = append(choices, fmt.Sprintf("a class labelled %q", l.selector))
	}
	if len(choices) == 0 {
		return "ask an administrator to allow a class"
	}
	return "use " + strings.Join(choices, " or ")
}
