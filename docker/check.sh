#!/usr/bin/env bash
# Checks the Compose file, and has a real API server on loopback admit each set of
# manifests under the restricted Pod Security level. `make test-deploy` runs it.
set -euo pipefail
cd "$(dirname "$0")"

etcd_url=http://127.0.0.1:${ETCD_PORT:-23790}
peer_url=http://127.0.0.1:${ETCD_PEER_PORT:-23800}
api_port=${API_PORT:-26443}

work=$(mktemp -d)
finish() {
  local status=$?
  ((status == 0)) || tail -n 5 "$work"/*.log >&2 || true
  jobs -p | xargs -r kill -KILL
  wait 2>/dev/null
  rm -rf "$work"
}
trap finish EXIT

docker-compose -f compose.yaml config --quiet
echo "ok compose.yaml"

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >"$work/tokens.csv"
openssl ecparam -name prime256v1 -genkey -noout -out "$work/accounts.key"

etcd --data-dir "$work/etcd" --unsafe-no-fsync --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
  --listen-peer-urls "$peer_url" &>"$work/etcd.log" &
kube-apiserver --etcd-servers "$etcd_url" --bind-address 127.0.0.1 --secure-port "$api_port" \
  --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
  --cert-dir "$work" --token-auth-file "$work/tokens.csv" --authorization-mode RBAC \
  --service-account-issuer varo --service-account-key-file "$work/accounts.key" \
  --service-account-signing-key-file "$work/accounts.key" &>"$work/apiserver.log" &

kube() {
  kubectl --kubeconfig /dev/null --cache-dir "$work/cache" --server "https://127.0.0.1:$api_port" \
    --certificate-authority "$work/apiserver.crt" --token "$token" --namespace varo --warnings-as-errors "$@"
}

for _ in {1..120}; do
  kube get --raw /readyz &>/dev/null && break
  sleep 1
done
kube create namespace varo
kube label namespace varo pod-security.kubernetes.io/{enforce,warn}=restricted
kube create serviceaccount default

# The level is in force only if it refuses an ordinary pod.
refusal=$(kube run plain --image varo:local --dry-run=server 2>&1 || true)
grep -q 'forbidden: violates PodSecurity' <<<"$refusal"

# Only a pod is validated in full, so this builds one as its controller does.
pod='.items[] | select(.kind == "StatefulSet" or .kind == "Deployment") | .spec
  | [.volumeClaimTemplates[]?.metadata.name | {name: ., persistentVolumeClaim: {claimName: .}}] as $claims
  | .template | .spec.volumes += $claims | .metadata.name = "varo-0" | . + {apiVersion: "v1", kind: "Pod"}'

for way in memory local-disk persistent tiered cluster; do
  kube apply --dry-run=server -k "kubernetes/$way" -o json | jq "$pod" | kube create --dry-run=server -f -
  echo "ok kubernetes/$way"
done
