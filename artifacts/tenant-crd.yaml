# The Tenant CRD for a cluster without Capsule. Install it with `kubectl create`, which will not
# replace Capsule's own. Deleting it deletes every Tenant.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenants.capsule.clastix.io
spec:
  group: capsule.clastix.io
  scope: Cluster
  names:
    kind: Tenant
    listKind: TenantList
    plural: tenants
    singular: tenant
    shortNames: [tnt]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: A set of namespaces, and the storage and devices that they may claim.
          properties:
            spec:
              type: object
              description: claimcheck reads and validates owners, rules, storageClasses and deviceClasses. Other fields are kept.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                owners: &owners
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [kind, name]
                    properties:
                      kind: {type: string, enum: [User, Group, ServiceAccount]}
                      name: {type: string}
            status:
              type: object
              properties:
                owners: *owners
              x-kubernetes-preserve-unknown-fields: true
