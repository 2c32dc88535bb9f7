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

var (
	env     = &testenv.Environment{ControllerManager: true}
	cluster = kit.Path("artifacts/examples/cluster.yaml")
)

func TestMain(m *testing.M) { kit.Main(m, env) }

// find calls do with the groups of each match in each page.
func find(t *testing.T, pattern string, do func(page string, groups []string)) {
	pages, err := filepath.Glob(kit.Path("docs/*.md"))
	kit.Must(t, err)
	found := false
	for _, page := range append([]string{kit.Path("README.md"), kit.Path("CONTRIBUTING.md")}, pages...) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(kit.Read(t, page), -1) {
			found = true
			do(page, match[1:])
		}
	}
	if !found {
		t.Fatalf("no page has %s", pattern)
	}
}

// Each line that starts with "$ " is run on the example cluster, and must print the other lines.
func TestConsoleBlocks(t *testing.T) {
	shell := kit.Shell{T: t, Kubeconfig: env.Kubeconfig, Dir: kit.Path("."), Env: []string{"TMPDIR=" + t.TempDir()}}
	shell.Run("kubectl", "apply", "-f", cluster)
	kit.Eventually(t, func() error {
		output, _ := shell.Try("kubectl", "auth", "can-i", "--as", "alice", "-n", "warehouse", "create", "storageaccessreviews")
		return kit.Find(output, "yes")
	})
	find(t, "(?s)```console\n(.*?)```", func(page string, groups []string) {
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
	find(t, "```yaml\n([^`]*kind: PolicyTest[^`]*)```", func(_ string, groups []string) {
		kit.Lacks(t, kit.Shell{T: t}.With(groups[0]).Run("kubectl", "claimcheck", "test", "-", "--state", cluster), "no case reached")
	})
}

func TestLinks(t *testing.T) {
	find(t, `\]\(([^):#]*)#?([^):]*)\)`, func(page string, groups []string) {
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
