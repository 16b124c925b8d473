# Needs only Python 3.11+, git and make. Each target sets up whatever else it lacks.

UV := scripts/uv
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto
# More workers than cores, since a test of a whole box spends much of its time waiting.
WORKERS ?= $(shell echo $$(($$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 2)))
NEEDS_TOOLS := harness or sshd or container or browser or toolchain or sandbox or forge or zellij or llama or cluster
NEED_TERMINAL := command -v zellij >/dev/null || scripts/need tmux

# Or each worker would compile every test and module again, on every run.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help run demo local quick test verify versions lint format bench soak team-soak host-soak screenshots docs schema save-release setup dev harnesses browser project-tools gitea zellij llama cluster

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

run: setup ## Open the box, or run the demo if none of claude, pi and codex is installed
	@if command -v claude >/dev/null || command -v pi >/dev/null || command -v codex >/dev/null; then exec $(BIN)/pdx open; fi; \
	echo "None of claude, pi and codex is on PATH, so here is the demo."; \
	scripts/need tmux && exec $(BIN)/pdx demo

demo: setup ## Watch scripted agents work on a scratch repo
	@scripts/need tmux
	@$(BIN)/pdx demo

local: ## Put pdx, pithos and pandora-spawn on PATH (FORCE=1 replaces others; EXTRAS=kubernetes)
	@$(NEED_TERMINAL)
	@EXTRAS='$(EXTRAS)' scripts/install-local $(if $(FORCE),--force)

quick: dev ## Run the tests that need no box, in under a minute
	$(PYTEST) --dist worksteal -m "not (box or slow or $(NEEDS_TOOLS))" $(ARGS)

test: dev ## Run the tests that need no harness, container, browser, toolchain or forge
	$(BIN)/pytest -n $(WORKERS) --dist worksteal -m "not ($(NEEDS_TOOLS))" $(ARGS)

# pytest exits 5 when it selects nothing.
verify: lint test harnesses browser project-tools gitea zellij llama cluster ## Run every check and every test
	PDX_REQUIRE_TOOLS=1 $(BIN)/pytest -n $(WORKERS) --dist loadfile -m "$(NEEDS_TOOLS)" $(ARGS) || test $$? -eq 5

versions: dev ## Run the box on the oldest and newest versions that it accepts (needs micromamba)
	scripts/test-versions oldest-programs
	scripts/test-versions oldest-python
	scripts/test-versions newest

lint: dev ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: dev ## Format the code
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

bench: dev ## Measure speed and memory against their baselines
	$(BIN)/python -m tests.bench $(ARGS)

soak: dev ## Run 1,000 tasks while the daemon, agents and tmux are killed
	$(BIN)/python -m tests.soak $(ARGS)

team-soak: dev ## Land 200 changes while people work in the repos, and Hope is killed
	$(BIN)/python -m tests.soak.team $(ARGS)

host-soak: dev harnesses cluster ## Land 200 tasks from two SSH hosts and a cluster, while links are cut (as root)
	$(BIN)/python -m tests.soak.hosts $(ARGS)

screenshots: dev ## Remake the README's pictures
	$(BIN)/python -m tests.screenshots $(ARGS)

docs: dev ## Regenerate the reference pages
	$(BIN)/python scripts/generate_docs.py
	$(BIN)/python scripts/generate_config_docs.py

schema: dev ## Regenerate the SQL that makes a new store, after adding a migration
	$(BIN)/python scripts/generate_schema.py

save-release: dev ## Save what this commit offers, for later tests to hold it to
	$(BIN)/python -m tests.releases $(ARGS)

setup:
	@$(NEED_TERMINAL)
	@$(UV) sync --frozen --no-dev --inexact

dev:
	@scripts/need tmux
	@$(UV) sync --frozen --all-extras

harnesses:
	@scripts/install-harnesses

browser:
	@scripts/install-pinned scripts/browser .tools/browser

project-tools: dev
	@scripts/install-project-tools

gitea:
	@scripts/install-gitea

zellij:
	@scripts/install-zellij

llama:
	@scripts/install-llama

cluster:
	@scripts/install-cluster
