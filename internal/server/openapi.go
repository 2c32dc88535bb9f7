package server

import (
	"strings"

	"k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/spec3"

	"github.com/claimcheck/claimcheck/internal/version"
	generated "github.com/claimcheck/claimcheck/pkg/generated/openapi"
)

func openAPIConfigs() (*common.Config, *common.OpenAPIV3Config) {
	namer := openapi.NewDefinitionNamer(scheme)
	v2 := genericapiserver.DefaultOpenAPIConfig(definitions, namer)
	v3 := genericapiserver.DefaultOpenAPIV3Config(definitions, namer)
	v2.Info.Title, v2.Info.Version = name, version.String()
	v3.Info.Title, v3.Info.Version = name, version.String()
	v3.PostProcessSpec = advertiseFieldValidation
	return v2, v3
}

// definitions leaves out the hundreds of Kubernetes' types that no review embeds.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	all, kept := generated.GetOpenAPIDefinitions(ref), map[string]common.OpenAPIDefinition{}
	var keep func(name string)
	keep = func(name string) {
		if _, done := kept[name]; !done {
			kept[name] = all[name]
			for _, dependency := range all[name].Dependencies {
				keep(dependency)
			}
		}
	}
	for name := range all {
		if !strings.HasPrefix(name, "io.k8s.api.") {
			keep(name)
		}
	}
	return kept
}

// advertiseFieldValidation describes a PATCH beside each POST. kubectl looks only there to learn
// that the server validates fields. Otherwise it lists CRDs, which most users may not.
func advertiseFieldValidation(document *spec3.OpenAPI) (*spec3.OpenAPI, error) {
	if document.Paths == nil {
		return document, nil
	}
	for _, path := range document.Paths.Paths {
		if path.Post == nil {
			continue
		}
		patch := *path.Post
		patch.OperationId += "Patch"
		patch.Description = "Not served. Listed so that kubectl leaves the validation of fields to the server."
		patch.Deprecated, patch.Parameters = true, path.Parameters
		path.Patch = &patch
	}
	return document, nil
}
