# Labels a repository's issues with no server. Copy it to .github/workflows/tagloop.yml, and set
# the repository variable TAGLOOP_SOURCE to a tagloop commit, as in git+https://HOST/PATH@COMMIT.
name: tagloop

on:
  schedule:
    - cron: "7,37 * * * *"
  issues:
    types: [opened]
  workflow_dispatch:

permissions:
  issues: write

# One pass at a time, because each starts from the data that the last one saved.
concurrency: tagloop

jobs:
  label:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"

      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.TAGLOOP_SOURCE }}

      - uses: actions/cache/restore@v4
        with:
          path: tagloop-data
          key: tagloop-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: tagloop-

      # Read the log of a few runs before you add --apply.
      - run: tagloop connect github --repository "$GITHUB_REPOSITORY" --url "$GITHUB_API_URL" --once
        timeout-minutes: 25
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          TAGLOOP_AUTO_THRESHOLD: "0.9"

      # A pass that was cut short has saved its place, so its data is kept too.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: tagloop-data
          key: tagloop-${{ github.run_id }}-${{ github.run_attempt }}
