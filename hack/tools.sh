#!/usr/bin/env bash
# Puts the named programs in .tools/bin. Each comes from KUBEBUILDER_ASSETS if it is there, else
# from conda-forge if micromamba is installed, else from its own project's releases.
# With KUBERNETES set to another version, they go to .tools/VERSION/bin.
set -euo pipefail
cd "$(dirname "$0")/.."

kubernetes=${KUBERNETES:-1.34.3}
helm=4.2.0
golangci_lint=2.12.2
prometheus=3.5.0
setup_envtest=0.25.3
actionlint=1.7.12
cyclonedx_gomod=1.10.0

tools=$PWD/.tools${KUBERNETES:+/$KUBERNETES}
bin=$tools/bin
os=$(go env GOOS)
arch=$(go env GOARCH)
mkdir -p "$bin"

from_conda() {
  local package
  case $1 in
  etcd) package=etcd ;;
  kube-apiserver | kube-controller-manager | kube-scheduler | kubelet | kube-proxy | kubeadm) package=kubernetes-server=$kubernetes ;;
  kubectl) package=kubernetes-client=$kubernetes ;;
  helm) package=kubernetes-helm=$helm ;;
  golangci-lint) package=golangci-lint=$golangci_lint ;;
  actionlint) package=actionlint=$actionlint ;;
  *) return 1 ;;
  esac
  local prefix=$tools/conda/${package%%=*}
  command -v micromamba >/dev/null || return 1
  [[ -x $prefix/bin/$1 ]] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$package" >&2 || return 1
  ln -sf "$prefix/bin/$1" "$bin/$1"
}

# conda-forge's prometheus has no promtool. Debian's has, and unpacking a package needs no root.
from_debian() {
  local packages
  case $1 in
  promtool) packages=(prometheus) ;;
  containerd) packages=(containerd runc libseccomp2 containernetworking-plugins nftables libnftables1 libnftnl11 libmnl0 libjansson4 libxtables12 libedit2) ;;
  *) return 1 ;;
  esac
  command -v apt-get >/dev/null || return 1
  local folder=$tools/debian/$1
  mkdir -p "$folder"
  (cd "$folder" && apt-get download -qq "${packages[@]}" 2>/dev/null && for package in *.deb; do dpkg-deb --extract "$package" .; done) || return 1
  [[ -x $folder/usr/bin/$1 ]] && ln -sf "$folder/usr/bin/$1" "$bin/$1"
}

from_release() {
  case $1 in
  etcd | kube-apiserver | kubectl)
    local assets
    assets=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@v$setup_envtest" use "${kubernetes%.*}.x" --bin-dir "$tools/envtest" --print path)
    ln -sf "$assets/$1" "$bin/$1"
    ;;
  kube-controller-manager | kube-scheduler | kubelet | kube-proxy | kubeadm)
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
  actionlint) GOBIN=$bin go install "github.com/rhysd/actionlint/cmd/actionlint@v$actionlint" ;;
  cyclonedx-gomod) GOBIN=$bin go install "github.com/CycloneDX/cyclonedx-gomod/cmd/cyclonedx-gomod@v$cyclonedx_gomod" ;;
  containerd) echo "The contained node needs Debian's or Ubuntu's packages of containerd, runc, the CNI plugins and nftables." >&2 && exit 1 ;;
  promtool)
    local name=prometheus-$prometheus.$os-$arch
    curl --fail --silent --show-error --location "https://github.com/prometheus/prometheus/releases/download/v$prometheus/$name.tar.gz" |
      tar --extract --gzip --directory "$bin" --strip-components 1 "$name/promtool"
    ;;
  *) echo "tools.sh does not know $1" >&2 && exit 2 ;;
  esac
}

for program in "$@"; do
  if [[ -z ${KUBERNETES:-} && -n ${KUBEBUILDER_ASSETS:-} && -x $KUBEBUILDER_ASSETS/$program ]]; then
    [[ $KUBEBUILDER_ASSETS/$program -ef $bin/$program ]] || ln -sf "$(cd "$KUBEBUILDER_ASSETS" && pwd)/$program" "$bin/$program"
  elif [[ ! -x $bin/$program ]]; then
    echo "Fetching $program" >&2
    from_conda "$program" || from_debian "$program" || from_release "$program"
  fi
done
