package limit

import "k8s.io/apimachinery/pkg/util/validation/field"

const maxErrors = 500

// Errors cuts a list short: apimachinery takes quadratic time to make one message of it.
func Errors(errs field.ErrorList) field.ErrorList { return errs[:min(len(errs), maxErrors)] }
