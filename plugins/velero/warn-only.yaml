# With this ConfigMap the plugin logs what would be denied, and fails no item.
apiVersion: v1
kind: ConfigMap
metadata:
  name: claimcheck
  namespace: velero
  labels:
    velero.io/plugin-config: ""
    claimcheck.dev/review: RestoreItemAction
data:
  mode: warn
