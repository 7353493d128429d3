images:
  # Where `npm run images` pushed tunelet-operator and tunelet-sidecar, such as registry.example/ml.
  registry: ''
  # Empty means the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  # For the operator's pods. A trial's pod takes its pull secrets from its template or its ServiceAccount.
  pullSecrets: []

# The namespaces in which Experiments run. Empty means all. With a list, the operator gets a Role in each of them.
watchNamespaces: []

operator:
  # A full image reference, instead of images.registry and images.tag.
  image: ''
  # One leads, and the others stand by.
  replicas: 1
  logLevel: info
  # The limit on requests to the API server: per second, and in one burst.
  apiQps: 300
  apiBurst: 600
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 2Gi}
  podAnnotations: {}
  podLabels: {}
  # No user is set, so that OpenShift can pick one. The image's own is 65532.
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []
  # Empty prefers a different node for each replica.
  affinity: {}
  extraEnv: []

sidecar:
  # A full image reference, instead of images.registry and images.tag.
  image: ''
  # Added to each trial pod, and adapted to its template and its namespace's LimitRanges.
  resources:
    requests: {cpu: 50m, memory: 96Mi}
    limits: {memory: 512Mi}

prometheus:
  # The server that answers an Experiment's metrics.prometheus queries. Trial pods have to reach it.
  url: ''
  # Sends the token of the trial pod's ServiceAccount with each query, as OpenShift requires. It needs https.
  sendToken: false

monitoring:
  # The prometheus.io annotations, on the operator's pods and on trial pods.
  annotations: true
  # These three need the Prometheus Operator's CRDs. Its Prometheus often selects by `labels`.
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  # With `namespaces`, each of those gets a PodMonitor of its own. OpenShift needs that, and there the default is watchNamespaces.
  podMonitor: {enabled: false, interval: 15s, labels: {}, namespaces: []}
  prometheusRule: {enabled: false, labels: {}}
  # ConfigMaps for Grafana's dashboard sidecar. An empty namespace means the release's.
  dashboards:
    enabled: true
    namespace: ''
    labels: {grafana_dashboard: '1'}
    annotations: {}

networkPolicy:
  # Allows only the operator and the scrapers to connect to the operator's pods and to trial pods.
  enabled: false
  # NetworkPolicy peers that may read metrics.
  scrapers:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  # The namespaces that get the policy for trial pods. Empty means watchNamespaces.
  trialNamespaces: []

rbac:
  # Lets holders of the built-in view, edit and admin roles use Experiments.
  aggregate: true
  # Lets the operator list nodes and read their Leases, to notice a lost node sooner, and to refuse a trial that is too
  # large for every node.
  readNodes: true

crds:
  # Turn it off for a second release in one cluster. An uninstall never removes the CRDs.
  install: true
