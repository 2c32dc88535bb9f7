// Package jsonpatch has what it takes to write a JSON patch.
package jsonpatch

import "github.com/go-json-experiment/json/jsontext"

// Operation is one step of a patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// Add also replaces a value that is there.
func Add(pointer string, value any) Operation { return Operation{"add", pointer, value} }

// Remove fails the patch if there is nothing to remove.
func Remove(pointer string) Operation { return Operation{Op: "remove", Path: pointer} }

// IfVersion has kube-apiserver refuse the patch with a conflict unless the object has that resource version.
func IfVersion(resourceVersion string) Operation {
	return Operation{"replace", "/metadata/resourceVersion", resourceVersion}
}

// Pointer is the JSON pointer to a path.
func Pointer(path ...string) string {
	var p jsontext.Pointer
	for _, step := range path {
		p = p.AppendToken(step)
	}
	return string(p)
}
