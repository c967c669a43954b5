PYTHON ?= python3
BIN := .venv/bin
OUT ?= pages.csv
export URL OUT

.PHONY: crawl test lint bench

# make crawl URL=https://example.com [OUT=pages.json] [ARGS='-a max_pages=100']
crawl: .venv/installed
ifeq ($(strip $(value URL)),)
	@$(BIN)/python -m fixtures.demo -O "$$OUT" $(ARGS)
else
	@$(BIN)/scrapy crawl site -a "start_url=$$URL" -O "$$OUT" $(ARGS)
endif

test: .venv/installed-dev
	@fixtures/get-programs redis-server nginx chromium wget docs
	$(BIN)/pytest -n 4 $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# make bench [NAME=speed|scale|traps|fleet|limits|kills|content]
bench: .venv/installed-dev
	@fixtures/get-programs redis-server nginx wget2 docs
	$(BIN)/pip install -q -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks.$(or $(NAME),speed) $(ARGS)

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install -q -e .
	@touch $@

.venv/installed-dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ .venv/installed
