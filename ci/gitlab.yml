# Runs `tfmigrate check` on each merge request. docs/ci.md says how to include it.
tfmigrate-check:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    TFMIGRATE_DIRECTORY: .
    TFMIGRATE_STRICT: "false"
  cache:
    key: tfmigrate-$TFMIGRATE_REV
    paths: [.tfmigrate-install]
    when: always
  script:
    - |
      PATH=$PATH:$PWD/.tfmigrate-install/bin
      if ! command -v tfmigrate >/dev/null; then
        # This project's URL has the job's token in it.
        source=$(mktemp -d)
        git clone --quiet "${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}$TFMIGRATE_PROJECT.git" "$source"
        git -C "$source" checkout --quiet "$TFMIGRATE_REV"
        cargo install --quiet --locked --root .tfmigrate-install --path "$source"
      fi
      # In a merged results pipeline, HEAD already has the tip of the target branch.
      set -- "--base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      if [ "$TFMIGRATE_STRICT" = true ]; then
        set -- "$@" --strict
      fi
      tfmigrate check "$@" --format markdown -- "$TFMIGRATE_DIRECTORY" >tfmigrate.md || [ $? = 3 ]
      tfmigrate check "$@" -- "$TFMIGRATE_DIRECTORY"
  artifacts:
    when: always
    expose_as: tfmigrate
    paths: [tfmigrate.md]
