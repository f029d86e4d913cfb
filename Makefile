# make demo   watch the pendulum learn; ARGS="--partner" passes options on
# make test   lint, then run the tests; ARGS="-k guard" passes options to pytest
PYTHON ?= python3
BIN := .venv/bin

ifdef ROS_DISTRO
# The sourced ROS wins, and keeps the NumPy and Qt that it was built against.
FLAVOUR := $(ROS_DISTRO)
VENV_OPTIONS := --system-site-packages
EXTRAS := monitor
else
FLAVOUR := wheels
EXTRAS := ros,monitor
PINS := --constraint constraints.txt
endif

MARK := .venv/made-for-$(FLAVOUR)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS) --editable

# Where the wheels are in use, they mark a running Python as set up; this venv must not inherit it.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: install demo test lint docs pins

install: .venv/ready-to-run

demo: .venv/ready-to-run
	$(BIN)/mosaic-mr demo $(ARGS)

test: lint
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/ready-to-test
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/python -m mypy

docs: .venv/ready-to-run
	$(BIN)/python -m mosaic_mr_ros.nodes.bringup.reference docs/parameters.md

# Needs uv. It keeps the pins that still fit; ARGS=--upgrade renews them all.
pins:
	uv pip compile setup.py --universal --python-version 3.10 --no-annotate --quiet \
		$(foreach extra,ros monitor gym test lint,--extra $(extra)) \
		--custom-compile-command "make pins" --output-file constraints.txt $(ARGS)

# A venv that was made for another ROS is rebuilt, so that the wheels never meet a real one.
$(MARK):
	$(PYTHON) -m venv $(VENV_OPTIONS) $(if $(wildcard .venv/made-for-*),--clear) .venv
	@touch $@

.venv/ready-to-run: $(MARK) setup.py constraints.txt
	$(INSTALL) ".[$(EXTRAS)]"
	@touch $@

.venv/ready-to-test: $(MARK) setup.py constraints.txt
	$(INSTALL) ".[$(EXTRAS),gym,test,lint]"
	@touch .venv/ready-to-run $@
