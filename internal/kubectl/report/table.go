package report

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

const (
	indent = "    "
	// widestColumn keeps one long name from padding every row.
	widestColumn = 100
)

var colours = map[Outcome]string{Allowed: "32", Passed: "32", Denied: "31", Failed: "31", Fault: "31", stuck: "31", empty: "31", Missing: "31", Changed: "33", Widened: "33", Limited: "33", Planned: "33", Done: "32", Unknown: "33", waiting: "33"}

// Printable escapes what could move a terminal's cursor, or start a line of its own.
func Printable(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

func (r *Result) cells() []string {
	why := r.cause()
	if r.Before != nil {
		why = describe(r.Before) + " -> " + describe(&r.Decision)
	}
	if r.Rule != nil && r.shown() == r.Outcome {
		why = strings.TrimSpace(why + " by " + r.Rule.Describe())
	}
	cells := []string{strings.ToUpper(string(r.shown())), r.Kind, r.fullName(), r.Owner + r.Method + describeVolume(r.Volume), r.Source.String(), why}
	for i := range cells {
		cells[i] = Printable(cells[i])
	}
	return cells
}

func describeVolume(volume *reviewv1.VolumeOption) string {
	if volume == nil {
		return ""
	}
	parts := []string{volume.Capacity.String(), fmt.Sprintf("class %q", volume.StorageClassName)}
	for _, mode := range volume.AccessModes {
		parts = append(parts, string(mode))
	}
	if ptr.Deref(volume.VolumeMode, "") == corev1.PersistentVolumeBlock {
		parts = append(parts, string(corev1.PersistentVolumeBlock))
	}
	return strings.Join(parts, ", ")
}

func (r *Report) writeTable(out io.Writer, colour bool) error {
	w := bufio.NewWriter(out)
	rows, widths := make([][]string, len(r.Results)), map[int]int{}
	for i := range r.Results {
		rows[i] = r.Results[i].cells()
		for column, cell := range rows[i] {
			widths[column] = max(widths[column], min(utf8.RuneCountInString(cell), widestColumn))
		}
	}
	if len(r.Totals) > 0 {
		fmt.Fprintln(w, r.totalsLine())
	}
	// One cause, such as a missing permission, is told once and not for every claim.
	told, fixes := map[string]bool{}, map[string]bool{}
	for i, row := range rows {
		result := &r.Results[i]
		var line strings.Builder
		for column, cell := range row {
			if widths[column] == 0 {
				continue
			}
			cell = fmt.Sprintf("%-*s  ", widths[column], cell)
			if colour && column == 0 {
				cell = "\x1b[" + colours[result.shown()] + "m" + cell + "\x1b[0m"
			}
			line.WriteString(cell)
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
		if result.Outcome == Unknown && told[result.Message] {
			continue
		}
		told[result.Message] = true
		for _, text := range result.explanation(r.TellsEveryOutlook) {
			fmt.Fprintln(w, indent+Printable(text))
		}
		if !fixes[result.Fix] {
			writeFix(w, result.Fix)
		}
		fixes[result.Fix] = true
		writeTrace(w, result)
	}
	for _, line := range r.quotaLines() {
		fmt.Fprintln(w, Printable(line))
	}
	for _, problem := range r.NotChecked {
		fmt.Fprintln(w, "not checked:", Printable(problem.Error()))
	}
	for _, problem := range r.Errors {
		fmt.Fprintln(w, "error:", Printable(problem.Error()))
	}
	for _, note := range r.Notes {
		fmt.Fprintln(w, "note:", Printable(note))
	}
	fmt.Fprintln(w, Printable(r.summary()))
	return w.Flush()
}

func writeFix(w io.Writer, fix string) {
	prefix := "fix: "
	for line := range strings.Lines(fix) {
		fmt.Fprintln(w, indent+prefix+Printable(strings.TrimSuffix(line, "\n")))
		prefix = "     "
	}
}

func writeTrace(w io.Writer, result *Result) {
	if len(result.Trace) > 0 {
		fmt.Fprintln(w, indent+"Tenant", Printable(result.Tenant))
	}
	for i, entry := range result.Trace {
		branch, fate := "├─", "skipped at "+string(entry.Step)
		if i == len(result.Trace)-1 {
			branch = "└─"
		}
		if entry.Matched {
			fate = "matched"
		}
		if result.Rule != nil && result.Rule.Place() == entry.Place() && entry.Matched && result.Rule.Action == entry.Action {
			fate = "matched, and decides"
		}
		fmt.Fprintln(w, indent+branch, Printable(fmt.Sprintf("%s: %s: %s", strings.TrimSpace(entry.Describe()+" "+entry.Action), fate, entry.Message)))
	}
}
