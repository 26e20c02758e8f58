# Every target sets up what it needs in .venv. Python 3.11 or later and Rust must be present.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
export VIRTUAL_ENV := $(VENV)
export PATH := $(VENV)/bin:$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
RUN := "$(VENV)/bin/python" -m

# Folders are listed too, so that deleting a file also causes a rebuild.
RUST_SOURCES := Cargo.toml Cargo.lock $(shell find rust)

.PHONY: demo test lint bench chart clean
.NOTPARALLEL:

demo: .venv/built
	.venv/bin/python examples/demo.py

test: .venv/built .venv/group-test
	cargo test --locked --package ultralink-core
	$(RUN) pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: .venv/built .venv/group-lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) mypy.stubtest --mypy-config-file pyproject.toml ultralink._core

bench: .venv/built .venv/group-bench
	.venv/bin/python benches/run.py $(ARGS)

chart: .venv/built
	.venv/bin/python benches/chart.py

clean:
	rm -rf .venv target dist python/ultralink/_core.*

# pip reads dependency groups from version 25.1 on.
.venv/created:
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet "pip>=25.1"
	touch $@

.PRECIOUS: .venv/group-%
.venv/group-%: pyproject.toml .venv/created
	$(RUN) pip install --quiet --group $*
	touch $@

# An editable install, so only changes to Rust need a rebuild. Without isolation, the build sees
# the same interpreter each time, and Cargo keeps what it has compiled.
.venv/built: pyproject.toml $(RUST_SOURCES) .venv/group-build
	@echo "Compiling ultralink. The first time takes a few minutes."
	$(RUN) pip install --quiet --no-build-isolation --editable ".[all]"
	touch $@
