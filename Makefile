# Each target first builds what it needs in .venv, with the tested versions.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
# On Linux, PyPI's PyTorch brings 3 GB of CUDA. Without an NVIDIA driver, pip also looks in this index, and
# prefers the CPU build there. If the index is empty or does not answer, pip takes PyPI's.
TORCH_INDEX ?= $(if $(shell command -v nvidia-smi),,https://download.pytorch.org/whl/cpu)

.PHONY: demo test lint

demo: .venv/ready-base
	$(BIN)/viewmend demo

test: .venv/ready-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2

lint: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/ready-torch: constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) uv
	$(if $(TORCH_INDEX),$(PIP) --no-deps --retries 1 --timeout 20 --extra-index-url $(TORCH_INDEX) torch)
	touch $@

.venv/ready-base: .venv/ready-torch pyproject.toml
	$(INSTALL) --editable .
	touch $@

.venv/ready-dev: .venv/ready-torch pyproject.toml
	$(INSTALL) --editable ".[dev]"
	touch $@
