#!/usr/bin/env bash
# Builds one image, and prints its name with its digest. Usage: image.sh server|velero-plugin DIR
#
# The archive goes into DIR. With IMAGE set to a repository, the server's image is pushed there, and
# the plugin's to IMAGE-velero-plugin. VERSION is the tag, and ARCHITECTURES lists the platforms.
# PROGRAM_COPY names a file that gets a copy of the program, for its bill of materials.
set -euo pipefail
mkdir -p "$2"
dist=$(cd "$2" && pwd)
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --always --dirty)}
repository=${IMAGE:-ghcr.io/claimcheck/claimcheck}
case $1 in
server) module=. package=./cmd/apiserver program=claimcheck entrypoint=/claimcheck ;;
velero-plugin)
  module=plugins/velero package=. program=velero-plugin-claimcheck repository+=-velero-plugin
  entrypoint="/$program install /target"
  ;;
*) echo "usage: image.sh server|velero-plugin DIR" >&2 && exit 2 ;;
esac

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
folders=()
for arch in ${ARCHITECTURES:-amd64 arm64}; do
  CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -C "$module" -buildvcs=false -o "$stage/$arch/$program" \
    -ldflags "-s -w -X github.com/claimcheck/claimcheck/internal/version.release=$version" "$package"
  folders+=("$arch=$stage/$arch")
done
[[ -z ${PROGRAM_COPY:-} ]] || cp "$stage/$arch/$program" "$PROGRAM_COPY"

digest=$(go run ./hack/image -name "$repository:$version" -entrypoint "$entrypoint" \
  -archive "$dist/${program}_${version}_image.tar" ${IMAGE:+-push} "${folders[@]}")
echo "$repository:$version@$digest"
