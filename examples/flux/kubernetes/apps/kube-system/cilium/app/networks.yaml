apiVersion: cilium.io/v2
kind: CiliumLoadBalancerIPPool
metadata:
  name: main
spec:
  blocks:
    - {start: 192.0.2.10, stop: 192.0.2.10}
    - {start: 192.0.2.100, stop: 192.0.2.120}
---
apiVersion: cilium.io/v2alpha1
kind: CiliumL2AnnouncementPolicy
metadata:
  name: main
spec:
  loadBalancerIPs: true
---
# The cluster's endpoint. Leave this out if Talos announces that address as its own vip.
apiVersion: v1
kind: Service
metadata:
  name: kube-api
  annotations:
    lbipam.cilium.io/ips: 192.0.2.10
spec:
  type: LoadBalancer
  selector: {k8s-app: kube-apiserver, tier: control-plane}
  ports:
    - {name: https, port: 6443, targetPort: 6443, protocol: TCP}
