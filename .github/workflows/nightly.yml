name: nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: A figure whose change is meant. * stands for any text.
permissions: {}
concurrency:
  group: nightly # each run must see the history that the last one saved
  cancel-in-progress: false
jobs:
  # This job runs other people's newest code, so it holds no token that can write.
  measure:
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # brings the history's branch too
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: lts/*
      - name: Prepare for the agents
        continue-on-error: true
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 # for `unshare --net`
          sudo apt-get update -qq
          sudo apt-get install -qq ripgrep
      - run: scripts/history_branch.sh restore results/history.jsonl
      - run: make nightly
        env:
          ACCEPT: ${{ inputs.accept }}
      - name: Write the job summary
        if: always() && hashFiles('results/nightly/report.md') != ''
        # A summary cannot show a local image. The chart is in the artifact.
        run: grep -v '^!\[' results/nightly/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: nightly
          overwrite: true
          path: |
            results/history.jsonl
            results/nightly
            results/agents

  # A fresh machine, which runs only our script and treats the artifact as data.
  record:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: nightly
          path: ${{ runner.temp }}/nightly
      - run: scripts/history_branch.sh save "$RUNNER_TEMP/nightly/history.jsonl"
