name: pytest-clingate
description: Run the locked clinical gates, and hold a pull request to its base.

inputs:
  base:
    description: The ref whose plans and predictions bind. By default, a pull request's base.
  pinned-base:
    description: A release tag to compare with too, against slow decline.
  base-predictions:
    description: The base's predictions, where they are made elsewhere. One [PLAN][@REF]=TABLE on each line.
  working-directory:
    description: The folder that holds gates/.
    default: .
  args:
    description: More arguments for pytest, separated by spaces, such as "-n auto --clingate-report".
  python:
    description: The interpreter that has your system's dependencies.
    default: python
  install:
    description: Whether to install pytest-clingate, from this action's own commit.
    default: "true"
  extras:
    description: Extras to install with it, such as "tiers,sas".
  comment:
    description: "Whether to keep one comment on the pull request. It needs `pull-requests: write`."
    default: "true"
  comment-key:
    description: Tells the comments of several jobs apart. By default, the working directory.
  token:
    description: Only the step that comments receives it.
    default: ${{ github.token }}

outputs:
  folder:
    description: Holds result.json, summary.md, gates.csv and junit.xml.
    value: ${{ steps.prepare.outputs.folder }}

# Inputs reach the shell through the environment alone, so that none is ever run as code.
runs:
  using: composite
  steps:
    - id: prepare
      name: Prepare
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
        INSTALL: ${{ inputs.install }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        # A new folder, so that no committed or earlier result can be taken for this run's.
        echo "folder=$RUNNER_TEMP/clingate-$RANDOM-$RANDOM" >> "$GITHUB_OUTPUT"
        if [ "$INSTALL" = true ]; then
          "$PYTHON" -m pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        fi

    - id: gates
      name: Run the gates
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ inputs.python }}
        FOLDER: ${{ steps.prepare.outputs.folder }}
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        PINNED: ${{ inputs.pinned-base }}
        TABLES: ${{ inputs.base-predictions }}
        ARGS: ${{ inputs.args }}
      run: |
        # The event's base can be older than the one that GitHub merged the pull request into.
        if [ -z "$BASE" ] && [ "$GITHUB_EVENT_NAME" = pull_request ] && [ "$(git rev-parse HEAD)" = "$GITHUB_SHA" ]; then
          BASE=$(git rev-parse --verify --quiet HEAD^1 || true)
        fi
        BASE=${BASE:-$EVENT_BASE}
        options=(--clingate "--clingate-out=$FOLDER" "--junitxml=$FOLDER/junit.xml" -o junit_family=xunit1)
        if [ -n "$BASE" ]; then
          options+=("--clingate-base=$BASE")
          if [ -n "$PINNED" ]; then options+=("--clingate-base=$PINNED"); fi
          while IFS= read -r table; do
            if [ -n "$table" ]; then options+=("--clingate-base-predictions=$table"); fi
          done <<< "$TABLES"
        fi
        if [ -d gates ]; then options+=(gates); fi
        set -f
        # shellcheck disable=SC2086
        "$PYTHON" -m pytest "${options[@]}" $ARGS

    - id: verify
      name: Verify the result
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ inputs.python }}
        FOLDER: ${{ steps.prepare.outputs.folder }}
      run: |
        "$PYTHON" -m pytest_clingate verify "$FOLDER"

    - id: summary
      name: Write the summary and annotations
      if: ${{ !cancelled() && steps.prepare.outcome == 'success' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ inputs.python }}
        PYTHONUTF8: "1"
        FOLDER: ${{ steps.prepare.outputs.folder }}
        VERIFIED: ${{ steps.verify.outcome }}
      run: |
        options=("$FOLDER" --comment "$FOLDER.md")
        if [ "$VERIFIED" != success ]; then options+=(--failed); fi
        "$PYTHON" -m pytest_clingate.reports.github "${options[@]}"

    - id: comment
      name: Comment on the pull request
      if: ${{ !cancelled() && steps.summary.outcome == 'success' && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ inputs.python }}
        FOLDER: ${{ steps.prepare.outputs.folder }}
        NUMBER: ${{ github.event.pull_request.number }}
        KEY: ${{ inputs.comment-key || inputs.working-directory }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        "$PYTHON" -I -S "$GITHUB_ACTION_PATH/.github/action/comment.py" "$FOLDER.md" "$NUMBER" "$KEY"
