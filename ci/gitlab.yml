# Runs `tfmigrate check` on each merge request and branch. docs/ci.md says how to include it.
tfmigrate-check:
  # Every pipeline has this stage, whatever its `stages` are.
  stage: .pre
  image: rust:1
  # A default before_script, cache or service is for the project's own image.
  inherit:
    default: [tags, retry, interruptible, timeout]
  # A pipeline with only this stage does not run, and jobs with no rules are only in a branch's pipeline.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  # A job's variables win over those at the top of the file, so the script has the defaults.
  variables:
    GIT_DEPTH: "0"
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
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}
      if [ -z "$base" ]; then
        base=origin/$CI_DEFAULT_BRANCH
        git fetch --quiet origin "+refs/heads/$CI_DEFAULT_BRANCH:refs/remotes/$base"
      fi
      set -- "--base=$base"
      if [ "${TFMIGRATE_STRICT:-}" = true ]; then
        set -- "$@" --strict
      fi
      tfmigrate check "$@" --format markdown -- "${TFMIGRATE_DIRECTORY:-.}" >tfmigrate.md || [ $? = 3 ]
      tfmigrate check "$@" -- "${TFMIGRATE_DIRECTORY:-.}"
  artifacts:
    when: always
    expose_as: tfmigrate
    paths: [tfmigrate.md]
