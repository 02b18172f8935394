name: Gates

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: gates-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gates:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # for one comment; a fork's token stays read-only
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the base must be in the clone
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: make setup
      - id: gates
        uses: ./
        with:
          python: .venv/bin/python
          install: "false"
          args: --clingate-report
      - if: ${{ !cancelled() && steps.gates.outputs.folder }}
        uses: actions/upload-artifact@v4
        with:
          name: clingate-report
          path: ${{ steps.gates.outputs.folder }}
