PYTHON ?= python3
BIN := .venv/bin
PROTO_OUT ?= build/proto

.PHONY: install demo test lint proto proto-check generate

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/covertlink demo

test: install
	$(BIN)/pytest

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
