package report

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
)

// Formats are the values of -o.
var Formats = []string{"table", "json", "yaml", "junit", "github"}

// Write takes one of Formats. Only a table has colour.
func (r *Report) Write(out io.Writer, format string, colour bool) error {
	if r.Results == nil {
		r.Results = []Result{}
	}
	switch format {
	case "json":
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	case "yaml":
		text, err := yaml.Marshal(r)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	case "junit":
		return r.writeJUnit(out)
	case "github":
		return r.writeGitHub(out)
	default:
		return r.writeTable(out, colour)
	}
}

func (r *Result) fullText() string {
	return strings.TrimSpace(strings.Join(append(r.explanation(false), r.Fix), "\n"))
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type junitCase struct {
	Class   string       `xml:"classname,attr"`
	Name    string       `xml:"name,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Line    int          `xml:"line,attr,omitempty"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
	Notes    string      `xml:"system-out,omitempty"`
}

func (r *Report) writeJUnit(out io.Writer) error {
	suite := junitSuite{Name: "claimcheck", Errors: len(r.Errors), Skipped: len(r.NotChecked), Notes: strings.Join(append(r.quotaLines(), r.Notes...), "\n")}
	add := func(class, name string, source manifest.Source) *junitCase {
		suite.Tests++
		suite.Cases = append(suite.Cases, junitCase{Class: class, Name: name, File: source.File, Line: source.Line})
		return &suite.Cases[len(suite.Cases)-1]
	}
	for i := range r.Results {
		result := &r.Results[i]
		switch added := add(result.Kind, result.fullName(), result.Source); {
		case result.Outcome == Unknown:
			suite.Errors++
			added.Error = &junitDetail{Message: result.Message}
		case r.fails(result):
			suite.Failures++
			added.Failure = &junitDetail{cmp.Or(result.cause(), describe(&result.Decision)), result.fullText()}
		}
	}
	for _, problem := range r.Errors {
		add("input", problem.Source.String(), problem.Source).Error = &junitDetail{Message: problem.Message}
	}
	for _, problem := range r.NotChecked {
		add("input", problem.Source.String(), problem.Source).Skipped = &junitDetail{Message: problem.Message}
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, text)
	}
	return err
}

// Unescaped, a name could end the workflow command and start one of its own.
var (
	githubData     = strings.NewReplacer("%", "%25")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

func (r *Report) writeGitHub(out io.Writer) error {
	var text strings.Builder
	annotate := func(level string, source manifest.Source, title, message string) {
		var properties string
		if source.File != "" {
			properties = fmt.Sprintf("file=%s,line=%d,", githubProperty.Replace(Printable(source.File)), max(1, source.Line))
		}
		lines := strings.Split(message, "\n")
		for i := range lines {
			lines[i] = githubData.Replace(Printable(lines[i]))
		}
		fmt.Fprintf(&text, "::%s %stitle=%s::%s\n", level, properties, githubProperty.Replace(Printable(title)), strings.Join(lines, "%0A"))
	}
	for i := range r.Results {
		result := &r.Results[i]
		title := strings.TrimSpace(fmt.Sprintf("%s %s %s %s", result.Kind, result.fullName(), result.shown(), result.cause()))
		switch {
		case r.fails(result) || result.Outcome == Unknown:
			annotate("error", result.Source, title, result.fullText())
		case result.shown() != result.Outcome || result.Outcome == Widened:
			annotate("warning", result.Source, title, result.fullText())
		case len(result.Notes) > 0:
			annotate("notice", result.Source, title, result.fullText())
		}
	}
	for _, problem := range r.Errors {
		annotate("error", problem.Source, "claimcheck", problem.Message)
	}
	for _, problem := range r.NotChecked {
		annotate("warning", problem.Source, "not checked", problem.Message)
	}
	for _, note := range append(r.quotaLines(), r.Notes...) {
		annotate("notice", manifest.Source{}, "claimcheck", note)
	}
	_, err := fmt.Fprintln(out, text.String()+Printable(r.summary()))
	return err
}
