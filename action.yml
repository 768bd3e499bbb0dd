name: donegate
description: Runs one tick of a contract, writes the job's summary and keeps the signed receipt. It fails unless the work is done.

inputs:
  contract:
    description: A contract, or its folder. The default is the nearest done.toml upwards.
    default: ""
  vars:
    description: The values of its variables, as NAME=VALUE on a line each.
    default: ""
  trusted:
    description: The commit whose contract, protected files and tests the work is held to. If it is empty, the checkout is trusted.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  signing-key:
    description: A private key as PEM, from a secret. Commands then run only if they are confined. The default is a new key.
    default: ""
  nonce:
    description: Text to bind into the verdict, for `donegate verify --nonce`.
    default: ${{ github.run_id }}-${{ github.sha }}
  artifact:
    description: The name of the artifact that has the receipt and the public key.
    default: donegate-receipt
  release:
    description: A URL or a folder with the archive and SHA256SUMS. The default is this version's release in the action's repository.
    default: ""

outputs:
  verdict:
    description: done, not-done or blocked; none after an error.
    value: ${{ steps.tick.outputs.verdict }}
  receipt:
    description: The receipt's path, if there is a verdict.
    value: ${{ steps.tick.outputs.receipt }}

runs:
  using: composite
  steps:
    - name: Install donegate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packages/action/install"'
      env:
        RELEASE: ${{ inputs.release }}
        REPOSITORY: ${{ github.action_repository }}
    - name: Run a tick
      id: tick
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/packages/action/tick"
      env:
        CONTRACT: ${{ inputs.contract }}
        VARS: ${{ inputs.vars }}
        TRUSTED: ${{ inputs.trusted }}
        SIGNING_KEY: ${{ inputs.signing-key }}
        NONCE: ${{ inputs.nonce }}
    - name: Keep the receipt
      if: ${{ !cancelled() && steps.tick.outputs.records }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.tick.outputs.records }}
        if-no-files-found: error
        overwrite: true
