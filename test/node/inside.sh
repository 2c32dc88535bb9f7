#!/usr/bin/env bash
# The first process of the contained node. It runs in the work folder, and the node ends with it.
set -euo pipefail
if [[ $$ != 1 ]]; then
  echo "This may run only in the namespaces that package node makes." >&2
  exit 1
fi
work=$PWD address=$NODE_ADDRESS
export PATH=$work/bin:$work/debian/usr/bin:$work/debian/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin HOME=$work
libraries=("$work"/debian/{,usr/}lib/*-linux-gnu)
LD_LIBRARY_PATH=$(IFS=: && echo "${libraries[*]}")
export LD_LIBRARY_PATH

start() { "$@" >"$work/logs/$1.log" 2>&1 & }

mount -t proc proc /proc
for folder in /run /var/lib /var/log /opt; do mount -t tmpfs tmpfs "$folder"; done
mount --make-rshared /
mkdir -p logs cni /var/lib/kubelet /var/log/pods
hostname node

# No link leads out.
ip link set lo up
ip link add cni0 type bridge
ip address add "$address/24" dev cni0
ip link set cni0 up
ip route add 10.96.0.0/16 dev cni0
echo 1 >/proc/sys/net/ipv4/ip_forward

cat >cni/bridge.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "hairpinMode": true, "ipam": {"type": "host-local",
  "subnet": "${address%.*}.0/24", "gateway": "$address", "routes": [{"dst": "0.0.0.0/0", "gw": "$address"}]}}]}
END
cat >containerd.toml <<END
version = 2
root = "/var/lib/containerd"
grpc.address = "$work/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  sandbox_image = "$NODE_REGISTRY/pause:1"
  containerd.snapshotter = "native"
  cni = {bin_dir = "$work/debian/usr/lib/cni", conf_dir = "$work/cni"}
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
containerRuntimeEndpoint: unix://$work/containerd.sock
authentication: {x509: {clientCAFile: $work/pki/ca.crt}}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
resolvConf: ""
volumePluginDir: /run/volume-plugins
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
END

phase=(--cert-dir "$work/pki" --kubernetes-version "$(kubeadm version --output short)" --apiserver-advertise-address "$address")
kubeadm init phase certs all "${phase[@]}" --service-cidr 10.96.0.0/16 --apiserver-cert-extra-sans 127.0.0.1 >logs/kubeadm.log 2>&1
kubeadm init phase kubeconfig all "${phase[@]}" --kubeconfig-dir "$work" >>logs/kubeadm.log 2>&1
export KUBECONFIG=$work/super-admin.conf

start containerd --config containerd.toml
start etcd --data-dir /var/lib/etcd --unsafe-no-fsync
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" --service-cluster-ip-range 10.96.0.0/16 \
  --authorization-mode Node,RBAC --allow-privileged --client-ca-file pki/ca.crt --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key \
  --service-account-issuer https://kubernetes.default.svc --service-account-key-file pki/sa.pub --service-account-signing-key-file pki/sa.key \
  --kubelet-preferred-address-types InternalIP --kubelet-client-certificate pki/apiserver-kubelet-client.crt --kubelet-client-key pki/apiserver-kubelet-client.key \
  --requestheader-client-ca-file pki/front-proxy-ca.crt --requestheader-allowed-names front-proxy-client --requestheader-username-headers X-Remote-User \
  --requestheader-group-headers X-Remote-Group --requestheader-extra-headers-prefix X-Remote-Extra- \
  --proxy-client-cert-file pki/front-proxy-client.crt --proxy-client-key-file pki/front-proxy-client.key
until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 0.2; done
kubectl create clusterrolebinding cluster-admins --clusterrole cluster-admin --group kubeadm:cluster-admins >/dev/null

start kube-controller-manager --kubeconfig controller-manager.conf --secure-port 0 --leader-elect=false --use-service-account-credentials \
  --root-ca-file pki/ca.crt --service-account-private-key-file pki/sa.key --flex-volume-plugin-dir /run/volume-plugins
start kube-scheduler --kubeconfig scheduler.conf --secure-port 0 --leader-elect=false
start kubelet --kubeconfig kubelet.conf --config kubelet.yaml --node-ip "$address"
start kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode nftables --conntrack-max-per-core 0 \
  --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0

# A test sends further programs to start, a command line at a time.
while read -r -a command; do start "${command[@]}"; done
