# make                       build the program and the library
# make install PREFIX=DIR    install them, with the headers, Fortran and the MPI commands (also: DESTDIR)
# make wheel                 build a Python wheel of all that, in target/wheels (or WHEELS)
# make test                  install missing Debian packages, and run every test
# make compare               time every kind of call beside other MPI libraries (OPTIONS go to bench/compare)
# make conformance           run outside MPI test suites (ONLY='sm/coll mpi4py' selects some)
#
# ABIS names the foreign ABIs to build. PROFILE names the cargo profile. CARGO, CARGO_TARGET_DIR, FC and CC are honoured.

PREFIX ?= /usr/local
PROFILE ?= release
ABIS ?= mpich openmpi
CARGO ?= cargo
CARGO_TARGET_DIR ?= target

# Recipes read these from the environment, so that no path is ever parsed as shell text.
export PREFIX DESTDIR ABIS PROFILE CARGO CARGO_TARGET_DIR ONLY OPTIONS WHEELS

# For each test binary.
TEST_SECONDS ?= 900
LIMITED = timeout --foreground --verbose -k 10 $(TEST_SECONDS)
TIME_LIMIT = target."cfg(unix)".runner = "$(LIMITED)"

.PHONY: all install wheel test compare conformance clean

all:
	"$$CARGO" build --locked --profile "$$PROFILE" -p ironrail-abi -p ironrail-fortran -p ironrail-tools \
	    $(ABIS:%=-p ironrail-abi-%)

install: all
	@scripts/install

wheel: all
	@scripts/build-wheel

test:
	scripts/set-up
	"$$CARGO" test --locked --workspace --tests --no-fail-fast --config '$(TIME_LIMIT)'
	$(LIMITED) "$$CARGO" test --locked --workspace --doc
	scripts/test-verbs --locked --workspace

compare: all
	@PREFIX="$$CARGO_TARGET_DIR/compare" DESTDIR= scripts/install
	set -f; bench/all "$$CARGO_TARGET_DIR/compare" $$OPTIONS

conformance: all
	@PREFIX="$$CARGO_TARGET_DIR/conformance" DESTDIR= scripts/install
	set -f; python3 -B -m conformance --prefix "$$CARGO_TARGET_DIR/conformance" $$ONLY

clean:
	"$$CARGO" clean
