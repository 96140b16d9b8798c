apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: inject-sidecar}
policies: ../sets/mutations/inject-sidecar.yaml
base:
  object: objects/bare-pod.yaml
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: inject-sidecar, namespace: celgate-system}, data: {name: sidecar, image: "registry.example.com/agent:1.0"}}
cases:
- name: a Pod that asks
  patch: {metadata: {labels: {celgate.dev/sidecar: "true"}}}
  expect: patched
  changes:
    spec:
      initContainers:
        - image: registry.example.com/agent:1.0
          imagePullPolicy: IfNotPresent
          name: sidecar
          resources: {}
          restartPolicy: Always
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
- name: beside an init container
  object: objects/pod.yaml
  patch: {metadata: {labels: {celgate.dev/sidecar: "true"}}}
  expect: patched
  changes:
    spec:
      initContainers:
        - image: registry.example.com/agent:1.0
          imagePullPolicy: IfNotPresent
          name: sidecar
          resources:
            limits:
              memory: 64Mi
            requests:
              cpu: 100m
              memory: 64Mi
          restartPolicy: Always
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
- name: a Pod that does not ask
  expect: unmatched
- name: the name is taken
  patch: {metadata: {labels: {celgate.dev/sidecar: "true"}}, spec: {containers: [{name: sidecar, image: "own:1"}]}}
  expect: unmatched
- name: no image is set
  params: []
  patch: {metadata: {labels: {celgate.dev/sidecar: "true"}}}
  expect: unmatched
