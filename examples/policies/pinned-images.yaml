# A moving tag lets two Pods of one workload run different code.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pinned-images
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [pods, pods/ephemeralcontainers]
  matchConditions:
  - name: spec-is-new # so that a finalizer can always be removed
    expression: oldObject == null || object.spec != oldObject.spec
  variables:
  - name: unpinned
    expression: >-
      (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([]))
      .filter(c, c.image.endsWith(':latest') || !c.image.matches(':[^/]+$'))
      .map(c, c.name)
  validations:
  - expression: size(variables.unpinned) == 0
    messageExpression: "'give a digest, or a tag other than latest, to the image of: ' + variables.unpinned.join(', ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pinned-images
spec:
  policyName: pinned-images
  validationActions: [Deny]
