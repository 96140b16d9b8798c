# What the audits find.
---
{apiVersion: v1, kind: Pod, metadata: {name: good, namespace: shop}, spec: {containers: [{name: a, image: "a:1"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bad, namespace: shop}, spec: {containers: [{name: a, image: "a:latest"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: trial, namespace: lab}, spec: {containers: [{name: a, image: "a:latest"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: own, namespace: celgate-system}, spec: {containers: [{name: a, image: "a:latest"}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: "a:latest"}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}, stringData: {password: hunter2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {size: "5"}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: big, namespace: shop}, size: 9}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: big, namespace: lab}, size: 9}
