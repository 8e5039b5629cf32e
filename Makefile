.PHONY: performance screenshot build dist startup imports test interop lint stress s3 large-blobs superset engines scale-out bench tpch analytics writes lookups followers blobs remote

build:
	CGO_ENABLED=0 go build -o flightd ./cmd/flightd

# Archives for Linux and macOS in dist/. For some of them: make dist ARGS=linux/amd64
dist:
	go run ./internal/dist $(ARGS)

test:
	.ci/run unit

interop lint:
	.ci/run $@

# The tests of kills and races at full length, which takes about five minutes.
stress:
	python=$$(python3 -m interop.toolchain interop) && STRESS=full "$$python" -m pytest -rP --show-capture=stdout interop/test_stress.py interop/test_rest.py

# The whole model test and corpus on MinIO, with faults injected.
s3:
	python=$$(python3 -m interop.toolchain interop) && STRESS=full "$$python" -m pytest -rP --show-capture=stdout interop/test_s3.py

# Sends 5 GiB up and down, and checks the server's peak of memory. It needs 11 GiB of disk.
large-blobs:
	python=$$(python3 -m interop.toolchain interop) && STRESS=full "$$python" -m pytest -rP --show-capture=stdout interop/test_large_blobs.py

# Draws a chart in Apache Superset and checks its numbers. It needs chromium on the PATH.
superset:
	python=$$(python3 -m interop.toolchain interop/superset) && "$$python" -m interop.superset

# Spark reads one scan from two servers, and checks the rows. It needs Java 17 or 21.
scale-out:
	python=$$(python3 -m interop.toolchain examples/scale_out) && "$$python" -m examples.scale_out

# Spark and Flink share tables with flightd through its REST catalog. See docs/engines.md.
engines:
	python=$$(python3 -m interop.toolchain interop) && "$$python" -m pytest -rs interop/check_engines.py

# Runs every suite, and rewrites docs/performance.md. For some: make performance ARGS="lookups --rounds 1"
performance:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.performance $(ARGS)

# Options go in ARGS: make bench ARGS=--help
bench:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench $(ARGS)

# make tpch ARGS=speed, or ARGS=memory
tpch:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.tpch $(ARGS)

# make analytics ARGS=--help
analytics:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.analytics $(ARGS)

# make writes ARGS=bulk, ARGS=stream, ARGS=inserts or ARGS=history
writes:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.writes $(ARGS)

# make followers ARGS=--help
followers:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.followers $(ARGS)

# make lookups ARGS=--help
lookups:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.lookups $(ARGS)

# make blobs ARGS=--help
blobs:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.blobs $(ARGS)

# make remote ARGS=--help
remote:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.remote $(ARGS)

# make imports ARGS=--help
imports:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.imports $(ARGS)

# make startup ARGS=--help
startup:
	python=$$(python3 -m interop.toolchain bench) && "$$python" -m bench.startup $(ARGS)

# Remakes docs/console.png.
screenshot:
	python=$$(python3 -m interop.toolchain interop) && "$$python" -m interop.screenshot
