# The krew manifest. `make release` fills in the version and the platforms.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: claimcheck
spec:
  version: VERSION
  homepage: https://github.com/claimcheck/claimcheck
  shortDescription: Ask if storage and GPU claims would be admitted
  description: |
    Tells whether the PersistentVolumeClaims and ResourceClaims in manifests or
    in a Velero backup would be admitted, and why not, before anything is created.
  platforms:
