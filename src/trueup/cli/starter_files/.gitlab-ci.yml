# Validates each merge request. To have its plan posted too, give the project these CI/CD variables, masked
# and not protected:
#   - TRUEUP_URL: the daemon's address;
#   - TRUEUP_TOKEN: from `trueup token create ci --role planner`;
#   - TRUEUP_FORGE_TOKEN: a project access token with the scope `api` and the role Reporter.
# To have its changed suites run on real data, add TRUEUP_DATASOURCE_WAREHOUSE too: the database's URL.
# Whoever can push a branch can read it, so give it a read-only user.
.trueup:
  image: python:3.12
  variables:
    # Where pip finds trueup: a wheel's URL, or git+https://... It stands here so that a fork has it too.
    TRUEUP_PACKAGE: ""
    # The daemon's sources that read this repository, with spaces between. Each gets one comment.
    SOURCES: default
    GIT_DEPTH: "0" # --base reads the commit that the merge request starts from
  before_script:
    - pip install "${TRUEUP_PACKAGE:?fill it in at the top of this file}"

trueup-validate:
  extends: .trueup
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # Only a pipeline that runs on the merged result has the first of these.
    - trueup validate . --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"

trueup-check:
  extends: .trueup
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $TRUEUP_DATASOURCE_WAREHOUSE
  script:
    - pip install "trueup[checks]" # adds to the trueup that is installed; some databases need another extra
    - trueup check . --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"

trueup-plan:
  extends: .trueup
  rules:
    # A fork's pipeline does not have the project's variables.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $TRUEUP_TOKEN
  resource_group: trueup-plan-$CI_MERGE_REQUEST_IID # two at once could each post a comment
  script:
    # The branch alone would seem to undo whatever was merged since it began. This has GitLab merge it on trial.
    - |
      curl --fail --silent --show-error --output /dev/null --header "Authorization: Bearer $TRUEUP_FORGE_TOKEN" \
        "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/merge_ref" ||
        { echo "No plan: the merge request has conflicts, or TRUEUP_FORGE_TOKEN may not read it."; exit 1; }
    - |
      set -e
      plan=$(mktemp)
      for source in $SOURCES; do
        # Exits 2 and 3 are plans too: one with changes, and one with a hold or a refusal.
        trueup plan --name "$source" --ref "refs/merge-requests/$CI_MERGE_REQUEST_IID/merge" \
          --format markdown >"$plan" || [ $? -lt 4 ]
        trueup comment "$plan" --forge gitlab --api-url "$CI_API_V4_URL" \
          --repository "$CI_MERGE_REQUEST_PROJECT_ID" --number "$CI_MERGE_REQUEST_IID"
      done
