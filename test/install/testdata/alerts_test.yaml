rule_files: [../../../artifacts/chart/files/alerts.yaml]
tests:
  - name: a healthy replica that denies claims fires nothing
    interval: 1m
    input_series:
      - {series: claimcheck_broken_policies, values: 0x40}
      - {series: 'claimcheck_decisions_total{path="validate",kind="ResourceClaim",reason="DeviceClassForbidden"}', values: 0+60x40}
      - {series: 'claimcheck_decisions_total{path="validate",kind="Tenant",reason="InvalidPolicy"}', values: 0+60x40}
      - {series: 'claimcheck_decisions_total{path="validate",kind="ClaimPolicy",reason="InvalidPolicy"}', values: 0+60x40}
      - {series: 'claimcheck_decisions_total{path="warn",kind="Deployment",reason="Error"}', values: 0+60x40}
      - {series: 'claimcheck_cache_age_seconds{resource="tenants"}', values: 16x40}
      - {series: 'claimcheck_refused_bindings_total{outcome="held"}', values: 0+4x40}
      - {series: claimcheck_certificate_expiration_timestamp_seconds, values: 2592000x40}
      - {series: 'claimcheck_installation_problem{problem="CapsuleClaimWebhook"}', values: 0x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
  - name: every alert can fire
    interval: 1m
    input_series:
      - {series: 'claimcheck_decisions_total{path="validate",kind="ResourceClaim",reason="Error"}', values: 0+60x40}
      - {series: 'claimcheck_decisions_total{path="validate",kind="ResourceClaim",reason="InvalidPolicy"}', values: 0+60x40}
      - {series: 'claimcheck_cache_age_seconds{resource="tenants"}', values: 60x40}
      - {series: 'claimcheck_refused_bindings_total{outcome="stalled"}', values: 0+4x40}
      - {series: claimcheck_certificate_expiration_timestamp_seconds, values: 86400x40}
      - {series: 'claimcheck_installation_problem{problem="CapsuleClaimWebhook"}', values: 1x40}
      - {series: 'claimcheck_rejected_requests_total{listener="review",code="429"}', values: 0+600x40}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: "{}", value: 8}]
