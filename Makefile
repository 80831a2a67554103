# A thin front for CMake and Ninja. Each target first installs what it needs.
#
#   make           build/bin/cotan
#   make install   into PREFIX=/usr/local, under DESTDIR if that is set; `make uninstall` undoes it
#   make package   a .deb and a wheel, in build/packages
#   make demo      fit a model to real data
#   make test      all tests, or TESTS="tests/api ..."
#   make test-full also real models against PyTorch, which it installs; it downloads them
#   make coverage  the same tests as `make test`, in build-coverage, and the lines of src/ that they run
#   make bench     time gradients against peers; ENZYME="clang ..." names one, BENCH="--scale 10";
#                  then models against theirs, which it installs; MODELS="mlp --rivals cotan,ort"
#   make gpu-kit   build the libraries for test-gpu into KIT=build-gpu, for GPU=cuda:sm_90
#   make test-gpu  check and time those on a GPU; it needs only PYTHON=python3 with PyTorch
#   make bench-registers  the registers and spills of a corpus of GPU kernels; it needs no GPU
#   make fuzz      fuzz a reader of tests/fuzz, by default FUZZER=mlir for FUZZ_SECONDS=600
#   make lint      all sources, or FILES="src/ir ..."; `make format` reformats them
#   make docs      write the reference of commands and the README's picture again
#
# BUILD=dir picks the build folder. SANITIZE=ON, with a new folder, builds under ASan and UBSan.
BUILD ?= build
PREFIX ?= /usr/local
SANITIZE ?= OFF
COVERAGE ?= OFF
FUZZER ?= mlir
FUZZ_SECONDS ?= 600
KIT ?= build-gpu
GPU ?= cuda:sm_90
PYTHON ?= python3
INTO = $(PREFIX:~/%=$(HOME)/%)
SEED_WRITER_onnx = tests/onnx/Inputs/models.py
SEED_WRITER_pt2 = tests/torch/Inputs/programs.py
DEMO = examples/lotka_volterra

# The shell looks for LLVM, since set-up may have installed it only just now.
LLVM = $$(scripts/setup.sh where)
TOOLS = PATH="$(LLVM)/bin:$$PATH"

.PHONY: all install uninstall package demo test test-full coverage gpu-kit test-gpu bench-registers bench fuzz lint format docs clean
.NOTPARALLEL:

all: setup-build
	@test -f "$(BUILD)/build.ninja" || $(TOOLS) cmake -G Ninja -S . -B "$(BUILD)" \
	  -DCOTAN_LLVM="$(LLVM)" -DCOTAN_SANITIZE=$(SANITIZE) -DCOTAN_COVERAGE=$(COVERAGE)
	@$(TOOLS) ninja -C "$(BUILD)"

install: all
	@$(TOOLS) cmake --install "$(BUILD)" --prefix "$(INTO)" --strip >/dev/null
	@rm -f "$(BUILD)/install_manifest.txt"
	@echo "installed $(DESTDIR)$(INTO)/bin/cotan; \`cotan doctor\` says what it can do here"

uninstall:
	@scripts/uninstall.sh "$(DESTDIR)$(INTO)"

package: setup-package all
	@$(TOOLS) cpack --config "$(BUILD)/CPackConfig.cmake" -B "$(BUILD)/packages"
	@rm -rf "$(BUILD)/packages/_CPack_Packages"
	@python3 -B scripts/wheel_backend.py "$(BUILD)/packages"

demo: all
	"$(BUILD)/bin/cotan" cc -O2 $(DEMO)/*.c -o "$(BUILD)/lotka_volterra" -lm
	"$(BUILD)/lotka_volterra" $(DEMO)/hare_lynx.csv "$(BUILD)/lotka_volterra.svg"

test: setup-test all
	@$(TOOLS) ninja -C "$(BUILD)" unit-tests
	@$(TOOLS) python3 tests/run.py --build "$(BUILD)" $(TESTS)

test-full: setup-torch
	@COTAN_TORCH_PYTHON="$${COTAN_TORCH_PYTHON:-$$PWD/.tools/torch/bin/python}" $(MAKE) test

coverage:
	@rm -rf "$(BUILD)-coverage/profiles" "$(BUILD)-coverage/coverage"
	@$(MAKE) test BUILD="$(BUILD)-coverage" COVERAGE=ON; status=$$?; \
	  $(TOOLS) python3 scripts/coverage.py "$(BUILD)-coverage" && exit $$status

gpu-kit: setup-torch setup-test all
	@PATH="$$PATH:$$PWD/.tools/cuda/bin" "$${COTAN_TORCH_PYTHON:-.tools/torch/bin/python}" -B \
	  tests/hardware/prepare.py "$(KIT)" --cotan "$(BUILD)/bin/cotan" --target "$(GPU)" --only "$(ONLY)"

test-gpu:
	@$(PYTHON) -B tests/hardware/run.py "$(KIT)" --only "$(ONLY)"

bench-registers: setup-test all
	@$(TOOLS):"$$PWD/.tools/cuda/bin" python3 -B bench/gpu --cotan "$(BUILD)/bin/cotan" --jobs $$(nproc)

bench: setup-bench all
	@$(TOOLS) python3 bench/peers --cc "$(BUILD)/bin/cotan cc" --baseline clang \
	  $(if $(ENZYME),--enzyme "$(ENZYME)") $(BENCH)
	@"$${COTAN_TORCH_PYTHON:-.tools/torch/bin/python}" bench/models --cotan "$(BUILD)/bin/cotan" \
	  --cache "$(BUILD)/models" $(MODELS)

fuzz: setup-test all
	@$(TOOLS) ninja -C "$(BUILD)" fuzz-$(FUZZER)
	@mkdir -p "$(BUILD)/fuzz/$(FUZZER).corpus"
	@test $(FUZZER) != mlir || awk -v RS= -v to="$(BUILD)/fuzz/mlir.corpus/seed" \
	  '{ print > (to NR); close(to NR) }' tests/mlir/*.mlir tests/mlir/cases/*.mlir tests/ir/*.mlir
	@$(if $(SEED_WRITER_$(FUZZER)),rm -rf "$(BUILD)/fuzz/$(FUZZER).corpus/seeds" && \
	  python3 -B $(SEED_WRITER_$(FUZZER)) "$(BUILD)/fuzz/$(FUZZER).corpus/seeds")
	@test $(FUZZER) != mlir || cp tests/gpu/*.mlir tests/gpu/Inputs/*.mlir "$(BUILD)/fuzz/mlir.corpus"
	"$(BUILD)/fuzz/$(FUZZER)" -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=25 \
	  -artifact_prefix="$(BUILD)/fuzz/" "$(BUILD)/fuzz/$(FUZZER).corpus" $(filter-out tests/mlir,$(wildcard tests/$(FUZZER))) $(SEEDS)

lint: setup-lint all
	@$(TOOLS) python3 scripts/lint.py --build "$(BUILD)" $(FILES)

format: setup-lint
	@$(TOOLS) python3 scripts/lint.py --fix $(FILES)

docs: all
	@python3 scripts/write_reference.py "$(BUILD)/bin/cotan" > "$(BUILD)/commands.md"
	@python3 scripts/draw_results.py docs/performance.md > "$(BUILD)/results.svg"
	@mv "$(BUILD)/commands.md" "$(BUILD)/results.svg" docs

clean:
	rm -rf "$(BUILD)"

setup-%:
	@scripts/setup.sh $*
