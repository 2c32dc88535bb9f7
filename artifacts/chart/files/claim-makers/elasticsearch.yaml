apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: elasticsearch}
spec:
  kinds: [{group: elasticsearch.k8s.elastic.co, kind: Elasticsearch, resource: elasticsearches, versions: [v1]}]
  creator: system:serviceaccount:kube-system:statefulset-controller
  variables:
    - name: defaultTemplate
      expression: >-
        {'metadata': dyn({'name': 'elasticsearch-data'}),
        'spec': dyn({'accessModes': dyn(['ReadWriteOnce']), 'resources': dyn({'requests': {'storage': '1Gi'}})})}
  claims:
    # A node set gets the default only without any template, and without a volume of that name.
    - forEach: >-
        object.spec.?nodeSets.orValue([]).map(nodes,
        (size(nodes.?volumeClaimTemplates.orValue([])) > 0 ? nodes.volumeClaimTemplates :
        nodes.?podTemplate.?spec.?volumes.orValue([]).exists(volume, volume.name == 'elasticsearch-data') ? [] : [variables.defaultTemplate]).
        map(template, {'nodes': nodes, 'template': template})).flatten()
      name: item.template.metadata.name + '-' + object.metadata.name + '-es-' + item.nodes.name + '-' + string(replica)
      replicas: item.nodes.?count.orValue(0)
      resized: "true"
      fields: {metadata: item.template.metadata, spec: "item.template.?spec"}
  pods:
    - forEach: object.spec.?nodeSets.orValue([])
      name: object.metadata.name + '-es-' + item.name + '-' + string(replica)
      replicas: item.?count.orValue(0)
      fields: {spec: "item.?podTemplate.?spec"}
tests:
  - name: the default, a template, and a volume in its place
    object:
      apiVersion: elasticsearch.k8s.elastic.co/v1
      kind: Elasticsearch
      metadata: {name: logs}
      spec:
        nodeSets:
          - {name: master, count: 1}
          - {name: hot, count: 2, volumeClaimTemplates: [{metadata: {name: elasticsearch-data}, spec: {storageClassName: fast}}]}
          - {name: edge, count: 1, podTemplate: {spec: {volumes: [{name: elasticsearch-data, emptyDir: {}}]}}}
    claims:
      - names: [elasticsearch-data-logs-es-master-0]
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      - names: [elasticsearch-data-logs-es-hot-0, elasticsearch-data-logs-es-hot-1]
        spec: {storageClassName: fast}
