.PHONY: build test interop lint bench tpch

build:
	CGO_ENABLED=0 go build -o flightd ./cmd/flightd

test:
	.ci/run unit

interop lint:
	.ci/run $@

# Options go in ARGS: make bench ARGS=--help
bench:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench $(ARGS)

# make tpch ARGS=speed, or ARGS=memory
tpch:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.tpch $(ARGS)
