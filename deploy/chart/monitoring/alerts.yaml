groups:
- name: celgate
  rules:
  - alert: CelgateDown
    expr: absent(celgate_leader)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No celgate replica can be scraped
      description: Writes that a policy can deny may be refused. Look at the Pods, or turn celgate off.
  - alert: CelgateUnreachable
    expr: sum(rate(apiserver_admission_webhook_rejection_count{name=~".+[.]celgate[.]dev", error_type="calling_webhook_error"}[2m])) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: kube-apiserver refuses writes because its calls to celgate fail
      description: The client's error gives the cause. Check readiness, the firewall and the certificate.
  - alert: CelgateFailingOpen
    expr: sum(rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]celgate[.]dev"}[2m])) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: kube-apiserver admits requests that celgate has not checked
      description: Its log gives the cause of each failed call.
  - alert: CelgateNeverReached
    expr: celgate_webhooks_reached == 0 and on (job, instance) celgate_leader == 1 and on (job, instance) celgate_webhooks_off == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: kube-apiserver has not reached celgate, so nothing is enforced
      description: Let the control plane through the firewall to the admission port.
  - alert: CelgateOff
    expr: max(celgate_webhooks_off) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: celgate is turned off
      description: Remove the annotation celgate.dev/off from both webhook configurations.
  - alert: CelgateNoLeader
    expr: max(celgate_leader) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: No celgate replica leads
      description: Webhook rules and certificates are not being updated. Check the right to write Leases.
  - alert: CelgateRegistrationFailing
    expr: sum(increase(celgate_registration_errors_total[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: celgate cannot write its webhook configurations or its own objects
      description: Policy changes may be held back. The leader's log gives the cause.
  - alert: CelgateCertificateExpiring
    expr: min(celgate_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: celgate's certificate ends within a week
      description: Its renewal is overdue. Look at the leader's log, or at the issuer of a given certificate.
  - alert: CelgateConfigMapRejected
    expr: max(celgate_configmaps{state="rejected"}) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A policy ConfigMap is broken, or cannot be registered
      description: Its last good version, if it has one, is still enforced. celcheck status says why.
  - alert: CelgateConfigMapPending
    expr: max(celgate_configmaps{state="pending"}) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A policy change has not gone live
      description: celcheck status shows which replicas lack it.
  - alert: CelgateParamsUnavailable
    expr: max(celgate_policies_without_params) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A policy's params are missing or cannot be read
      description: celcheck status names them. Create them, install their CRD, or add their kind to the chart's paramKinds.
  - alert: CelgateReplicaHasProblem
    expr: celgate_problems{reason=~"CutOff|WatchFailing|LeaseNotWritten|NotRegistered|NotReady|LastGoodNotStored|CertificateNotRenewed"} == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A celgate replica has the problem {{ $labels.reason }}
      description: It may not enforce what has been applied. celcheck status, or its /readyz, names the cause.
  - alert: CelgateGeneratorsFailing
    expr: max(celgate_problems{reason="GeneratorsFailing"}) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Objects that a generator asks for are missing or out of date
      description: celcheck status names the generator, and the Events GenerationFailed on its triggers say why.
  - alert: CelgateExceptionExpiring
    expr: min by (exception) (celgate_exception_expiry_timestamp_seconds) - time() > 0 < 7 * 24 * 3600
    labels: {severity: info}
    annotations:
      summary: The exception {{ $labels.exception }} expires within a week
      description: Mend what it excuses, or give it more time. Afterwards its workloads cannot create Pods.
  - alert: CelgateExceptionExpired
    expr: min by (exception) (celgate_exception_expiry_timestamp_seconds) <= time()
    labels: {severity: warning}
    annotations:
      summary: The exception {{ $labels.exception }} has expired
      description: It excuses nothing now. Remove it, or give it more time.
  - alert: CelgatePolicyErrors
    expr: sum by (policy, result) (rate(celgate_policy_errors_total[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The policy {{ $labels.policy }} cannot be evaluated
      description: Such requests are {{ $labels.result }}. The log has the error.
  - alert: CelgateRequestsUndecided
    expr: sum(rate(celgate_admission_requests_total{result="error"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: celgate ends requests with no decision
      description: Usually a costly policy has met the deadline. The log has "admission failed".
  - alert: CelgateOverloaded
    expr: sum(rate(celgate_rejected_requests_total{code="429"}[2m])) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: celgate has too many requests or bytes in flight
      description: Add replicas, or find the costly policy or the large objects.
  - alert: CelgateSlow
    expr: histogram_quantile(0.99, sum by (le) (rate(celgate_admission_duration_seconds_bucket[5m]))) > 0.25
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: One review in a hundred takes celgate over 250 ms
      description: Look for a costly policy, slow authorizer checks or a lack of CPU.
  - alert: CelgateViolationsRising
    expr: sum by (policy) (celgate_violations) > (max_over_time(sum by (policy) (celgate_violations)[1d:5m] offset 1h) or 0 * sum by (policy) (celgate_violations))
    for: 15m
    labels: {severity: info}
    annotations:
      summary: More stored objects break the policy {{ $labels.policy }} than at any time in the last day
      description: celcheck audit and the policy reports name them.
