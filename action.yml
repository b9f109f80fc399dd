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
    description: With "true", every warning is an error.
    default: "false"
  exclude:
    description: Globs of roots to leave out, one on each line.
    default: ""
  comment:
    description: With "true", the report is posted on the pull request, and updated in place. That needs pull-requests write.
    default: "false"
  token:
    description: For the comment, and to download this action's release.
    default: ${{ github.token }}
  binary:
    description: The path of a tfmigrate that is already installed. By default, this action's own release is used.
    default: ""

outputs:
  comment:
    description: The path of the report in Markdown, for a pull request comment.
    value: ${{ steps.check.outputs.comment }}

# The inputs reach the scripts as variables, so that no shell reads them as code.
runs:
  using: composite
  steps:
    - id: release
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/github-release"'
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        GH_TOKEN: ${{ inputs.token }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - id: cache
      if: steps.release.outputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/tfmigrate-build
        key: tfmigrate-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.source }}
    - id: build
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/github-build"'
      env:
        BINARY: ${{ steps.release.outputs.binary }}
    # At the end of the job it would be saved only if check finds nothing.
    - if: steps.release.outputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/tfmigrate-build
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/github"'
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_COMMENT: ${{ inputs.comment }}
        GH_TOKEN: ${{ inputs.token }}
        BINARY: ${{ steps.build.outputs.binary }}
        EVENT_BASE: ${{ github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
