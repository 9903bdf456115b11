# The quick tests on each system, and for a tag such as v1.2.3, a release with the packages.
name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      # The tests compare the header byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os == 'Windows'
        run: |
          choco install --no-progress nasm
          echo 'C:\Program Files\NASM' >>"$GITHUB_PATH"
      - run: .ci/quick

  # Only a Mac can link for macOS, and it builds for the others too, so that each package has every platform.
  release:
    if: github.ref_type == 'tag'
    needs: quick
    runs-on: macos-latest
    timeout-minutes: 120
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-go@v6
        with:
          go-version-file: bindings/go/go.mod
          cache: false
      - uses: actions/setup-dotnet@v5
        with:
          dotnet-version: "8.0.x"
      - run: |
          brew install make mingw-w64 nasm
          rustup target add x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-pc-windows-gnu
      - name: The tag is the version in Cargo.toml
        run: test "$GITHUB_REF_NAME" = "v$(gmake -s version)"
      - run: gmake packages PLATFORMS="aarch64-macos aarch64-linux x86_64-linux x86_64-windows"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
