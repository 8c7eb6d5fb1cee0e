name: CI

on:
  push:
    branches: [main]
  pull_request:

jobs:
  checks:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # Debian, whose Chromium the page tests use
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  other-systems:  # the newcomer's path, on two cores so that worker processes start too
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash  # which stops at the first command that fails
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --constraint constraints.txt ".[gym]"
      - run: |
          zerocoach train tictactoe --iterations 1 --threads 2 --out runs/board
          zerocoach train tictactoe --iterations 2 --threads 2 --out runs/board
          zerocoach pit runs/board random --games 10
          zerocoach train gym:CartPole-v1:pixels=16 --steps 200 --threads 2 --out runs/pole
          zerocoach evaluate runs/pole --episodes 2 --gif pole.gif
