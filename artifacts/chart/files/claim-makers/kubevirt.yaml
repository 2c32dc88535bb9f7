apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: kubevirt}
spec:
  kinds:
    - {group: cdi.kubevirt.io, kind: DataVolume, resource: datavolumes, versions: [v1beta1]}
    - {group: kubevirt.io, kind: VirtualMachine, resource: virtualmachines, versions: [v1, v1alpha3]}
  creator: system:serviceaccount:cdi:cdi-sa
  matchCondition: "!has(object.spec.template) || has(object.spec.dataVolumeTemplates) || has(object.spec.template.spec.resourceClaims)"
  variables:
    - {name: disks, expression: "object.kind == 'DataVolume' ? [object] : object.spec.?dataVolumeTemplates.orValue([])"}
    - {name: machine, expression: "object.spec.?template.?spec.orValue({})"}
  claims:
    - forEach: variables.disks
      when: has(item.spec.pvc)
      name: item.metadata.name
      fields: {metadata: item.metadata, spec: item.spec.pvc}
      notes:
        - &twin
          when: "!item.spec.?source.?blank.hasValue()"
          message: while it fills the volume, CDI may claim as much again, and scratch space too; leave room in the quota
    # CDI completes these from the class's StorageProfile, and adds 6% for a file system.
    - forEach: variables.disks
      when: "!has(item.spec.pvc)"
      name: item.metadata.name
      partial: "!item.spec.storage.?resources.?requests.?storage.hasValue()"
      fields:
        metadata: item.metadata
        spec: item.spec.storage
        spec.accessModes: item.spec.storage.?accessModes.orValue(['ReadWriteOnce'])
        spec.resources.requests.storage: >-
          item.spec.storage.?resources.?requests.?storage.optMap(size, item.spec.storage.?volumeMode.orValue('') == 'Block' ? size :
          string(int(double((int(quantity(string(size)).asApproximateFloat()) + 1048575) / 1048576 * 1048576) * 1.06 + 0.999)))
      notes:
        - *twin
        - when: "!has(item.spec.storage.accessModes) || !has(item.spec.storage.volumeMode)"
          message: CDI takes the modes that it leaves out from the StorageProfile; it was judged as ReadWriteOnce, with a file system
        - when: "!has(item.spec.storage.storageClassName)"
          message: CDI prefers a class that is marked as the default for virtual machines; it was judged with the usual default
  pods:
    - when: has(variables.machine.resourceClaims)
      name: "'virt-launcher-' + object.metadata.name + '-xxxxx'"
      fields: {spec.resourceClaims: variables.machine.resourceClaims}
  unforeseen:
    - when: variables.disks.exists(disk, !has(disk.spec.pvc) && !disk.spec.storage.?resources.?requests.?storage.hasValue())
      message: a disk takes its size from its source, so no size was counted for it
    - when: >-
        variables.machine.?domain.?devices.?tpm.?persistent.orValue(false) ||
        variables.machine.?domain.?firmware.?bootloader.?efi.?persistent.orValue(false)
      message: KubeVirt claims a small volume for its TPM or EFI, of a class that KubeVirt's own settings name
tests:
  - name: a claim as it is written
    object:
      apiVersion: cdi.kubevirt.io/v1beta1
      kind: DataVolume
      metadata: {name: disk}
      spec: {source: {blank: {}}, pvc: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}
    claims: [{names: [disk], spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]
  - name: a machine's disks, with room for a file system
    object:
      apiVersion: kubevirt.io/v1
      kind: VirtualMachine
      metadata: {name: vm}
      spec:
        dataVolumeTemplates:
          - {metadata: {name: root}, spec: {storage: {resources: {requests: {storage: 1Gi}}}}}
          - {metadata: {name: raw}, spec: {storage: {volumeMode: Block, resources: {requests: {storage: 1Gi}}}}}
          - {metadata: {name: clone}, spec: {storage: {storageClassName: fast}}}
    claims:
      - {names: [root], spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "1138166334"}}}}
      - {names: [raw], spec: {volumeMode: Block, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - {names: [clone], spec: {storageClassName: fast, accessModes: [ReadWriteOnce]}}
    unforeseen: true
