name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        parts: [lint unit local, cluster]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24, cache: npm }
      - uses: mamba-org/setup-micromamba@v2
        with: { micromamba-binary-path: "${{ runner.temp }}/bin/micromamba", init-shell: none }
      - name: Install the system packages
        run: |
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends promtool
          # The runner has Chrome, and Ubuntu's chromium is only a snap.
          command -v chromium || ln -s "$(command -v google-chrome)" "$RUNNER_TEMP/bin/chromium"
          # Tests mount file systems and cut off the network in user namespaces, which Ubuntu restricts.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm test -- --no-skips ${{ matrix.parts }}
  simulator:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24, cache: npm }
      - run: node scripts/bootstrap.mjs e2e/simulator/main.ts
