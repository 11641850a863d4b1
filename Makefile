# Each target does its own set-up, once. See docs/install.md.

# ROS imports only in the Python that it was built for.
PREFERRED := $(if $(wildcard /opt/ros/*),/usr/bin/python3,python$(file < .python-version))
PYTHON ?= $(or $(shell command -v $(PREFERRED)),python3)
VENV_OPTIONS ?= --system-site-packages

VENV := .venv
BIN := $(VENV)/bin
RECIPE := setup.py tools/pip_install.py $(wildcard requirements/*.txt)

.PHONY: install install-test demo test lint format
.NOTPARALLEL:

install: $(VENV)/installed

install-test: $(VENV)/installed-test

demo: install
	$(BIN)/mmt demo --out out/demo-$(shell date +%Y%m%d-%H%M%S)

# The tests have no network, so the weights are fetched first.
test: lint $(if $(ROS_DISTRO),,$(VENV)/ros/env.bash)
	$(BIN)/mmt prepare --model fast
	test/support/with_ros.sh $(VENV) $(BIN)/python -m pytest $(ARGS)

# What mypy finds depends on the libraries' own types. So it does not see ROS, and its findings
# are only advice beside a NumPy other than the pinned one, as on a robot.
lint: install-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	env -u PYTHONPATH $(BIN)/mypy || ! grep -qxFf $(VENV)/held.txt requirements/python3.*.txt
	$(BIN)/lint-imports

format: install-test
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

$(VENV)/created:
	tools/apt_install.sh libegl1 libgl1 libgomp1 libusb-1.0-0 python3-venv
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=24'
	touch $@

$(VENV)/installed: $(RECIPE) | $(VENV)/created
	$(BIN)/python tools/pip_install.py
	touch $@

$(VENV)/installed-test: $(RECIPE) | $(VENV)/created
	tools/apt_install.sh iproute2
	$(BIN)/python tools/pip_install.py test
	touch $@ $(VENV)/installed

$(VENV)/ros/env.bash: test/support/build_ros.sh requirements/ros.txt | $(VENV)/installed-test
	test/support/build_ros.sh $(VENV) || echo "Going on without ROS 2: the node will not be tested."
