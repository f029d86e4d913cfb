# make demo   watch the pendulum learn; ARGS="--partner" passes options on
# make test   lint, then run the tests; ARGS="-k guard" passes options to pytest
BIN := .venv/bin
WANTED := $(shell cat .python-version)

ifdef ROS_DISTRO
# The sourced ROS wins, and keeps the NumPy and Qt that it was built against.
FLAVOUR := $(ROS_DISTRO)
VENV_OPTIONS := --system-site-packages
EXTRAS := monitor
# pyenv would answer `python3` with $(WANTED), which ROS was not built for.
CANDIDATES := /usr/bin/python3 python3
# Releases are named in alphabetical order.
SUITS := import rclpy, sys; assert sys.version_info >= (3, 12) and "$(ROS_DISTRO)" >= "jazzy"
ADVICE := this needs ROS 2 Jazzy or later, with rclpy for Python 3.12 or newer, and ROS_DISTRO is \
	$(ROS_DISTRO). Humble and Iron are not supported. Source the setup.bash of a later release, \
	or use a shell in which no ROS is sourced
else
FLAVOUR := wheels
EXTRAS := ros,monitor
PINS := --constraint constraints.txt
# After `pyenv shell`, the shims ignore .python-version.
LOCATE := PYENV_VERSION=$(WANTED) python$(WANTED) -c 'import sys; print(sys.executable)'
CANDIDATES := "$$($(LOCATE) 2>/dev/null)" python3
SUITS := import sys; assert (3, 12) <= sys.version_info[:2] <= ($(subst .,$(shell echo ,),$(WANTED)))
FETCH := uv python install $(WANTED) --no-bin && uv python find --system $(WANTED)
ADVICE := rclpy needs Python 3.12 to $(WANTED). Get $(WANTED) with "pyenv install $(WANTED)" or \
	your package manager; where uv is installed and online, make fetches it. \
	PYTHON=/path/to/python$(WANTED) names one that is not on the PATH
endif

MARK := .venv/made-for-$(FLAVOUR)-$(WANTED)
OURS := $(wildcard .venv/made-for-*)
# Nothing is compiled. empy, which the ROS wheels name, is pure Python but has no wheel.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check \
	--only-binary :all: --no-binary empy $(PINS) --editable

# Where the wheels are in use, they mark a running Python as set up; this venv must not inherit it.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
# The tests import few of the files that pip would compile, so Python keeps their bytecode instead.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint docs pins

install: .venv/ready-to-run

demo: .venv/ready-to-run
	$(BIN)/mosaic-mr demo $(ARGS)

# Compiling first keeps each worker, and each live node, from doing it again.
test:
	@$(MAKE) --no-print-directory --jobs 2 compile-chain compile-default lint compile-paper compile-cmrl
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 4 $(ARGS)

# The longest begins while the rest is still being installed.
compile-chain: .venv/ready-to-compile
	$(BIN)/python -c 'from mosaic_mr_ros import Agent; Agent(joints={"a": {"torque_limit": 1}}).warm_up()'

compile-%: .venv/ready-to-test
	$(BIN)/python -c 'from mosaic_mr_ros import Agent; Agent(torque_limit=1, method="$*").warm_up()'

lint: .venv/ready-to-test
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/python -m mypy

docs: .venv/ready-to-run
	$(BIN)/python -m mosaic_mr_ros.apps.reference docs/parameters.md

# Needs uv. It keeps the pins that still fit; ARGS=--upgrade renews them all.
pins:
	uv pip compile setup.py --universal --python-version 3.12 --no-annotate --quiet \
		$(foreach extra,ros monitor gym test lint,--extra $(extra)) \
		--custom-compile-command "make pins" --output-file constraints.txt $(ARGS)
	sed -i -e '/^numpy==/s/$$/  # numba 0.68 needs NumPy below 2.6/' \
		-e '/^wrapt==/s/$$/  # python-can 4.6 needs wrapt below 2/' constraints.txt

# A venv that was made for another ROS or Python is rebuilt, so that the wheels never meet a real ROS.
# One that make did not create is never emptied, and `venv` would leave its Python in place.
$(MARK):
	@suits() { "$$1" -c '$(SUITS)' 2>/dev/null; }; \
	for python in $(or $(PYTHON),$(CANDIDATES)); do suits "$$python" && break; done; \
	$(if $(PYTHON),,$(if $(FETCH),suits "$$python" || ! command -v uv >/dev/null || python=$$($(FETCH));)) \
	refuse() { echo "Cannot install: $$*." >&2; exit 1; }; \
	suits "$$python" || refuse '$(if $(PYTHON),PYTHON=$(PYTHON) does not suit,no Python suits): $(ADVICE)'; \
	[ -n "$(OURS)" ] || [ ! -f .venv/pyvenv.cfg ] || [ "$$($(BIN)/python -V)" = "$$("$$python" -V)" ] || \
		refuse ".venv has another Python than $$python, and make did not create it. Move it away"; \
	echo "Creating .venv with $$python"; \
	"$$python" -m venv $(VENV_OPTIONS) $(if $(OURS),--clear) .venv
	@touch $@

.venv/ready-to-run: $(MARK) setup.py constraints.txt
	$(INSTALL) ".[$(EXTRAS)]"
	@touch $@

.venv/ready-to-compile: $(MARK) setup.py constraints.txt
	$(INSTALL) . --no-compile
	@touch $@

.venv/ready-to-test: .venv/ready-to-compile
	$(INSTALL) ".[$(EXTRAS),gym,test,lint]" --no-compile
	@touch .venv/ready-to-run $@
