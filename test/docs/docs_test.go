// Package docs runs the examples of the manual.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

var cluster = kit.Path("artifacts/examples/cluster.yaml")

func glob(t *testing.T, patterns ...string) (pages []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(kit.Path(pattern))
		if len(found) == 0 {
			t.Fatalf("no page is %s: %v", pattern, err)
		}
		pages = append(pages, found...)
	}
	return pages
}

func guides(t *testing.T) []string    { return glob(t, "docs/guides/*.md") }
func reference(t *testing.T) []string { return glob(t, "README.md", "CONTRIBUTING.md", "docs/*.md") }
func allPages(t *testing.T) []string  { return append(guides(t), reference(t)...) }

// find calls do with the groups of each match in each page.
func find(t *testing.T, pages []string, pattern string, do func(page string, groups []string)) {
	found := false
	for _, page := range pages {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(kit.Read(t, page), -1) {
			found = true
			do(page, match[1:])
		}
	}
	if !found {
		t.Fatalf("no page has %s", pattern)
	}
}

func TestTheGuides(t *testing.T) {
	for _, guide := range guides(t) {
		t.Run(filepath.Base(guide), func(t *testing.T) { runConsoleBlocks(t, guide) })
	}
}

func TestTheReference(t *testing.T) { runConsoleBlocks(t, reference(t)...) }

// runConsoleBlocks runs each line that starts with "$ " on a fresh example cluster. It must print the other lines.
func runConsoleBlocks(t *testing.T, pages ...string) {
	env := &testenv.Environment{ControllerManager: true}
	t.Cleanup(func() { kit.Must(t, env.Stop()) })
	kit.Must(t, env.Start(t.Context()))
	shell := kit.Shell{T: t, Kubeconfig: env.Kubeconfig, Dir: kit.Path("."), Env: []string{"TMPDIR=" + t.TempDir()}}
	shell.Run("kubectl", "apply", "-f", cluster)
	for _, resource := range []string{"storageaccessreviews", "persistentvolumeclaims", "resourceclaimtemplates"} {
		kit.Eventually(t, func() error {
			output, _ := shell.Try("kubectl", "auth", "can-i", "--as", "alice", "-n", "warehouse", "create", resource)
			return kit.Find(output, "yes")
		})
	}
	shell.Run("kubectl", "wait", "-n", "warehouse", "quota/storage", "--for=jsonpath={.status.used}", "--timeout=90s")
	shell.Run("kubectl", "wait", "pv", "--all", "--for=jsonpath={.status.phase}=Available", "--timeout=90s")

	find(t, pages, "(?s)```console\n(.*?)```", func(page string, groups []string) {
		var got string
		for line := range strings.Lines(groups[0]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				output, _ := shell.Try("sh", "-c", command)
				got += line + output
			}
		}
		if got != groups[0] {
			t.Errorf("%s shows:\n%s\nbut it prints:\n%s", page, groups[0], got)
		}
	})
}

func TestPolicyExamples(t *testing.T) {
	find(t, allPages(t), "```yaml\n([^`]*kind: PolicyTest[^`]*)```", func(_ string, groups []string) {
		kit.Lacks(t, kit.Shell{T: t}.With(groups[0]).Run("kubectl", "claimcheck", "test", "-", "--state", cluster), "no case reached")
	})
}

func TestLinks(t *testing.T) {
	find(t, allPages(t), `\]\(([^):#]*)#?([^):]*)\)`, func(page string, groups []string) {
		target := page
		if groups[0] != "" {
			target = filepath.Join(filepath.Dir(page), groups[0])
		}
		if _, err := os.Stat(target); err != nil {
			t.Errorf("%s: %v", page, err)
		} else if heading := `(?im)^#+ ` + strings.ReplaceAll(groups[1], "-", "'?[- ]") + "$"; groups[1] != "" && !regexp.MustCompile(heading).MatchString(kit.Read(t, target)) {
			t.Errorf("%s: %s has no heading %s", page, target, groups[1])
		}
	})
}

func TestEveryReasonAndMetricIsExplained(t *testing.T) {
	for source, test := range map[string]struct{ pattern, page string }{
		"pkg/apis/review/v1alpha1/verdict.go": {`Reason = "(\w+)"`, "docs/reasons.md"},
		"pkg/apis/review/v1alpha1/outlook.go": {`OutlookReason = "(\w+)"`, "docs/reasons.md"},
		"internal/server/metrics/metrics.go":  {`"claimcheck_(\w+)"`, "docs/operations.md"},
	} {
		for _, match := range regexp.MustCompile(test.pattern).FindAllStringSubmatch(kit.Read(t, kit.Path(source)), -1) {
			kit.Contains(t, kit.Read(t, kit.Path(test.page)), "| `"+match[1]+"`")
		}
	}
}
