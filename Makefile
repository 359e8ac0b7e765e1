# Every path here is relative, so the checkout may sit in a folder with spaces in its name.
ENV := .venv
RUN := PATH="$$PWD/$(ENV)/bin:$$PATH" $(ENV)/bin/python
PIP := $(ENV)/bin/python -m pip install --disable-pip-version-check

# `make lab CONDA=` builds a plain venv even where one of these is installed.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool)),$(tool))))
PYTHON ?= python3
DIR ?= my-lessons
BENCHMARKS = $(or $(ONLY),ladder $(if $(SITE)$(filter -h --help,$(ARGS)),,cluster advice))

.PHONY: help lab test course lint bench gpu conda-env venv

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-8s %s\n", $$1, $$2}' Makefile

lab: $(ENV)/.course ## Open the lessons in JupyterLab (DIR=folder, ARGS=--no-browser)
	@$(RUN) -m labkit lab "$(DIR)" $(ARGS)

test: $(ENV)/.tools ## Run every test and every lesson on real Slurm (ARGS go to pytest)
	@$(RUN) -m pytest $(ARGS)

course: $(ENV)/.course ## Run the lessons with the model answers into build/course (ONLY=03)
	@$(RUN) -m tests.course $(ONLY)

lint: $(ENV)/.tools ## Run ruff and mypy
	@$(RUN) -m ruff check .
	@$(RUN) -m ruff format --check .
	@$(RUN) -m mypy

bench: $(ENV)/.course ## Measure speed (ONLY=ladder, cluster or advice; SITE=name for the ladder)
	$(if $(filter-out ladder cluster advice,$(ONLY)),$(error ONLY is ladder, cluster or advice))
	$(if $(and $(SITE),$(filter-out ladder,$(ONLY))),$(error SITE is for the ladder: leave out ONLY))
ifneq ($(filter ladder,$(BENCHMARKS)),)
	@$(if $(SITE)$(filter -h --help,$(ARGS)),,test -d $(ENV)/peers || $(INSTALL_MKL))
	@$(RUN) -m benchmarks.pi_ladder $(if $(SITE),--site "$(SITE)") $(ARGS)
endif
	$(if $(filter cluster,$(BENCHMARKS)),@$(RUN) -m benchmarks.practice_cluster)
	$(if $(filter advice,$(BENCHMARKS)),@$(RUN) -m benchmarks.advice)

# A peer for the benchmark alone, so it gets a folder of its own. It exists only for x86.
INSTALL_MKL = { echo "Installing mkl_random (1 GB) in $(ENV)/peers, to measure against."; \
  $(PIP) --quiet --only-binary :all: --no-warn-script-location --prefix $(ENV)/peers mkl_random \
  || { rm -rf $(ENV)/peers; echo "mkl_random does not install here, so its rung stays empty."; }; }

gpu: $(ENV)/.course ## Add numba-cuda and CuPy, for a machine with an NVIDIA GPU
	$(PIP) --editable ".[gpu]"

# A stamp is written last, so a set-up that was interrupted starts again.
$(ENV)/.course: environment.yml pyproject.toml
	@$(MAKE) --no-print-directory $(if $(CONDA),conda-env,venv)
	@touch $@

$(ENV)/.tools: $(ENV)/.course tests/requirements.txt
	$(PIP) --quiet --requirement tests/requirements.txt
	@touch $@

conda-env:
	@echo "Creating the course environment in $(ENV) with $(CONDA). This takes a minute or two."
	@rm -rf $(ENV)
	CONDA_CHANNEL_PRIORITY=strict $(CONDA) env create --yes --prefix "$$PWD/$(ENV)" --file environment.yml
	$(PIP) --quiet --no-deps --editable .

# Debian and Ubuntu ship Python without pip, and installing it needs root. Unpacking it does not.
APT := -o Dir::State::Lists="$$PWD" -o Dir::Cache="$$PWD" -o Debug::NoLocking=true
define UNPACK_PIP
mkdir -p $(ENV)/apt/partial && cd $(ENV)/apt \
&& { apt-get -qq $(APT) update 2>update.log; apt-get -qq $(APT) download python3-pip-whl; } \
&& dpkg-deb -x python3-pip-whl*.deb . \
&& ../bin/python "$$(echo usr/share/python-wheels/pip-*.whl)/pip" install --quiet pip \
&& cd .. && rm -r apt
endef

venv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo "The course needs Python 3.11 or newer, and '$(PYTHON)' is older or missing."; \
	  echo "Name another, as in 'make lab PYTHON=python3.12', or install micromamba."; exit 1; }
	@echo "Creating the course environment in $(ENV) with pip. This takes a minute or two."
	@$(PYTHON) -m venv --clear --without-pip $(ENV)
	@$(ENV)/bin/python -m ensurepip >/dev/null 2>&1 || ( $(UNPACK_PIP) ) || { \
	  echo "This Python has no pip. Install python3-venv or micromamba, then try again."; exit 1; }
	$(PIP) --editable .
