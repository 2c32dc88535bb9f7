#!/usr/bin/env bash
# Builds a release. Usage: release.sh VERSION DIR [OS/ARCH...]
set -euo pipefail
if [[ ! ${1:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  echo "Name the version: make release VERSION=v0.1.0" >&2
  exit 2
fi
version=$1
mkdir -p "$2"
dist=$(cd "$2" && pwd)
platforms=("${@:3}")
[[ $# -gt 2 ]] || platforms=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# describe PROGRAM NAME writes the bill of materials of a program: the Go modules that it was built from.
describe() { cyclonedx-gomod bin -json -noserial -notimestamp -version "$version" -output "$dist/$2.cdx.json" "$1"; }

sed -e '/^#/d' -e "s/VERSION/$version/" artifacts/krew.yaml >"$dist/krew.yaml"
for platform in "${platforms[@]}"; do
  os=${platform%/*} arch=${platform#*/} program=kubectl-claimcheck format=tar.gz
  if [[ $os == windows ]]; then program+=.exe format=zip; fi
  archive=kubectl-claimcheck_${version}_${os}_$arch.$format
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -o "$stage/$program" \
    -ldflags "-s -w -X github.com/claimcheck/claimcheck/internal/version.release=$version" ./cmd/kubectl-claimcheck
  # git writes both formats, so no zip is needed.
  git archive --output "$dist/$archive" --add-file "$stage/$program" HEAD LICENSE
  describe "$stage/$program" "kubectl-claimcheck_${version}_${os}_$arch"
  cat >>"$dist/krew.yaml" <<END
    - selector: {matchLabels: {os: $os, arch: $arch}}
      uri: https://github.com/claimcheck/claimcheck/releases/download/$version/$archive
      sha256: $(shasum -a 256 "$dist/$archive" | cut -d ' ' -f 1)
      bin: $program
END
done

for image in server velero-plugin; do
  VERSION=$version PROGRAM_COPY=$stage/$image hack/image.sh "$image" "$dist" >>"$stage/images.txt"
  describe "$stage/$image" "claimcheck-${image}_$version"
done
mv "$stage/images.txt" "$dist/images_$version.txt"

helm package artifacts/chart --version "${version#v}" --app-version "$version" --destination "$dist" >/dev/null
hack/update-manifests.sh "$dist/claimcheck-${version#v}.tgz" "$dist/claimcheck.yaml"
cp artifacts/tenant-crd.yaml artifacts/chart/files/claimpolicy-crd.yaml "$dist"
(cd "$dist" && shasum -a 256 -- *"${version#v}"* ./*.yaml >SHA256SUMS)
