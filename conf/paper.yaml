# The models as their authors published them. The policy is sized for GPUs.
#   kingmaker train joint --data data/lake --config conf/paper.yaml
joint:
  preset: paper
policy:
  preset: paper
rating:
  preset: published
