deployment:
  replicas: 2
service:
  spec:
    type: LoadBalancer
ports:
  web:
    http:
      redirections:
        entryPoint:
          to: websecure
          scheme: https
          permanent: true
