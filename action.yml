name: tfmigrate check
description: Fails a pull request that would destroy or misplace a Terraform object. Needs no engine, state or credentials.

inputs:
  directory:
    description: A root, a module, or any folder above them.
    default: .
  base:
    description: The commit to compare with. By default, the pull request's target branch, or the commit before a push.
    default: ""
  strict:
    description: With "true", destroying an object that no removed block names is an error.
    default: "false"
  exclude:
    description: Globs of roots to leave out, one on each line.
    default: ""
  binary:
    description: The path of a tfmigrate that is already installed. By default, this action's own source is built with cargo.
    default: ""

outputs:
  comment:
    description: The path of the report in Markdown, for a pull request comment.
    value: ${{ steps.check.outputs.comment }}

runs:
  using: composite
  steps:
    # The inputs reach the script as variables, so that no shell reads them as code.
    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/github"'
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_BINARY: ${{ inputs.binary }}
        EVENT_BASE: ${{ github.event.merge_group.base_sha || github.event.before }}
