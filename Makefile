# A thin front for CMake and Ninja. BUILD=dir picks the build folder.
BUILD ?= build
LLVM ?= /usr/lib/llvm-22
TESTS ?=

.PHONY: all test clean

all: $(BUILD)/build.ninja
	@ninja -C $(BUILD)

$(BUILD)/build.ninja:
	cmake -G Ninja -S . -B $(BUILD) -DCOTAN_LLVM=$(LLVM)

test: all
	@ninja -C $(BUILD) unit-tests
	@python3 tests/run.py --build $(BUILD) $(TESTS)

clean:
	rm -rf $(BUILD)
