# One run, on a cluster that is removed afterwards. Its results stay in the bucket.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: icarus-foragers
spec:
  entrypoint: icarus run forager --agents 3000 --episodes 6 --layout packed --address auto --out s3://runs/foragers
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token, secretName: icarus-token } # with the key auth_token
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: { num-cpus: "0" }
      template:
        spec:
          securityContext: &pod { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: RuntimeDefault } }
          containers:
            - name: head
              image: &image icarus:0.1.0 # yours, in a registry that the cluster can reach
              envFrom: &store [{ secretRef: { name: icarus-store } }]
              securityContext: &container { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
              resources: { requests: { cpu: 1, memory: 4Gi }, limits: { memory: 4Gi } }
    workerGroupSpecs:
      - groupName: workers
        replicas: 3
        minReplicas: 1
        maxReplicas: 100
        rayStartParams: {}
        template:
          spec:
            securityContext: *pod
            containers:
              - name: worker
                image: *image
                envFrom: *store
                securityContext: *container
                resources: { requests: { cpu: 2, memory: 4Gi }, limits: { cpu: 2, memory: 4Gi } }
