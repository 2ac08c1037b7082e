# Publishes the packages of a tag such as v0.2.0. This has been checked with actionlint, and has never run.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    strategy:
      matrix:
        # A Linux program needs a glibc as new as the one that it was built with, so these are old.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install the Rust of Cargo.toml
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal
          rustup default "$rust"

      - name: Build and pack
        run: scripts/package --out dist

      - name: Try the tarball, and require the tag's version
        run: |
          tar -xzf dist/*.tar.gz --strip-components 1 -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          test "$(bin/rplay --version)" = "rplay ${GITHUB_REF_NAME#v}"
          bin/rplay init site
          cd site
          ../bin/rplay talos validate

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  publish:
    needs: package
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4

      - name: Check the sums, and publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          for folder in */; do
            (cd "$folder" && sha256sum --check SHA256SUMS)
          done
          cat ./*/SHA256SUMS >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "CHANGELOG.md has the changes and the upgrade steps." \
            ./*/rplay* SHA256SUMS
