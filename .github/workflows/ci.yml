name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default; .ci/run finds the oldest and the newest by name.
          python-version: |
            3.10
            3.13
            3.11
      - run: bash .ci/run
