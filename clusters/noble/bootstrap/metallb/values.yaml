# Addresses are announced over ARP, which needs no BGP router.
frrk8s:
  enabled: false
speaker:
  # Announce from control planes too, even where Talos has labelled them as excluded.
  ignoreExcludeLB: true
