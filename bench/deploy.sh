#!/usr/bin/env bash
# The Talos and platform steps of playbooks/deploy.yml, as a script of talosctl, helm and kubectl would take them on
# a cluster that is already up. It has the easier job: `prepare` renders its configs, values and manifests beforehand.
#
# Usage, in a deployed site: deploy.sh prepare | deploy.sh run CHART_REPOSITORY
set -euo pipefail
export TALOSCONFIG=talos/out/talosconfig KUBECONFIG=talos/kubeconfig
releases=(cilium metallb kube-vip kyverno kyverno-policies longhorn traefik cert-manager argocd kube-prometheus-stack
  loki fluent-bit)

# field FILE KEY: the key's values in a YAML file, one on each line.
field() {
  sed -n "s/^[ -]*$2: //p" "$1"
}

# save FILE ARGUMENT...: live objects as manifests, without what the server adds.
save() {
  kubectl get "${@:2}" --output yaml | grep -vE '^ *(resourceVersion|uid|creationTimestamp|generation):' >"rendered/$1.yaml"
}

prepare() {
  local release leaf
  mkdir rendered
  for release in "${releases[@]}"; do
    leaf=clusters/noble/bootstrap/argocd/app-of-apps/$release.yaml
    helm get values "$release" --namespace "$(field "$leaf" namespace | tail -n 1)" --output yaml >"rendered/$release.yaml"
  done
  save namespaces namespaces
  save secrets secrets --all-namespaces --field-selector type=Opaque
  save settings ipaddresspools,l2advertisements,clusterissuers --all-namespaces
  save applications applications --all-namespaces
}

run() {
  local name address first release leaf
  while read -r name address; do
    talosctl apply-config --endpoints "$address" --nodes "$address" --file talos/out/*-"$name".yaml
  done < <(paste <(field talos/talconfig.yaml hostname) <(field talos/talconfig.yaml ipAddress))
  first=$(field talos/talconfig.yaml ipAddress | head -n 1)
  talosctl etcd members --endpoints "$first" --nodes "$first"
  talosctl kubeconfig rendered/kubeconfig --force --endpoints "$first" --nodes "$first"
  kubectl get --raw /healthz

  kubectl apply --server-side --force-conflicts --filename rendered/namespaces.yaml --filename rendered/secrets.yaml
  for release in "${releases[@]}"; do
    leaf=clusters/noble/bootstrap/argocd/app-of-apps/$release.yaml
    helm upgrade --install --wait "$release" "$(field "$leaf" chart)" --repo "$1" --values "rendered/$release.yaml" \
      --version "$(field "$leaf" targetRevision | head -n 1)" --namespace "$(field "$leaf" namespace | tail -n 1)"
  done
  kubectl apply --server-side --force-conflicts --filename rendered/settings.yaml --filename rendered/applications.yaml
}

"$@"
