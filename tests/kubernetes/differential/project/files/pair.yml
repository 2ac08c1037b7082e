---
{apiVersion: v1, kind: ConfigMap, metadata: {name: left, labels: {side: left}}, data: {enabled: "yes"}}
---
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: right, labels: {side: right}}, automountServiceAccountToken: no}
