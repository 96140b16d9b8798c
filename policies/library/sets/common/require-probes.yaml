# Without a readiness probe, a container gets traffic before it can serve it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-probes
  annotations:
    kubernetes.io/description: Long-running containers have the listed probes
    celgate.dev/pod-templates: "true"
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  matchConditions:
  # A Job's Pod has nothing to be ready for.
  - name: keeps-running
    expression: object.spec.?restartPolicy.orValue('Always') == 'Always'
  variables:
  - name: required
    expression: params.data.probes.split(',').map(item, item.trim()).filter(item, item != '')
  # Init and ephemeral containers do not serve, and most cannot have probes.
  - name: offenders
    expression: >-
      object.spec.containers.filter(c, !variables.required.all(probe, {
        'readinessProbe': has(c.readinessProbe), 'livenessProbe': has(c.livenessProbe), 'startupProbe': has(c.startupProbe)
      }[probe])).map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': set ' + variables.required.join(' and ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-probes
spec:
  policyName: require-probes
  validationActions: [Deny]
  paramRef:
    name: require-probes
    namespace: celgate-system
    parameterNotFoundAction: Deny
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: require-probes
  namespace: celgate-system
data:
  # Any of readinessProbe, livenessProbe and startupProbe, separated by commas.
  probes: "readinessProbe"
