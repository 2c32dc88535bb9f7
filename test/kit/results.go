package kit

import (
	"cmp"
	"encoding/json"
)

// Result is an entry of kubectl-claimcheck's JSON, as a script would read it.
type Result struct {
	Kind, Namespace, Name, Source, Owner, Method string
	Allowed                                      bool
	Outcome, Reason, Message, Fix                string
	Outlook                                      struct{ State, Reason, Message string }
	Replicas                                     int
	Changes, Notes                               []string
}

// Results runs `kubectl claimcheck` with -o json. It fails the test if the command could not tell.
func (s Shell) Results(args ...string) []Result {
	s.T.Helper()
	output, status := s.Try("kubectl", append(append([]string{"claimcheck"}, args...), "-o", "json")...)
	var report struct{ Results []Result }
	if err := json.Unmarshal([]byte(output), &report); err != nil || status > 1 {
		s.T.Fatalf("kubectl claimcheck %q ended with %d:\n%s", args, status, output)
	}
	return report.Results
}

// Reasons maps the name of each result to its reason, or to "allowed".
func Reasons(results []Result) map[string]string {
	reasons := map[string]string{}
	for _, result := range results {
		reasons[result.Name] = result.Reason
		if result.Allowed {
			reasons[result.Name] = "allowed"
		}
	}
	return reasons
}

// Fates maps the name of each result to its reason, or else to that of its outlook.
func Fates(results []Result) map[string]string {
	fates := map[string]string{}
	for _, result := range results {
		fates[result.Name] = cmp.Or(result.Reason, result.Outlook.Reason)
	}
	return fates
}
