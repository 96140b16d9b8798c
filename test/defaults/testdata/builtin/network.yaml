apiVersion: v1
kind: Service
metadata: {name: cluster-ip}
spec:
  clusterIP: 10.0.0.20
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}
  ports: [{name: a, port: 80}, {name: b, port: 81, targetPort: http}, {name: c, port: 82, targetPort: ''}]
---
apiVersion: v1
kind: Service
metadata: {name: external-ips}
spec: {clusterIP: 10.0.0.21, externalIPs: [192.0.2.1], sessionAffinity: ClientIP, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: node-port}
spec: {type: NodePort, clusterIP: 10.0.0.22, ports: [{port: 80, nodePort: 30080}]}
---
apiVersion: v1
kind: Service
metadata: {name: load-balancer}
spec: {type: LoadBalancer, clusterIP: 10.0.0.23, ports: [{port: 80, nodePort: 30081}]}
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: lb.example}]}}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, selector: {app: shop}}
---
apiVersion: v1
kind: Service
metadata: {name: headless-without-selector}
spec: {clusterIP: None}
---
apiVersion: v1
kind: Service
metadata: {name: external-name}
spec: {type: ExternalName, externalName: shop.example}
---
apiVersion: v1
kind: Endpoints
metadata: {name: sparse}
subsets: [{addresses: [{ip: 10.1.0.1}], ports: [{port: 80}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: sparse}
addressType: IPv4
endpoints: [{addresses: [10.1.0.1], deprecatedTopology: {rack: a}}]
ports: [{port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: sparse}
spec: {defaultBackend: {service: {name: shop, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: sparse}
spec: {controller: example.com/ingress, parameters: {kind: Settings, name: a}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ingress}
spec: {ingress: [{ports: [{port: 80}]}], egress: []}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: egress}
spec: {egress: [{}]}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: sparse}
spec: {cidrs: [10.9.0.0/24]}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 10.9.0.1}
spec: {parentRef: {resource: services, name: shop}}
