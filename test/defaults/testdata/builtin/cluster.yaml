apiVersion: v1
kind: Namespace
metadata: {name: sparse}
---
apiVersion: v1
kind: Namespace
metadata:
  name: finalized
  namespace: ignored
  labels: {kubernetes.io/metadata.name: wrong}
spec: {finalizers: [example.com/a]}
status: {phase: Terminating}
---
apiVersion: v1
kind: Node
metadata: {name: one-range}
spec: {podCIDR: 10.1.0.0/24}
status: {capacity: {cpu: 2}}
---
apiVersion: v1
kind: Node
metadata: {name: range-list}
spec: {podCIDRs: [10.1.0.0/24]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sparse}
data: {a: b, empty: ''}
binaryData: {bytes: aGk=}
---
apiVersion: v1
kind: Secret
metadata: {name: string-data}
data: {kept: aGk=, replaced: aGk=}
stringData: {replaced: new, empty: ''}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sparse}
secrets: [{name: a, namespace: b}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: sparse}
spec:
  limits:
  - {type: Container, max: {cpu: 2}, default: {memory: 1Gi}, min: {cpu: 1, ephemeral-storage: 1Mi}}
  - {type: Pod, max: {cpu: 4}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: sparse}
spec: {hard: {pods: 1000}}
status: {used: {pods: 1}}
---
apiVersion: v1
kind: Event
metadata: {name: core}
involvedObject: {namespace: default}
firstTimestamp: '2030-01-02T03:04:05.6+01:00'
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: grouped}
regarding: {namespace: default}
eventTime: '2030-01-02T03:04:05.000006+01:00'
type: Normal
action: Test
reason: Test
reportingController: example.com/test
reportingInstance: a
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: sparse}
spec: {renewTime: '2030-01-02T03:04:05.000000-05:00'}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: sparse}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: sparse}
rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sparse}
roleRef: {kind: Role, name: a}
subjects: [{kind: User, name: a}, {kind: Group, name: a}, {kind: ServiceAccount, name: a}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sparse}
roleRef: {kind: ClusterRole, name: a}
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: sparse}
spec:
  signerName: example.com/test
  usages: [client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHT01FSUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWRHVnpkREFxTUFVR0F5dGxjQU1oQUF6WGpEZitHTnIyR2N6bApxT0k3OVl1YjlUUUxRN1Blb3pxMC9wcG90M0Uxb0FBd0JRWURLMlZ3QTBFQWUrazdEUi9ENDJCQXRaOUhzd3ZmCm1VZkZJNWpQa2ZVeEQvcFJpaDdWR2FWTEFlclk3VnVZaUpac2F1WVhuN0dWQWZxQVR1SFhTY0tlYnJGRGNERDMKRHc9PQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: sparse}
spec: {priorityLevelConfiguration: {name: a}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: sparse}
spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.example.com}
spec: {group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: a, name: a}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          size: {type: number, minimum: 0.5, maximum: 10, default: 1, typo: true}
          tags: {type: array, items: {type: string, enum: [a, b]}}
          extra: {type: object, additionalProperties: {type: string}}
