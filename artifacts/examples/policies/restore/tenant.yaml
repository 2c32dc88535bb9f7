# Lets OADP hand a restored volume to a claim, if the restore's name starts with the claim's
# namespace, as that of a NonAdminRestore does. OADP keeps only the first 25 characters of it.
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: solar
spec:
  owners:
    - {kind: User, name: alice}
  rules:
    - namespaceSelector:
        matchLabels: {storage-profile: restore}
      audience:
        - {kind: Group, name: "system:serviceaccounts:openshift-adp"}
      enforce:
        action: allow
        conditions:
          - name: is-update
            expression: request.operation == 'UPDATE'
          - name: staged-by-oadp
            expression: has(volume.spec.claimRef) && volume.spec.claimRef.namespace == 'openshift-adp'
          - name: for-this-namespace
            expression: >-
              volume.spec.claimRef.name.startsWith(
              object.metadata.namespace.substring(0, [size(object.metadata.namespace), 25].min()) + '-')
        storage:
          volumes:
            - {name: staged, selector: {}}
