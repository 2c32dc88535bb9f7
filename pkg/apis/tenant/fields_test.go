package tenant

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/randfill"
)

// A value that Rewrite misses would be matched as its template's text, and so switch a rule off.
func TestRewriteReachesEveryValue(t *testing.T) {
	var block Block
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(text *string, _ randfill.Continue) { *text = "template" },
		func(labels *map[string]string, _ randfill.Continue) { *labels = map[string]string{"key": "template"} },
		func(*Faults, randfill.Continue) {},
	).Fill(&block)
	block.Policy, block.NamespaceSelector, block.Path = "", nil, rulesPath

	rewritten, err := json.Marshal(block.Rewrite(func(Field) (string, error) { return "rendered", nil }))
	if text := string(rewritten); err != nil || strings.Contains(text, "template") || !strings.Contains(text, "rendered") {
		t.Errorf("%s, %v", text, err)
	}
}
