PYTHON ?= python3
BIN := .venv/bin
DEVICE ?= cuda
PROTO_OUT ?= build/proto
QUICK := rest_transmissions access evaluation inputs link media metrics ordinary_files recordings weights

.PHONY: install demo test test-all test-compose test-floors gpu-check lint proto proto-check generate

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/covertlink demo

test: install
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-all: install
	$(BIN)/pytest -n 2 --dist loadfile

test-compose: install
	$(BIN)/pytest tests/docker

# The quick tests, on the oldest release of each dependency that pyproject.toml allows.
test-floors: install
	$(PYTHON) -m venv build/floors
	$(BIN)/python tests/floors.py > build/floors/floors.txt
	build/floors/bin/pip install --quiet --constraint build/floors/floors.txt --editable ".[wan]" \
		hypothesis playwright pytest pytest-xdist pyyaml
	build/floors/bin/pytest -n 2 --dist loadfile -m "not slow" $(addprefix tests/test_,$(addsuffix .py,$(QUICK)))

# Its first line fails if there is no such device.
gpu-check: export COVERTLINK_DEVICE = $(DEVICE)
gpu-check: export HF_HUB_OFFLINE = 1
gpu-check: install
	$(BIN)/pytest -x tests/test_devices.py --device $(DEVICE)
	mkdir -p build && rm -f build/bench-$(DEVICE).json
	$(BIN)/covertlink bench --seconds 1 --interface rest --interface python --out build/bench-$(DEVICE).json

# mypy needs the package's installed layout, so it gets a folder of links.
lint: install proto-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typing/covertlink
	ln -sfn ../../../services ../../../shared build/typing/covertlink/
	MYPYPATH=build/typing $(BIN)/mypy -p covertlink.services -p covertlink.shared
	$(BIN)/lint-imports

generate: install
	rm -rf $(PROTO_OUT) && mkdir -p $(PROTO_OUT)
	$(BIN)/python -m grpc_tools.protoc -Icovertlink/shared/rpc/v1=proto/v1 \
		--python_out=$(PROTO_OUT) --pyi_out=$(PROTO_OUT) --grpc_python_out=$(PROTO_OUT) \
		proto/v1/*.proto

proto: generate
	cp $(PROTO_OUT)/covertlink/shared/rpc/v1/* shared/rpc/v1/

proto-check: generate
	diff -r -x __init__.py -x __pycache__ $(PROTO_OUT)/covertlink/shared/rpc/v1 shared/rpc/v1
