# Posts what a pull request would do to each cluster, and fails if it brings a blocker.
# It needs no cluster credentials. Make "upkeep check" a required status check.
name: upkeep
on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: upkeep-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    name: upkeep check
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      GH_REPO: ${{ github.repository }}
      UPKEEP_PATH: "."
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # --base looks for the merge base
          persist-credentials: false

      # upkeep has no published release yet, so this takes your own build from this repository's releases:
      #   CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build ./cmd/upkeep    # in upkeep's source
      #   gh release create upkeep ./upkeep --notes '' --repo OWNER/THIS-REPOSITORY
      - name: Install upkeep
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download upkeep --pattern upkeep --dir "$RUNNER_TEMP/bin" # change this line to get it elsewhere
          chmod +x "$RUNNER_TEMP/bin/upkeep"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Check
        env:
          UPKEEP_GIT_TOKEN: ${{ github.token }} # to look for a statusBranch that the checkout lacks
        run: upkeep check --base "origin/$GITHUB_BASE_REF" --diff -o markdown >"$RUNNER_TEMP/plan.md"

      - name: Show the plan in the job summary
        if: ${{ !cancelled() }}
        run: |
          # Without this, the comment would go on showing the plan of an earlier commit.
          test -s "$RUNNER_TEMP/plan.md" || printf '<!-- upkeep -->\nupkeep could not check this change. The log of its job says why.\n' >"$RUNNER_TEMP/plan.md"
          cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"

      # A fork's token cannot comment.
      - name: Post the plan
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- upkeep -->"))) | .id'
          ids=$(gh api "repos/$GH_REPO/issues/$NUMBER/comments" --paginate --jq "$ours")
          if [ -n "$ids" ]; then
            gh api "repos/$GH_REPO/issues/comments/${ids%%$'\n'*}" --method PATCH --field "body=@$RUNNER_TEMP/plan.md" --silent
          else
            gh api "repos/$GH_REPO/issues/$NUMBER/comments" --method POST --field "body=@$RUNNER_TEMP/plan.md" --silent
          fi
