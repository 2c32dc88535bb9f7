package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// withheld are the functions that Sprig calls hermetic, but that read the clock, the time zone or
// randomness, or cost as much as a password hash.
var withheld = []string{
	"ago", "durationRound", "toDate", "mustToDate", "mustDateModify", "must_date_modify",
	"randInt", "shuffle", "bcrypt", "htpasswd", "derivePassword", "encryptAES", "genPrivateKey", "buildCustomCert",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// sproutNames are what Sprout, which Capsule's templates use, also calls some of Sprig's functions.
var sproutNames = map[string]string{"toUpper": "upper", "toLower": "lower", "base64Encode": "b64enc", "sha1Sum": "sha1sum", "sha256Sum": "sha256sum"}

// multipliers can return, or take the time for, the product of their arguments' sizes. So they
// are stopped before the call; any other function is charged after it.
var multipliers = regexp.MustCompile(`^(repeat|until|untilStep|seq|n?indent|replace|join|wrapWith|(must)?([rR]egex|[wW]ithout).*)$`)

// comparers look at all of a map, where other functions only look a key up.
var comparers = regexp.MustCompile(`^(deepEqual|has|mustHas|without|mustWithout)$`)

var patternTakers = regexp.MustCompile(`^(regex|mustRegex)(Match|Find|Replace|Split)`)

// wideVerb finds a printf width or precision that is large, or comes from an argument.
var wideVerb = regexp.MustCompile(`%[^a-zA-Z%]*(\*|\d{4})`)

var library = sync.OnceValue(func() template.FuncMap {
	functions := sprig.HermeticTxtFuncMap()
	for _, name := range withheld {
		delete(functions, name)
	}
	for sprouts, sprigs := range sproutNames {
		functions[sprouts] = functions[sprigs]
	}
	// Sprig lists a map in random order.
	keys := functions["keys"].(func(...map[string]any) []string)
	functions["keys"] = func(dicts ...map[string]any) []string { return slices.Sorted(slices.Values(keys(dicts...))) }
	functions["values"] = func(dict map[string]any) []any {
		values := make([]any, 0, len(dict))
		for _, key := range slices.Sorted(maps.Keys(dict)) {
			values = append(values, dict[key])
		}
		return values
	}
	// The built-ins that build values are listed so that they are charged too.
	maps.Copy(functions, template.FuncMap{
		"printf": printf, "print": fmt.Sprint, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	return functions
})

// functions returns those that the text may call, each charged to the run.
func (r *run) functions(text string) template.FuncMap {
	used := template.FuncMap{}
	for name, function := range library() {
		if strings.Contains(text, name) {
			used[name] = r.metered(name, reflect.ValueOf(function))
		}
	}
	return used
}

// metered stops a function by panicking, which text/template turns into the rendering's error.
func (r *run) metered(name string, function reflect.Value) any {
	multiplies, compares, takesPattern := multipliers.MatchString(name), comparers.MatchString(name), patternTakers.MatchString(name)
	comparesPairs := name == "uniq" || name == "mustUniq"
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		if multiplies && product(args) > maxVolume {
			panic(errVolume)
		}
		if takesPattern {
			r.chargePattern(args[0].String(), args[1].Len())
		}
		// One large value can be passed many times, so arguments count as well as results.
		for _, arg := range args {
			arg = unboxed(arg)
			if compares || arg.Kind() == reflect.Slice || arg.Kind() == reflect.String {
				r.charge(arg)
			}
			if comparesPairs && arg.Kind() == reflect.Slice {
				r.spend(arg.Len() * arg.Len() / 2)
			}
		}
		results := call(args)
		r.charge(results[0])
		return results
	}).Interface()
}

// unboxed returns the value behind a parameter of type any.
func unboxed(arg reflect.Value) reflect.Value {
	if arg.Kind() == reflect.Interface {
		return arg.Elem()
	}
	return arg
}

// charge walks the whole value, which also ends at a cycle or at a list doubled again and again.
func (r *run) charge(value reflect.Value) {
	const overhead = 16
	r.spend(overhead)
	switch value.Kind() {
	case reflect.Interface:
		r.charge(value.Elem())
	case reflect.String:
		r.volume += value.Len()
	case reflect.Slice:
		for _, element := range value.Seq2() {
			r.charge(element)
		}
	case reflect.Map:
		for key, element := range value.Seq2() {
			r.charge(key)
			r.charge(element)
		}
	default:
	}
}

// chargePattern charges for compiling a regular expression, which unrolls its repeats, and for matching.
func (r *run) chargePattern(pattern string, textLength int) {
	// Each instruction of the program takes some steps to compile, and one for each byte of the text.
	const bytesPerInstruction, compileSteps = 64, 16
	size, err := tenant.PatternSize(pattern)
	if errors.Is(err, tenant.ErrPatternSize) {
		panic(errVolume)
	}
	r.spend(size / bytesPerInstruction * (compileSteps + textLength))
}

func (r *run) spend(volume int) {
	r.volume += volume
	if r.volume > maxVolume {
		panic(errVolume)
	}
}

// product multiplies the sizes of the arguments: the length of a text or list, the magnitude of a
// number, and the largest of a list of numbers.
func product(args []reflect.Value) float64 {
	total := 1.0
	for _, arg := range args {
		switch arg = unboxed(arg); {
		case arg.Kind() == reflect.Int:
			total *= max(1, float64(arg.Int()), -float64(arg.Int()))
		case arg.Kind() == reflect.Slice && arg.Type().Elem().Kind() == reflect.Int:
			largest := 1.0
			for _, number := range arg.Seq2() {
				largest = max(largest, product([]reflect.Value{number}))
			}
			total *= largest
		case arg.Kind() == reflect.String, arg.Kind() == reflect.Slice:
			total *= float64(max(1, arg.Len()))
		}
	}
	return total
}

func printf(format string, args ...any) (string, error) {
	if wideVerb.MatchString(format) || strings.Count(format, "%") > 64 {
		return "", errors.New("a format may have 64 verbs, with widths below 1000")
	}
	return fmt.Sprintf(format, args...), nil
}
