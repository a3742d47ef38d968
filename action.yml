name: dzplan
description: Lint, run or resume plans for coding agents, or verify the receipts of a change.

inputs:
  command:
    description: lint, run, resume or verify.
    default: lint
  plan:
    description: The plan to run. For lint, paths with one on each line; the default is all plans.
  inputs:
    description: A JSON object of the plan's inputs, or of the answers to its pauses. Values may be untrusted text.
    default: "{}"
  comment:
    description: The comment on those answers.
  flags:
    description: Further arguments for the command, one on each line. Never put untrusted text here.
  project:
    description: The project's root directory, if it is not the top of the repository. Other paths start from it.
  artifact:
    description: The name of the artifact that holds the run.
    default: dzplan-run
  workflow-run:
    description: For resume, the id of the workflow run that has the artifact, if it is not this one.
  token:
    description: With workflow-run, a token that may read that run's artifacts.
    default: ${{ github.token }}
  range:
    description: For verify, the commits to check, such as origin/main..HEAD.
  require:
    description: For verify, the evidence that each changed file needs.
    default: review,check
  signers:
    description: For verify, an SSH list of allowed signers. Without it, signatures are not checked.
  install:
    description: Whether to build dzplan from this action's source. If false, it must be on PATH.
    default: "true"

outputs:
  status:
    description: completed, paused, failed or interrupted for a run; passed or failed for lint and verify.
    value: ${{ steps.dzplan.outputs.status }}
  reason:
    description: Why a run did not complete, such as plan-pause or budget-exhausted.
    value: ${{ steps.dzplan.outputs.reason }}
  exit-code:
    description: dzplan's exit code.
    value: ${{ steps.dzplan.outputs.exit-code }}
  run-id:
    description: The run's id.
    value: ${{ steps.dzplan.outputs.run-id }}
  outputs:
    description: The outputs of a run that completed, as a JSON object.
    value: ${{ steps.dzplan.outputs.outputs }}

# Inputs reach the scripts only as environment variables, so none is ever read as shell code.
runs:
  using: composite
  steps:
    - name: Install dzplan
      if: inputs.install == 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/tools/action/install.sh"

    - name: Download the run
      if: inputs.command == 'resume'
      uses: actions/download-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/dzplan-action/download
        run-id: ${{ inputs.workflow-run || github.run_id }}
        github-token: ${{ inputs.workflow-run && inputs.token || '' }}

    - name: Run dzplan
      id: dzplan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/tools/action/main.sh"
      env:
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_PROJECT: ${{ inputs.project }}
        ACTION_PLAN: ${{ inputs.plan }}
        ACTION_INPUTS: ${{ inputs.inputs }}
        ACTION_COMMENT: ${{ inputs.comment }}
        ACTION_FLAGS: ${{ inputs.flags }}
        ACTION_RANGE: ${{ inputs.range }}
        ACTION_REQUIRE: ${{ inputs.require }}
        ACTION_SIGNERS: ${{ inputs.signers }}

    - name: Write the summary and export the run
      id: report
      if: always() && steps.dzplan.outputs.log != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/tools/action/report.sh"
      env:
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_PROJECT: ${{ inputs.project }}
        ACTION_LOG: ${{ steps.dzplan.outputs.log }}
        ACTION_STATUS: ${{ steps.dzplan.outputs.status }}
        ACTION_RUN_ID: ${{ steps.dzplan.outputs.run-id }}

    - name: Upload the run
      if: always() && steps.report.outputs.archive != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.report.outputs.archive }}
        overwrite: true
        if-no-files-found: error
