crds:
  enabled: true
# A home resolver often answers for your domain itself, and would never show the challenge record.
dns01RecursiveNameservers: 1.1.1.1:53,1.0.0.1:53
dns01RecursiveNameserversOnly: true
