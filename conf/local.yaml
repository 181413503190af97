# One machine, with the least waiting: training runs inside the command, with no Ray start-up and no checkpoints.
#   kingmaker train joint --data data/lake --config conf/local.yaml
spark:
  master: local[*]
ray:
  enabled: false
