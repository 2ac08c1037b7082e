# shellcheck shell=sh
tree /srv/behind /srv/modified /srv/frozen /srv/dev /srv/shallow /srv/pinned /opt/packed.tar
for repository in /srv/*; do
  echo "$repository $(git -C "$repository" rev-parse --abbrev-ref HEAD) $(git -C "$repository" rev-list --count HEAD)"
done
git -C /srv/current tag
git -C /srv/retagged rev-parse 'v1^{commit}'
git -C /srv/parted rev-parse --absolute-git-dir
