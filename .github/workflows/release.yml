name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

# One at a time, so that each run sees the looks of the one before.
concurrency:
  group: release
  cancel-in-progress: false

jobs:
  sign-off-folder:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      ledgers: ${{ steps.ledgers.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # earlier looks are read from every branch
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make setup
      - id: gates
        run: .venv/bin/python -m pytest --clingate gates --clingate-release --clingate-report
      - id: verify
        run: .venv/bin/python -m pytest_clingate verify
      - if: ${{ !cancelled() }} # a failing folder can be signed too, as a rejection
        uses: actions/upload-artifact@v4
        with:
          name: sign-off-${{ github.sha }}-${{ github.run_attempt }}
          path: clingate-report
          if-no-files-found: error
      - id: ledgers
        if: ${{ always() }} # a cancelled run has still had its look
        uses: actions/upload-artifact@v4
        with:
          name: ledgers-${{ github.run_attempt }}
          path: gates/**/*.ledger
          if-no-files-found: ignore

  # Only this job can write, and it runs none of the project's code.
  keep-ledgers:
    needs: sign-off-folder
    if: ${{ always() && needs.sign-off-folder.outputs.ledgers }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v5
        with:
          artifact-ids: ${{ needs.sign-off-folder.outputs.ledgers }}
          path: ${{ runner.temp }}/ledgers
      - id: keep
        run: |
          git switch clingate-ledgers || git switch --orphan clingate-ledgers
          mkdir -p gates
          cp -R "$RUNNER_TEMP/ledgers/." gates
          git add 'gates/*.ledger'
          if ! git diff --cached --quiet; then
            git -c user.name=clingate -c user.email=clingate@invalid commit -m "Record the looks of $GITHUB_REF_NAME"
            git push origin clingate-ledgers
          fi
