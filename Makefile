PYTHON ?= python3
BIN := .venv/bin
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
INSTALL := $(BIN)/pip install --quiet --prefer-binary --constraint constraints.txt

.PHONY: install run test test-slow test-hosts lint bench

install: .venv/installed

# On Linux, pip would pick torch's CUDA build, and Pulse needs only the one for the CPU.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pulse-actors needs Python 3.11 or later; name one with PYTHON=")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
ifeq ($(shell uname -s),Linux)
	@$(INSTALL) --no-deps --retries 1 --timeout 15 --index-url $(TORCH_INDEX) torch 2>/dev/null \
		|| echo "torch's CPU build can't be had from $(TORCH_INDEX), so pip takes its default, which may be several GB."
endif
	$(INSTALL) --editable '.[dev]'
	$(BIN)/python -m compileall -q pulse_actors
	touch $@

run: install
	@exec $(BIN)/pulse-actors run

test: install
	$(BIN)/pytest --quiet --numprocesses 3 --dist worksteal -m "not slow"

# The tests that take seconds each: those in a browser, long simulations, and the runs that kill the daemon under load.
test-slow: install
	$(BIN)/pytest --quiet --numprocesses 2 -m slow

# Real agent hosts against a scripted model, with no network. `make test-hosts HOSTS=codex` takes only some.
HOSTS ?= claude-code codex hermes openclaw
test-hosts: install
	PYTHON=$(CURDIR)/$(BIN)/python tests/hosts/real/install $(HOSTS)
	tests/hosts/real/offline $(BIN)/pytest --quiet $(patsubst %,tests/hosts/real/test_%.py,$(subst -,_,$(HOSTS)))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict pulse_actors
	$(BIN)/lint-imports --no-cache

bench: install
	$(BIN)/python -m benchmarks.performance
	$(BIN)/python -m benchmarks.heartbeat
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.month --seeds 1 2 3 --chart docs/month.svg
	$(BIN)/python -m benchmarks.mail
	$(BIN)/python -m benchmarks.sources
	$(BIN)/python -m benchmarks.chaos
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.learning
	$(BIN)/python -m benchmarks.learning.costs
