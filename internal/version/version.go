// Package version tells which release a binary is.
package version

import "runtime/debug"

// release is set by the linker in release builds.
var release string

// String returns the release, or else the module version that the Go toolchain recorded.
func String() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
}
