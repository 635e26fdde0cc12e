# Every target sets up what it needs: uv in .tools, and the locked packages in .venv.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PERF := $(BIN)/pytest tests/benchmarks --benchmark-enable --benchmark-only --benchmark-columns=median,min,rounds \
	--continue-on-collection-errors
NIGHTLY := results/nightly
NIGHTLY_PARTS := scenarios faults speed agents
unless_skipped = $(if $(filter $(1),$(SKIP)),,$(2))

.PHONY: bench bench-agents bench-peers test fuzz lint baselines nightly notebooks oracle perf perf-limits schema

bench: $(READY)  ## Run H0 to H3. Pass options like this: make bench ARGS="--workspace ~/project"
	@$(BIN)/cache-harness bench $(ARGS)

test: $(READY)
	$(BIN)/pytest -n auto $(ARGS)

fuzz: $(READY)  ## Ten minutes on each parser. For less: ARGS="har scenario --minutes 1"
	PYTHONPATH=tests $(BIN)/python -m fuzz $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	if command -v actionlint > /dev/null; then actionlint; fi

baselines: $(READY)  ## Renew the stored figures, after a change that is meant
	$(BIN)/cache-harness bench scenarios --provider all --update-baselines

# The first two parts may fail: the last command reads what they left, and gives the verdict.
nightly: $(READY)  ## Scenarios, faults, speed and agents. Leave parts out like this: SKIP="faults agents"
	$(if $(filter-out $(NIGHTLY_PARTS),$(SKIP)),$(error SKIP takes any of: $(NIGHTLY_PARTS)))
	@mkdir -p "$(NIGHTLY)" && rm -f "$(NIGHTLY)/speed.json" "$(NIGHTLY)/agents.json"
	-$(call unless_skipped,speed,$(PERF) --benchmark-timer=time.process_time --benchmark-json="$(NIGHTLY)/speed.json")
	-$(call unless_skipped,agents,$(BIN)/python scripts/bench_agents.py --latest --json "$(NIGHTLY)/agents.json" $(AGENTS))
	$(BIN)/cache-harness nightly --out "$(NIGHTLY)" $(addprefix --no-,$(filter scenarios faults,$(SKIP))) \
		$(call unless_skipped,speed,--benchmarks "$(NIGHTLY)/speed.json") \
		$(call unless_skipped,agents,--agents "$(NIGHTLY)/agents.json") $${ACCEPT:+--accept "$$ACCEPT"} $(ARGS)

notebooks: $(READY)  ## Run the notebooks; ARGS=--inplace stores their new outputs
	@$(BIN)/python scripts/run_notebooks.py $(ARGS)

oracle: $(READY)  ## Hold the probe and the paged model against a real llama.cpp server
	.tools/bin/uv run --quiet --no-project --python $(PYTHON) --with gguf,huggingface-hub,ml-dtypes,safetensors \
		scripts/set_up_oracle.py
	PATH="$$PATH:$(CURDIR)/.tools/llama/bin" $(BIN)/pytest tests/oracles -s $(ARGS)

perf: $(READY)  ## Time every command, the Python API and hard shapes of traffic
	@$(BIN)/python -m compileall -q harness
	$(PERF) $(ARGS)

perf-limits: $(READY)  ## Check the promised times and memory, up to a 2 GB log
	@$(BIN)/python -m compileall -q harness
	$(BIN)/pytest tests/benchmarks/limits.py -qs $(ARGS)

bench-agents: $(READY)  ## Install real agents and run scenarios/agents; ARGS=--latest tries their newest releases
	@$(BIN)/python scripts/bench_agents.py $(ARGS)

bench-peers: $(READY)  ## Time `events` against other tools
	@$(BIN)/python -m compileall -q harness
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/peers.py $(ARGS)

schema: $(READY)
	$(BIN)/python -c 'import json; from cache_harness.suite.scenario import json_schema; \
		print(json.dumps(json_schema(), indent=1))' > scenarios/schema.json

$(READY): pyproject.toml uv.lock | .tools/bin/uv
	.tools/bin/uv sync --quiet --frozen --all-extras --compile-bytecode --python $(PYTHON)
	@$(BIN)/python -m compileall -q harness
	@$(BIN)/python -c 'from cache_harness import Redactor; Redactor(b"-").redact("-")'  # compiles its rules, once
	@touch $@

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv
