# For the servers of infra/compose.yaml; copy it and put in your own addresses. See docs/clusters.md.
spark:
  master: spark://spark-master:7077
  conf:
    spark.executor.memory: 1g  # the work is done in Python, beside the JVM
train:
  checkpoints: s3://kingmaker/checkpoints  # every node must reach it
  checkpoint_every_s: 300
