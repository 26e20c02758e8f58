name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run

  # One abi3 wheel per platform serves every Python from 3.11 on, so each is tested on a later one.
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: auto
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist
      - name: Install the wheel
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install --group test "$(ls dist/*.whl)[all]"
      - if: runner.os != 'Windows'
        run: python -m pytest --numprocesses auto
      # Other files test signals, forks and pipes that Windows lacks.
      - if: runner.os == 'Windows'
        run: >
          python -m pytest --numprocesses auto
          tests/test_{matrix,observations,metrics,dendrogram,linkage,sklearn,gh,package}.py
      - run: python tests/digests.py | tr -d '\r' > digests.txt
      - uses: actions/upload-artifact@v4
        with:
          name: digests-${{ matrix.os }}
          path: digests.txt

  same-bits:
    needs: wheels
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: digests-*
      - run: diff --from-file=digests-ubuntu-latest/digests.txt digests-*/digests.txt

  sdist:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - run: python -m pip install "$(ls dist/*.tar.gz)[sklearn]"
      - run: python examples/demo.py
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
