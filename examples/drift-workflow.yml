# Copy to .github/workflows/drift.yml. It expects a locked drift plan whose batch is
#   [data]
#   path = "${DRIFT_BATCH}"
# in a project of its own, so that pull requests, which have no batch, do not run it.
name: Drift

on:
  schedule:
    - cron: "17 6 * * 1" # Mondays, once the week is whole
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    working-directory: monitoring # the folder that holds the drift plan's gates/ and a pytest.ini

jobs:
  drift:
    runs-on: self-hosted # patient rows stay on your own machines
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: python -m pip install -r requirements.txt # pins pytest-clingate and the system's own packages
      - name: Export the last four weeks
        run: |
          echo "DRIFT_BATCH=$RUNNER_TEMP/batch.csv" >> "$GITHUB_ENV"
          ./export-batch "$RUNNER_TEMP/batch.csv" # your own script
      - name: Compare them with the reference
        run: python -m pytest --clingate --clingate-report
      - name: Check that the result is complete
        run: clingate verify
      - name: Keep the report, which holds aggregate figures only
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: drift-report
          path: monitoring/clingate-report/
      - name: Remove the batch
        if: ${{ always() }}
        run: rm -f "$RUNNER_TEMP/batch.csv"
