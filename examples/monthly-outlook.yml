# Copy to .github/workflows/ in a repository of your own, and set its variable TRADEWIND_URL to Tradewind's git URL.
name: Monthly outlook
on:
  schedule:
    - cron: "0 6 12 * *"  # by the 12th, the providers have usually published last month
  workflow_dispatch:
permissions:
  contents: write
jobs:
  issue:
    runs-on: ubuntu-latest
    env:
      TRADEWIND_URL: ${{ vars.TRADEWIND_URL }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.x"}
      - run: pip install "git+$TRADEWIND_URL"
      - run: tradewind outlook --out issued
      - name: Keep it, if the data were current
        run: |
          jq --exit-status '.status == "current"' issued/outlook.json
          folder="outlook-$(jq --raw-output .init issued/outlook.json)"
          test ! -e "$folder"  # what was issued is never replaced
          mv issued "$folder"
          git add "$folder"
          git -c user.name=outlook -c user.email=outlook@example.org commit --message "Issue $folder"
          git push
