package sandbox

import (
	"reflect"
	"strings"
	"testing"
)

func data() map[string]any {
	return map[string]any{"name": "solar", "null": nil, "labels": map[string]any{"b": "2", "a": "1", "c": "3"}}
}

func TestRender(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .name | upper | trunc 3 }}-gpu`:                  "SOL-gpu",
		`{{ keys .labels | join "" }}{{ values .labels }}`:   "abc[1 2 3]",
		`{{ regexReplaceAll "^[a-z]{1,3}" .name "x" }}`:      "xar",
		`{{ (semver "v1.2").Minor }} {{ semver "v1.2" }}`:    "2 1.2.0",
		`{{ semverCompare ">1.9" "1.10" }}`:                  "true",
		`{{ index .labels "z" | default "none" | toUpper }}`: "NONE",
		`{{ index .labels "a" }}`:                            "1",
		`{{ dig "labels" "z" "none" . }}`:                    "none",
		`{{ $_ := set .labels "a" "9" }}{{ .labels.a }}`:     "9",
	} {
		shared := data()
		if got, err := Render(text, shared); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
		if shared["labels"].(map[string]any)["a"] != "1" {
			t.Errorf("%s changed the data", text)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .absent }}`:                     "no entry for key",
		`{{ index .labels "z" }}`:           "missing",
		`{{ .null }}`:                       "missing",
		`{{ range 100000000000 }}{{ end }}`: "steps",
		`{{ define "f" }}{{ template "f" }}{{ template "f" }}{{ end }}{{ template "f" }}`: "steps",
		`{{ repeat 1000000000 "x" }}`:                                                           "1 MiB",
		`{{ $p := repeat 300 "[a-z]{1000}" }}{{ regexMatch $p "" }}`:                            "1 MiB",
		`{{ $s := repeat 400000 "x" }}{{ range 900 }}{{ $_ := sha1sum $s }}{{ end }}`:           "1 MiB",
		`{{ until 1000000000 }}`:                                                                "1 MiB",
		`{{ until 30000 | uniq | len }}`:                                                        "1 MiB",
		`{{ $l := until 20000 }}{{ range 9000 }}{{ $_ := has -1 $l }}{{ end }}`:                 "1 MiB",
		`{{ $d := dict "a" (until 5000) }}{{ range 9000 }}{{ $_ := deepEqual $d $d }}{{ end }}`: "1 MiB",
		`{{ seq 1 1 1000000000 }}`:                                                              "1 MiB",
		`{{ indent 1000000000 "x" }}`:                                                           "1 MiB",
		`{{ printf "%999999d" 1 }}`:                                                             "widths",
		`{{ repeat 20000 "x" }}`:                                                                "16 KiB",
		`{{ $s := "x" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}`:                          "1 MiB",
		`{{ $l := list }}{{ range 64 }}{{ $l = list $l $l }}{{ end }}`:                          "1 MiB",
		`{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ toJson $d }}`:                           "1 MiB",
	} {
		if got, err := Render(text, data()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %.50q, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestNothingReadsTheWorld(t *testing.T) {
	for _, function := range strings.Fields("env expandenv getHostByName now date ago uuidv4 randAlpha randBytes randInt shuffle genCA bcrypt") {
		if err := Check("{{ " + function + " }}"); err == nil {
			t.Errorf("%s is defined", function)
		}
	}
}

func TestReadsOnly(t *testing.T) {
	for text, want := range map[string]bool{
		`^{{ .name }}-.*`:                         true,
		`{{ trunc 3 (upper .name) | quote }}`:     true,
		`{{ .labels.a }}`:                         false,
		`{{ print .name (print .labels) }}`:       false,
		`{{ dig "labels" "a" "none" . }}`:         false,
		`{{ $.labels }}`:                          false,
		`{{ (.).labels }}`:                        false,
		`{{ if .name }}{{ .labels }}{{ end }}`:    false,
		`{{ block "b" . }}{{ .labels }}{{ end }}`: false,
		`{{ .name`: false,
	} {
		if got := ReadsOnly(text, "name"); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

// Renderings share their data, so a function that Sprig adds must not write into it unnoticed.
func TestNoFunctionChangesTheData(t *testing.T) {
	for function := range library() {
		for _, arguments := range []string{`.labels`, `.labels "a"`, `.labels "a" "9"`, `.labels (dict "a" "9" "z" "9")`, `.list`, `.list "z"`} {
			shared, before := data(), data()
			shared["list"], before["list"] = []any{"b", "a"}, []any{"b", "a"}
			_, _ = Render("{{ "+function+" "+arguments+" }}", shared) // Most calls have the wrong types.
			if !reflect.DeepEqual(shared, before) {
				t.Errorf("%s %s changed the data to %v", function, arguments, shared)
			}
		}
	}
}
