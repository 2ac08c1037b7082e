# One stays up while a node is drained.
admissionController:
  replicas: 2
