# The arena's reference run, behind the figures in docs/arena.md:
#   kingmaker demo --config conf/arena.yaml --out data/arena
arena:
  demo:
    matches: 300
    coarse_matches: 6000
    policy_steps: 4000
