groups:
  - name: claimcheck
    rules:
      - alert: ClaimcheckDown
        expr: absent(claimcheck_broken_policies)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No claimcheck replica can be scraped, so Tenants' claims may all be refused.
          description: Look at the Pods. docs/operations.md says how to get out while claimcheck is down.
      - alert: ClaimcheckCannotTell
        expr: sum(rate(claimcheck_decisions_total{reason="Error",path!="warn"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: claimcheck refuses requests because it cannot read what it needs.
          description: Its log names the object. Check its RBAC and its way to kube-apiserver.
      - alert: ClaimcheckCacheStale
        expr: max by (resource) (claimcheck_cache_age_seconds) > 25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The cache of {{ $labels.resource }} is stale, so every decision reads kube-apiserver.
          description: Check that watches reach claimcheck, also through any proxy.
      - alert: ClaimcheckBrokenPolicy
        expr: max(claimcheck_broken_policies) > 0 or sum(rate(claimcheck_decisions_total{reason=~"InvalidPolicy|ConditionError",kind!~"Tenant|ClaimPolicy",path!="review"}[10m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Tenant has a broken rule, which denies the claims that it could have judged.
          description: The log names the Tenant and the field.
      - alert: ClaimcheckClaimStalled
        expr: sum(increase(claimcheck_refused_bindings_total{outcome="stalled"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A claim stays Pending, because it names a Tenant's volume from outside that Tenant.
          description: The claim has the event BindingRefused. Have it name another volume, or take the label off the volume.
      - alert: ClaimcheckCertificateExpiring
        expr: min(claimcheck_certificate_expiration_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The serving certificate expires within a week.
          description: Rotation is failing. The log says why.
      - alert: ClaimcheckInstallationProblem
        expr: max by (problem) (claimcheck_installation_problem) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The cluster has the problem {{ $labels.problem }}.
          description: The log and docs/operations.md give the remedy.
      - alert: ClaimcheckOverloaded
        expr: sum by (listener) (rate(claimcheck_rejected_requests_total{code="429"}[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.listener }} listener keeps turning requests away.
          description: Find the caller in kube-apiserver's audit log, or add replicas.
