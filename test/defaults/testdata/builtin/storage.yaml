apiVersion: v1
kind: PersistentVolume
metadata: {name: sparse}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: clone}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSource: {kind: PersistentVolumeClaim, name: a}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: populated}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSourceRef: {apiGroup: example.com, kind: Backup, name: a}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ignored-source}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSource: {apiGroup: example.com, kind: Backup, name: a}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: sparse}
provisioner: example.com/disk
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: sparse}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: sparse}
spec: {drivers: [{name: disk, nodeID: a}]}
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: sparse}
storageClassName: a
capacity: 2048Mi
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: sparse}
spec: {attacher: disk, nodeName: a, source: {persistentVolumeName: a}}
status: {attached: true}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: sparse}
driverName: disk
parameters: {speed: fast}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: sparse}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: sparse}
spec:
  devices:
    requests:
    - {name: one, exactly: {deviceClassName: gpu}}
    - {name: all, exactly: {deviceClassName: gpu, allocationMode: All}}
    - {name: any, firstAvailable: [{name: a, deviceClassName: gpu}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: sparse}
spec: {spec: {devices: {requests: [{name: one, exactly: {deviceClassName: gpu}}]}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: sparse}
spec: {driver: gpu.example.com, allNodes: true, pool: {name: a, resourceSliceCount: 1}}
