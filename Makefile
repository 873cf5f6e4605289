# make                       build the program and the library
# make install PREFIX=DIR    install them, with the header and the MPI commands (also: DESTDIR)
#
# PROFILE names the cargo profile. CARGO and CARGO_TARGET_DIR are honoured.

PREFIX ?= /usr/local
PROFILE ?= release
CARGO ?= cargo
CARGO_TARGET_DIR ?= target

# Recipes read these from the environment, so that no path is ever parsed as shell text.
export PREFIX DESTDIR PROFILE CARGO CARGO_TARGET_DIR

.PHONY: all install clean

all:
	"$$CARGO" build --locked --profile "$$PROFILE" -p ironrail-abi -p ironrail-tools

install: all
	@scripts/install

clean:
	"$$CARGO" clean
