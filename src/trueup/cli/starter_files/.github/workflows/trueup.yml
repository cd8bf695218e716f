# Set the repository variable TRUEUP_PACKAGE to where pip finds trueup: a wheel's URL, or git+https://...
name: trueup
on: pull_request
permissions:
  contents: read
jobs:
  validate:
    runs-on: ubuntu-latest
    env:
      PACKAGE: ${{ vars.TRUEUP_PACKAGE }}
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # --base reads the commit that the pull request starts from
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "${PACKAGE:?set the repository variable TRUEUP_PACKAGE}"
      - run: trueup validate . --base "$BASE" --format github
