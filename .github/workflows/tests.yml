name: Tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  pinned:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: .ci/run
  newest:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.x"}
      - run: pip install ".[dev]"
      - run: pytest --numprocesses auto --dist loadfile
