# Your own components, which playbooks/noble.yml installs and Argo CD can take over like the shipped ones.
# Each has its values in bootstrap/NAME/values.yaml.
# Other keys are namespace, namespace_labels, waits, manifests, ignore_differences and plain_http.
#
# gitea:
#   chart: oci://docker.gitea.com/charts/gitea    # or https://REPOSITORY/NAME
#   version: "12.4.0"
#   needs: [longhorn]
#   secrets:
#     gitea-admin: {password: GITEA_PASSWORD}     # a name in .env
