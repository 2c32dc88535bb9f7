---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: claimpolicies.policy.claimcheck.dev
spec:
  group: policy.claimcheck.dev
  names:
    kind: ClaimPolicy
    listKind: ClaimPolicyList
    plural: claimpolicies
    singular: claimpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.order
      name: Order
      type: integer
    - jsonPath: .status.valid
      name: Valid
      type: boolean
    - jsonPath: .status.tenants
      name: Tenants
      type: integer
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClaimPolicy gives rules on storage and devices to the Tenants
          that it selects.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ClaimPolicySpec says which Tenants get which rules.
            properties:
              order:
                default: 0
                description: order sorts the policies of one Tenant, before their
                  names do. The Tenant's own rules come last.
                format: int32
                type: integer
              rules:
                description: rules are read in order, and the last allow or deny that
                  matches a claim wins.
                items:
                  description: Rule is a Tenant's rule, with more to say on storage.
                    Its strings may be Go templates over .tenant and .namespace.
                  properties:
                    audience:
                      description: audience lists those whom the rule holds for. Without
                        one, it holds for everyone.
                      items:
                        description: Subject is an owner or an entry of an audience.
                        properties:
                          kind:
                            description: kind is User, Group, ServiceAccount or Custom.
                            type: string
                          name:
                            description: name is the user's or the group's. For Custom
                              it is TenantOwner, Administrator, CapsuleUser or Controller.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    enforce:
                      description: enforce allows, denies or audits claims.
                      properties:
                        action:
                          description: action is allow, deny or audit. The default
                            is deny. Once an allow rule on classes applies, a class
                            that no rule matches is denied.
                          type: string
                        conditions:
                          description: conditions must all be true for the rule to
                            apply.
                          items:
                            description: Condition is a Boolean CEL expression.
                            properties:
                              expression:
                                description: expression is CEL over the variables
                                  claim, object, request and volume.
                                type: string
                              name:
                                description: name stands for the condition in messages.
                                type: string
                            required:
                            - expression
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        devices:
                          description: devices matches ResourceClaims and their templates.
                          properties:
                            classes:
                              description: classes match each DeviceClass that a claim
                                names. Any one entry may match.
                              items:
                                description: ClassMatcher matches a class by its name,
                                  or by its labels. Either is enough.
                                properties:
                                  exact:
                                    description: exact lists names.
                                    items:
                                      type: string
                                    type: array
                                  exp:
                                    description: exp is a Go regular expression that
                                      may match any part of the name.
                                    type: string
                                  negate:
                                    description: negate makes exact and exp match
                                      all other names instead.
                                    type: boolean
                                  selector:
                                    description: selector reads the class's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
                                              type: string
                                            operator:
                                              description: |-
                                                operator represents a key's relationship to a set of values.
                                                Valid operators are In, NotIn, Exists and DoesNotExist.
                                              type: string
                                            values:
                                              description: |-
                                                values is an array of string values. If the operator is In or NotIn,
                                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                the values array must be empty. This array is replaced during a strategic
                                                merge patch.
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: |-
                                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: message is added to a denial by this rule.
                          type: string
                        storage:
                          description: storage matches PersistentVolumeClaims.
                          properties:
                            attributesClasses:
                              description: attributesClasses match the VolumeAttributesClass
                                of a claim that names one.
                              items:
                                description: ClassMatcher matches a class by its name,
                                  or by its labels. Either is enough.
                                properties:
                                  exact:
                                    description: exact lists names.
                                    items:
                                      type: string
                                    type: array
                                  exp:
                                    description: exp is a Go regular expression that
                                      may match any part of the name.
                                    type: string
                                  negate:
                                    description: negate makes exact and exp match
                                      all other names instead.
                                    type: boolean
                                  selector:
                                    description: selector reads the class's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
                                              type: string
                                            operator:
                                              description: |-
                                                operator represents a key's relationship to a set of values.
                                                Valid operators are In, NotIn, Exists and DoesNotExist.
                                              type: string
                                            values:
                                              description: |-
                                                values is an array of string values. If the operator is In or NotIn,
                                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                the values array must be empty. This array is replaced during a strategic
                                                merge patch.
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: |-
                                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            classes:
                              description: classes match the StorageClass. A claim
                                without one has the class "".
                              items:
                                description: ClassMatcher matches a class by its name,
                                  or by its labels. Either is enough.
                                properties:
                                  exact:
                                    description: exact lists names.
                                    items:
                                      type: string
                                    type: array
                                  exp:
                                    description: exp is a Go regular expression that
                                      may match any part of the name.
                                    type: string
                                  negate:
                                    description: negate makes exact and exp match
                                      all other names instead.
                                    type: boolean
                                  selector:
                                    description: selector reads the class's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
                                              type: string
                                            operator:
                                              description: |-
                                                operator represents a key's relationship to a set of values.
                                                Valid operators are In, NotIn, Exists and DoesNotExist.
                                              type: string
                                            values:
                                              description: |-
                                                values is an array of string values. If the operator is In or NotIn,
                                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                the values array must be empty. This array is replaced during a strategic
                                                merge patch.
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: |-
                                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            volumes:
                              description: volumes match the volume that a claim names,
                                if that has no tenant label.
                              items:
                                description: VolumeMatcher selects unlabelled volumes
                                  by their other labels.
                                properties:
                                  name:
                                    description: name stands for the entry in messages.
                                    type: string
                                  selector:
                                    description: selector reads the volume's labels.
                                      {} selects every volume without a tenant label.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
                                              type: string
                                            operator:
                                              description: |-
                                                operator represents a key's relationship to a set of values.
                                                Valid operators are In, NotIn, Exists and DoesNotExist.
                                              type: string
                                            values:
                                              description: |-
                                                values is an array of string values. If the operator is In or NotIn,
                                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                the values array must be empty. This array is replaced during a strategic
                                                merge patch.
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: |-
                                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    x-kubernetes-preserve-unknown-fields: true
                                required:
                                - selector
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    mutate:
                      description: mutate fills in classes. The first default that
                        applies wins.
                      items:
                        description: Mutation fills in a class that the caller has
                          left out.
                        properties:
                          action:
                            description: action can only be merge.
                            type: string
                          conditions:
                            description: conditions must all be true for the default
                              to apply.
                            items:
                              description: Condition is a Boolean CEL expression.
                              properties:
                                expression:
                                  description: expression is CEL over the variables
                                    claim, object, request and volume.
                                  type: string
                                name:
                                  description: name stands for the condition in messages.
                                  type: string
                              required:
                              - expression
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          devices:
                            description: devices is the default DeviceClass.
                            properties:
                              class:
                                description: class is the name.
                                type: string
                            required:
                            - class
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          storage:
                            description: storage is the default StorageClass. It comes
                              before the Tenant's, and must pass the Tenant's list.
                            properties:
                              class:
                                description: class is the name.
                                type: string
                            required:
                            - class
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    namespaceSelector:
                      description: namespaceSelector reads the namespace's labels.
                        Without one, the rule holds in all of a Tenant's namespaces.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              tenantNames:
                description: tenantNames narrows the selector to these Tenants.
                items:
                  type: string
                type: array
              tenantSelector:
                description: tenantSelector reads the Tenant's labels. {} selects
                  every Tenant.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
            required:
            - tenantSelector
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: ClaimPolicyStatus is written by claimcheck.
            properties:
              message:
                description: message is the first error.
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  is about.
                format: int64
                type: integer
              tenants:
                description: tenants is the number of Tenants that the policy selects.
                format: int32
                type: integer
              valid:
                description: valid is false if the policy has an error. It then denies
                  the claims that it could have judged.
                type: boolean
            required:
            - observedGeneration
            - tenants
            - valid
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
