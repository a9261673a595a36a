name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET"
          cargo +stable build --release --locked --target "$TARGET" --bin ccmctl
      - name: Pack
        run: |
          name=ccmctl-$GITHUB_REF_NAME-$TARGET
          mkdir "$name"
          cp -R "target/$TARGET/release/ccmctl" README.md CHANGELOG.md LICENSE completions docs man "$name"
          mkdir "$name/testdata"
          cp testdata/aws-1.25.json "$name/testdata"
          ln -s ccmctl "$name/kubectl-ccm"
          tar -czf "$name.tar.gz" "$name"
      - name: Try what was packed
        run: |
          cd "ccmctl-$GITHUB_REF_NAME-$TARGET"
          test "$(./ccmctl --version)" = "ccmctl ${GITHUB_REF_NAME#v}"
          ./kubectl-ccm migrate --dry-run --from testdata/aws-1.25.json | diff ../testdata/aws-1.25.dry-run.txt -
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          notes="See [the changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "$notes" ./*.tar.gz SHA256SUMS
