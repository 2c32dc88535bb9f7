package manifest

import (
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Kustomize builds the folder's Kustomization as kubectl does. Its objects have no lines, only the folder.
func Kustomize(folder string) ([]*Document, Problems) {
	fail := func(message string) ([]*Document, Problems) { return nil, Problems{{Source{File: folder}, message}} }
	options := krusty.MakeDefaultOptions()
	// kubectl sorts by kind and name, and the order decides which claim a quota refuses.
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), folder)
	if err != nil {
		return fail(err.Error())
	}
	if built.Size() == 0 {
		return fail("the Kustomization builds no object")
	}
	var documents []*Document
	for _, object := range built.Resources() {
		encoded, err := object.MarshalJSON()
		if err != nil {
			return fail(err.Error())
		}
		d := &Document{File: folder, JSON: encoded, Name: object.GetName(), tree: noTree}
		d.APIVersion, d.Kind = object.GetApiVersion(), object.GetKind()
		documents = append(documents, d)
	}
	return documents, nil
}
