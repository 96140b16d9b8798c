apiVersion: v2
name: celgate
description: An admission webhook that runs Kubernetes' CEL policies from ConfigMaps
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
home: https://github.com/celgate/celgate
