# Your own components, which playbooks/noble.yml installs and Argo CD can take over like the shipped ones.
# Each has its values in bootstrap/NAME/values.yaml. docs/platform.md lists the other keys.
#
# gitea:
#   chart: oci://docker.gitea.com/charts/gitea    # or https://REPOSITORY/NAME
#   version: "12.4.0"
#   needs: [longhorn]
#   secrets:
#     gitea-admin: {password: GITEA_PASSWORD}     # a name in .env
