name: tilecheck
description: Finds shared-memory faults in CUDA kernels without a GPU, and annotates them
inputs:
  arguments:
    description: What follows `tilecheck lint`, one argument on each line
    default: .
  sarif:
    description: A file to write SARIF to as well, for code scanning
    default: ""
runs:
  using: composite
  steps:
    - id: sources
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../.."
        echo "toolchain=$(sha256sum <environment.yml | cut -c1-16)" >>"$GITHUB_OUTPUT"
        echo "code=$(find CMakeLists.txt include lib sim tools -type f | sort | xargs cat | sha256sum | cut -c1-16)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: |
          ~/.cache/tilecheck/toolchain-*
          ~/.cache/tilecheck/ccache
        key: tilecheck-${{ steps.sources.outputs.toolchain }}-${{ steps.sources.outputs.code }}
        restore-keys: tilecheck-${{ steps.sources.outputs.toolchain }}-
    # Built and saved before the check, as actions/cache saves nothing in a job that fails.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/../../tilecheck" --version'
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: |
          ~/.cache/tilecheck/toolchain-*
          ~/.cache/tilecheck/ccache
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        SARIF: ${{ inputs.sarif }}
      run: '"$GITHUB_ACTION_PATH/lint"'
