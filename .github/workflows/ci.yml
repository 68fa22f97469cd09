name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's packages.
    container:
      image: node:26-bookworm
      # The tests of managed settings mount over /etc in a private mount namespace.
      options: --init --shm-size=1g --cap-add=SYS_ADMIN --security-opt=apparmor=unconfined
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
