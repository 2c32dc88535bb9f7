apiVersion: v2
name: claimcheck
description: Ask whether a storage or device claim would be admitted, and enforce the same answer.
type: application
version: 0.1.0
appVersion: v0.1.0
# matchConditions are stable from here on.
kubeVersion: ">=1.30.0-0"
home: https://github.com/claimcheck/claimcheck
