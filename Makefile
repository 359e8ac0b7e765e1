# Every path here is relative, so the checkout may sit in a folder with spaces in its name.
ENV := .venv
RUN := PATH="$$PWD/$(ENV)/bin:$$PATH" $(ENV)/bin/python
# No cache, so that all that is downloaded lies in $(ENV), and `make uninstall` can remove it.
PIP := $(ENV)/bin/python -m pip install --disable-pip-version-check --no-cache-dir

# `make lab CONDA=` builds a plain venv even where one of these is installed.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool)),$(tool))))
PYTHON ?= python3
DIR ?= my-lessons
# `make lab LOCK=` takes the newest versions that the course allows, in place of the locked ones.
LOCK ?= lock/
PINS = $(if $(LOCK),--constraint $(LOCK)requirements.txt)
HANDED_OUT_SITE = $(if $(wildcard site.toml),LABKIT_SITE="$${LABKIT_SITE:-site.toml}")

.PHONY: help lab update gpu torch uninstall outdated

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-11s %s\n", $$1, $$2}' Makefile

lab: $(ENV)/.course ## Open the lessons in JupyterLab (DIR=folder, ARGS=--no-browser)
	@$(HANDED_OUT_SITE) $(RUN) -m labkit lab "$(DIR)" $(ARGS)

update: $(ENV)/.course ## Bring your lessons up to date, and keep your work (DIR=folder)
	@$(RUN) -m labkit update "$(DIR)"

gpu: $(ENV)/.course ## Add numba-cuda and CuPy, for a machine with an NVIDIA GPU
	$(PIP) $(if $(wildcard $(ENV)/conda-meta),,$(PINS)) --editable ".[gpu]"

torch: $(ENV)/.course ## Add PyTorch, for lesson 11 (ARGS go to pip)
	$(PIP) --editable ".[torch]" $(ARGS)
	@printf '%s\n' $(ARGS) >$(ENV)/.torch

# Only labkit can stop the practice cluster, so if one may be running, a broken $(ENV) is mended first.
WORKS = $(ENV)/bin/python -c 'import labkit.cli.uninstall' 2>/dev/null
DATA = $${LABKIT_HOME:-$${XDG_DATA_HOME:-$$HOME/.local/share}/labkit}
uninstall: ## Remove all that labkit downloaded. Your lessons and results stay
	@$(WORKS) || ! grep -qs '"pid"' "$(DATA)/practice/state.json" || $(INSTALL)
	@if $(WORKS); then $(RUN) -m labkit uninstall; fi
	rm -rf $(ENV) $(ENV).earlier $(ENV).downloads labkit.egg-info

# A stamp is written last, so a set-up that was interrupted starts again. It holds a checksum,
# because the files of a newer handout may have older dates than the stamp.
WANTED := $(shell cat environment.yml pyproject.toml lock/*.yml lock/*.txt 2>/dev/null | cksum)
INSTALL = CONDA="$(CONDA)" PYTHON="$(PYTHON)" LOCK="$(LOCK)" sh lock/install.sh "$(WANTED)"
$(ENV)/.course: $(shell test "$$(cat $(ENV)/.course 2>/dev/null)" = "$(WANTED)" || echo outdated)
	@$(INSTALL)

$(ENV)/.tools: $(ENV)/.course tests/requirements.txt
	$(PIP) --quiet --requirement tests/requirements.txt
	@touch $@

# A student's handout has this file only as far as here.

.PHONY: grade mark lesson has-submissions sample handout site gradescope test quick hooks course lint lock bench
BENCHMARKS = $(or $(ONLY),ladder $(if $(SITE)$(filter -h --help,$(ARGS)),,start cluster advice ssh load scripts grading ising))

# Paths reach the shell as variables, so a quote or a dollar sign in a name stays text.
SUBMISSIONS ?= submissions
GRADES ?= grades
$(foreach name,SUBMISSIONS GRADES WORKSHEET ROSTER COURSE ACCOUNTING NAME,$(eval override $(name) := $$(value $(name))))
export SUBMISSIONS GRADES WORKSHEET ROSTER COURSE ACCOUNTING NAME
TEACHING = $(if $(COURSE),--course "$$COURSE") $(ARGS)
LESSONS = $(if $(ONLY),--lesson "$$ONLY")

grade: has-submissions $(ENV)/.course ## Mark a class (SUBMISSIONS=zip or folder, WORKSHEET=file, ROSTER=file, ONLY=03, ACCOUNTING=site)
	@$(RUN) -m labkit grade "$$SUBMISSIONS" --out "$$GRADES" $(LESSONS) \
	  $(if $(WORKSHEET),--worksheet "$$WORKSHEET") $(if $(ROSTER),--roster "$$ROSTER") \
	  $(if $(ACCOUNTING),--accounting "$$ACCOUNTING") $(TEACHING)

mark: $(ENV)/.course ## Mark the written answers in JupyterLab (GRADES=folder)
	@$(RUN) -m labkit mark --out "$$GRADES" $(TEACHING)

lesson: $(ENV)/.course ## Add a lesson of your own to course.toml (NAME=20_heat)
	@$(RUN) -m labkit new-lesson "$$NAME" $(TEACHING)

has-submissions:
	@test "$$SUBMISSIONS" != submissions || test -e submissions || { \
	  echo "There is no folder called submissions. Make one, and put in it the zip from Canvas or"; \
	  echo "Moodle, or a folder for each student, or just their notebooks. Or name another place:"; \
	  echo "  make grade SUBMISSIONS=path/to/download.zip"; \
	  echo "To see it work on a small generated class:"; \
	  echo "  make sample"; exit 2; } >&2

sample: $(ENV)/.course ## Generate a small class and mark it, into build/sample
	@$(RUN) -m tests.sample_class build/sample/submissions.zip
	@$(RUN) -m labkit grade build/sample/submissions.zip --out build/sample/grades $(TEACHING)

handout: $(ENV)/.course ## Make the students' zip, build/handout.zip (SITE=file)
	@$(RUN) -m labkit handout --out build/handout.zip $(if $(SITE),--site "$$SITE") $(TEACHING)

site: $(ENV)/.web ## Build the course's website, build/site (ARGS='--title "Our course"')
	@$(RUN) -m labkit website $(TEACHING)

$(ENV)/.web: $(ENV)/.course
	$(PIP) --quiet $(if $(wildcard $(ENV)/conda-meta),,$(PINS)) --editable ".[web]"
	@touch $@

gradescope: $(ENV)/.course ## Make Gradescope's autograder, build/gradescope.zip (ONLY=03)
	@$(RUN) -m labkit gradescope --out build/gradescope.zip $(LESSONS) $(TEACHING)

test: $(ENV)/.tools ## Run every test and every lesson on real Slurm (ARGS go to pytest)
	@$(RUN) -m pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder $(ARGS)

quick: $(ENV)/.tools ## Run the tests that need no cluster, browser or network (ARGS go to pytest)
	@$(RUN) -m pytest -p tests.quick --quiet --numprocesses=2 --dist=loadfile $(ARGS)

hooks: $(ENV)/.tools ## Have git lint each commit, and show changes to notebooks as text
	@$(RUN) -m pre_commit install
	git config diff.notebook.textconv "$(PYTHON) .ci/notebook_as_text.py"

course: $(ENV)/.course ## Prove the course with its model answers, into build/course (ONLY=03)
	@$(RUN) -m tests.course $(ONLY) $(if $(COURSE),--course "$$COURSE")

lint: $(ENV)/.tools ## Run ruff, mypy and import-linter
	@$(RUN) -m ruff check .
	@$(RUN) -m ruff format --check .
	@$(RUN) -m mypy
	@$(ENV)/bin/lint-imports --no-cache

lock: $(ENV)/.course ## Move the lock files to the newest versions that the course allows
	$(PIP) --quiet uv
	@$(RUN) lock/refresh.py $(CONDA)

.PHONY: record
record: $(ENV)/.course ## Record what a release offers and stores, for the tests (COMMIT=its id)
	@$(RUN) -m tests.releases.record $(COMMIT) $(KEEP)

bench: $(ENV)/.course ## Measure speed (ONLY=ladder, start, cluster, advice, ssh, load, scripts, grading, ising or first_job; SITE=name for the ladder)
	$(if $(filter-out ladder start cluster advice ssh load scripts grading ising first_job,$(ONLY)),$(error ONLY is ladder, start, cluster, advice, ssh, load, scripts, grading, ising or first_job))
	$(if $(and $(SITE),$(filter-out ladder,$(ONLY))),$(error SITE is for the ladder: leave out ONLY))
ifneq ($(filter ladder,$(BENCHMARKS)),)
	@$(if $(SITE)$(filter -h --help,$(ARGS)),,test -d $(ENV)/peers || $(INSTALL_MKL))
	@$(RUN) -m benchmarks.pi_ladder $(if $(SITE),--site "$(SITE)") $(ARGS)
endif
	$(if $(filter start,$(BENCHMARKS)),@$(RUN) -m benchmarks.start_up)
	$(if $(filter cluster,$(BENCHMARKS)),@$(RUN) -m benchmarks.practice_cluster)
	$(if $(filter advice,$(BENCHMARKS)),@$(RUN) -m benchmarks.advice)
	$(if $(filter ssh,$(BENCHMARKS)),@$(RUN) -m benchmarks.remote_site)
	$(if $(filter load,$(BENCHMARKS)),@$(RUN) -m benchmarks.load)
	$(if $(filter scripts,$(BENCHMARKS)),@$(RUN) -m benchmarks.script_checks)
	$(if $(filter grading,$(BENCHMARKS)),@test -f $(ENV)/nbgrader/done || $(INSTALL_NBGRADER))
	$(if $(filter grading,$(BENCHMARKS)),@$(RUN) -m benchmarks.grading)
	$(if $(filter ising,$(BENCHMARKS)),@$(RUN) -m benchmarks.ising)
	$(if $(filter first_job,$(BENCHMARKS)),@$(MAKE) --silent $(ENV)/.tools && $(RUN) -m benchmarks.first_job $(ARGS))

# A peer for the benchmark alone, so it gets a folder of its own. It exists only for x86.
INSTALL_MKL = { echo "Installing mkl_random (1 GB) in $(ENV)/peers, to measure against."; \
  $(PIP) --quiet --only-binary :all: --no-warn-script-location --prefix $(ENV)/peers mkl_random \
  || { rm -rf $(ENV)/peers; echo "mkl_random does not install here, so its rung stays empty."; }; }

# Another peer. It would add its own pages to JupyterLab, so it stays out of the course's Python.
INSTALL_NBGRADER = { echo "Installing nbgrader in $(ENV)/nbgrader, to measure against."; \
  $(PIP) --quiet --upgrade --target $(ENV)/nbgrader "nbgrader>=0.9,<0.10" \
  && touch $(ENV)/nbgrader/done; }
