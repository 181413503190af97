# One policy per hero on two nodes of four GPUs. Put in your image, bucket and heroes; see docs/clusters.md.
# The Secret `kingmaker` holds MLFLOW_TRACKING_URI and the AWS_ variables, so that they stay out of the job's logs.
# The nodes need NVIDIA's driver 580 or later.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: kingmaker-policy
spec:
  entrypoint: >-
    kingmaker train policy --data s3://kingmaker/lake --game hok --hero 141 199 --workers 8
    --config /home/kingmaker/conf/cluster.yaml --set train.batch_size=2048
    --set train.checkpoints=s3://kingmaker/checkpoints
  backoffLimit: 2  # a new cluster carries on from the last checkpoint, in the same MLflow run
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # it runs the driver, and no worker
      template:
        spec:
          containers:
            - name: ray-head
              image: &image registry.example.com/kingmaker:0.3.0
              envFrom: &secrets
                - secretRef:
                    name: kingmaker
              resources:
                limits: {cpu: "8", memory: 32Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-node
                image: *image
                envFrom: *secrets
                resources:
                  limits: {cpu: "32", memory: 128Gi, nvidia.com/gpu: "4"}
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
