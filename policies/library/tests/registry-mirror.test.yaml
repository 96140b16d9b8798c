apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: registry-mirror}
policies: ../sets/mutations/registry-mirror.yaml
base:
  object: objects/bare-pod.yaml
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: registry-mirror, namespace: celgate-system}, data: {registry: docker.io, mirror: mirror.example.com/hub}}
cases:
- name: an official image
  expect: patched
  changes:
    spec:
      containers:
        - image: mirror.example.com/hub/library/nginx:1.29
          name: app
- name: a user's image
  patch: {spec: {containers: [{name: app, image: "grafana/grafana:12.0.0"}]}}
  expect: patched
  changes:
    spec:
      containers:
        - image: mirror.example.com/hub/grafana/grafana:12.0.0
          name: app
- name: with its registry
  patch: {spec: {containers: [{name: app, image: "docker.io/nginx:1.29"}]}}
  expect: patched
  changes:
    spec:
      containers:
        - image: mirror.example.com/hub/library/nginx:1.29
          name: app
- name: an init container
  object: objects/pod.yaml
  patch: {spec: {initContainers: [{name: setup, image: "busybox:1.37"}]}}
  expect: patched
  changes:
    spec:
      initContainers:
        - image: mirror.example.com/hub/library/busybox:1.37
          name: setup
- name: only the new ephemeral container
  subresource: ephemeralcontainers
  oldPatch: {spec: {ephemeralContainers: [{name: first, image: "busybox:1.37"}]}}
  patch: {spec: {ephemeralContainers: [{name: first, image: "busybox:1.37"}, {name: second, image: "busybox:1.37"}]}}
  expect: patched
  changes:
    spec:
      ephemeralContainers:
        - image: mirror.example.com/hub/library/busybox:1.37
          name: second
- name: another registry
  patch: {spec: {containers: [{name: app, image: "docker.io.example.com/app:1"}]}}
  expect: allowed
- name: a local registry
  patch: {spec: {containers: [{name: app, image: "localhost/app:1"}]}}
  expect: allowed
- name: already mirrored
  patch: {spec: {containers: [{name: app, image: "mirror.example.com/hub/library/nginx:1.29"}]}}
  expect: allowed
- name: a mirror within the registry
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: registry-mirror, namespace: celgate-system}, data: {registry: ghcr.io, mirror: ghcr.io/cache}}
  patch: {spec: {containers: [{name: app, image: "ghcr.io/example/app:1"}]}}
  expect: patched
  changes:
    spec:
      containers:
        - image: ghcr.io/cache/example/app:1
          name: app
- name: no mirror is set
  params: []
  expect: unmatched
- name: an image volume
  patch: {spec: {containers: [{name: app, image: "localhost/app:1"}], volumes: [{name: model, image: {reference: "example/model:1"}}]}}
  expect: patched
  changes:
    spec:
      volumes:
        - image: {reference: "mirror.example.com/hub/example/model:1"}
          name: model
- name: the manifest is applied again
  oldPatch: {spec: {containers: [{name: app, image: "mirror.example.com/hub/library/nginx:1.29"}]}}
  expect: patched
  changes:
    spec:
      containers:
        - image: mirror.example.com/hub/library/nginx:1.29
          name: app
- name: a Pod that is older than the policy keeps its image
  oldPatch: {metadata: {labels: {a: b}}}
  expect: allowed
