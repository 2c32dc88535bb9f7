#!/usr/bin/env bash
# Puts the named programs in .tools/bin. Each comes from KUBEBUILDER_ASSETS if it is there, else
# from conda-forge if micromamba is installed, else from its own project's releases.
set -euo pipefail
cd "$(dirname "$0")/.."

kubernetes=1.34.3
helm=4.2.0
golangci_lint=2.12.2
prometheus=3.5.0
setup_envtest=0.25.3

tools=$PWD/.tools
bin=$tools/bin
os=$(go env GOOS)
arch=$(go env GOARCH)
mkdir -p "$bin"

from_conda() {
  local package
  case $1 in
  etcd) package=etcd ;;
  kube-apiserver | kube-controller-manager | kube-scheduler) package=kubernetes-server=$kubernetes ;;
  kubectl) package=kubernetes-client=$kubernetes ;;
  helm) package=kubernetes-helm=$helm ;;
  golangci-lint) package=golangci-lint=$golangci_lint ;;
  *) return 1 ;;
  esac
  local prefix=$tools/conda/${package%%=*}
  command -v micromamba >/dev/null || return 1
  [[ -x $prefix/bin/$1 ]] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$package" >&2 || return 1
  ln -sf "$prefix/bin/$1" "$bin/$1"
}

# conda-forge's prometheus has no promtool. Debian's has, and unpacking it needs no root.
from_debian() {
  [[ $1 == promtool ]] && command -v apt-get >/dev/null || return 1
  mkdir -p "$tools/debian"
  (cd "$tools/debian" && apt-get download -qq prometheus 2>/dev/null && dpkg-deb --extract prometheus_*.deb .) || return 1
  [[ -x $tools/debian/usr/bin/promtool ]] && ln -sf "$tools/debian/usr/bin/promtool" "$bin/promtool"
}

from_release() {
  case $1 in
  etcd | kube-apiserver | kubectl)
    local assets
    assets=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@v$setup_envtest" use "${kubernetes%.*}.x" --bin-dir "$tools/envtest" --print path)
    ln -sf "$assets/$1" "$bin/$1"
    ;;
  kube-controller-manager | kube-scheduler)
    if [[ $os != linux ]]; then
      echo "Kubernetes releases $1 for Linux only. Install micromamba, or put one in KUBEBUILDER_ASSETS." >&2
      exit 1
    fi
    local url=https://dl.k8s.io/release/v$kubernetes/bin/$os/$arch/$1 sum
    curl --fail --silent --show-error --location --output "$tools/$1" "$url"
    sum=$(curl --fail --silent --show-error --location "$url.sha256")
    echo "$sum  $tools/$1" | sha256sum --check --quiet
    install "$tools/$1" "$bin/$1"
    ;;
  helm) GOBIN=$bin go install "helm.sh/helm/v4/cmd/helm@v$helm" ;;
  golangci-lint) GOBIN=$bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint" ;;
  promtool)
    local name=prometheus-$prometheus.$os-$arch
    curl --fail --silent --show-error --location "https://github.com/prometheus/prometheus/releases/download/v$prometheus/$name.tar.gz" |
      tar --extract --gzip --directory "$bin" --strip-components 1 "$name/promtool"
    ;;
  *) echo "tools.sh does not know $1" >&2 && exit 2 ;;
  esac
}

for program in "$@"; do
  if [[ -n ${KUBEBUILDER_ASSETS:-} && -x $KUBEBUILDER_ASSETS/$program ]]; then
    [[ $KUBEBUILDER_ASSETS/$program -ef $bin/$program ]] || ln -sf "$(cd "$KUBEBUILDER_ASSETS" && pwd)/$program" "$bin/$program"
  elif [[ ! -x $bin/$program ]]; then
    echo "Fetching $program" >&2
    from_conda "$program" || from_debian "$program" || from_release "$program"
  fi
done
