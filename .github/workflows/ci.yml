name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Ubuntu forbids them even inside a container, and the grader's sandbox is made of one.
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      # .ci/run wants to be root on Debian. --privileged lets bubblewrap mount file systems, and
      # --init collects the daemons that the tests kill. git must trust the runner's checkout.
      - name: Lint and test
        run: >-
          docker run --rm --privileged --init --shm-size=1g
          --volume "$PWD:/labkit" --workdir /labkit
          --env GIT_CONFIG_COUNT=1
          --env GIT_CONFIG_KEY_0=safe.directory --env GIT_CONFIG_VALUE_0=/labkit
          debian:12 .ci/run
