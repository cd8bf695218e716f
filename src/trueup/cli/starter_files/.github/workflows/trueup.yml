# Validates each pull request. To have its plan posted too, give the repository
#   - the variable TRUEUP_URL: the daemon's address;
#   - the secret TRUEUP_TOKEN: from `trueup token create ci --role planner`.
# To have its changed suites run on real data, add the secret TRUEUP_DATASOURCE_WAREHOUSE: the database's URL.
# Whoever can push a branch can read it, so give it a read-only user.
name: trueup
on: pull_request
env:
  # Where pip finds trueup: a wheel's URL, or git+https://... It stands here so that a fork has it too.
  TRUEUP_PACKAGE: ""
  # The daemon's sources that read this repository, with spaces between. Each gets one comment.
  SOURCES: default
permissions:
  contents: read
concurrency:
  group: trueup-${{ github.event.pull_request.number }}
  cancel-in-progress: true # or an older plan could replace a newer one
jobs:
  validate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base branch as its first parent
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "${TRUEUP_PACKAGE:?fill it in at the top of this workflow}"
      - run: trueup validate . --base HEAD^1 --format github
      - name: Run the changed suites
        env:
          # One for each connection of trueup.yaml.
          TRUEUP_DATASOURCE_WAREHOUSE: ${{ secrets.TRUEUP_DATASOURCE_WAREHOUSE }}
        run: |
          if [ -z "$TRUEUP_DATASOURCE_WAREHOUSE" ]; then
            echo "No checks: this run does not have the secret TRUEUP_DATASOURCE_WAREHOUSE."
            exit 0
          fi
          pip install "trueup[checks]" # adds to the trueup that is installed; some databases need another extra
          trueup check . --base HEAD^1 --format github

  plan:
    # A fork's pull request gets no secrets, and may not comment.
    if: vars.TRUEUP_URL != '' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4 # only for a TRUEUP_PACKAGE that is a path in this repository
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "${TRUEUP_PACKAGE:?fill it in at the top of this workflow}"
      - name: Post the plan
        env:
          TRUEUP_URL: ${{ vars.TRUEUP_URL }}
          TRUEUP_TOKEN: ${{ secrets.TRUEUP_TOKEN }}
          TRUEUP_FORGE_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          if [ -z "$TRUEUP_TOKEN" ]; then
            echo "No plan: this run does not have the secret TRUEUP_TOKEN."
            exit 0
          fi
          plan=$(mktemp)
          for source in $SOURCES; do
            # Exits 2 and 3 are plans too: one with changes, and one with a hold or a refusal.
            trueup plan --name "$source" --ref "refs/pull/$NUMBER/merge" --format markdown >"$plan" || [ $? -lt 4 ]
            trueup comment "$plan" --forge github --api-url "$GITHUB_API_URL" \
              --repository "$GITHUB_REPOSITORY" --number "$NUMBER"
          done
