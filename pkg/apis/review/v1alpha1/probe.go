package v1alpha1

// ProbeAnnotation on the object of a dry run has each webhook that is called say so, in a warning.
const ProbeAnnotation = "claimcheck.dev/probe"

// ProbeAnswer is that warning. The stage is mutate, validate, observe or warn.
func ProbeAnswer(stage string) string { return "claimcheck has answered at the stage " + stage }
