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
