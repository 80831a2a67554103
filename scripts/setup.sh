#!/bin/sh
# Installs what is missing, and says so. With nothing missing it is silent and needs no network.
#
#   setup.sh build|test|lint   install what that job needs
#   setup.sh package           install what makes packages, and flang for their Fortran module
#   setup.sh bench             install the peers of the benchmarks
#   setup.sh torch             install PyTorch into .tools/torch, unless COTAN_TORCH_PYTHON has it
#   setup.sh where             print the folder of the LLVM 22 to use
#
# Packages come from apt, which on Debian 12 gets the suite of security updates if it lacks that.
# Where apt has no LLVM 22, or with COTAN_FROM_CONDA=1, the whole tool chain comes from conda-forge
# into .tools/. COTAN_LLVM names an LLVM 22 that you installed yourself, and COTAN_TOOLS a folder
# in place of .tools/.
# shellcheck disable=SC2086  # lists of package names are split on purpose
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
tools=${COTAN_TOOLS:-$root/.tools}
conda_prefix=$tools/llvm
conda_done=$conda_prefix/.complete
conda_packages="clang=22 clangxx=22 lld=22 llvmdev=22 llvm-tools=22 compiler-rt=22 clang-tools=22
                llvm-openmp=22 lit cmocka cmake ninja jansson libzip"
torch_packages="python=3.12 pytorch-cpu=2.13 torchvision=0.28 numpy pip"
model_packages="transformers==5.27.1 timm==1.0.32
                onnx==1.21.0 onnxruntime==1.32.0 onnxscript==0.7.2"
iree_packages="iree-base-compiler==3.14.0 iree-base-runtime==3.14.0"
cuda_packages="nvidia-cuda-nvcc==13.0.88 nvidia-cuda-runtime==13.0.96"
rust_package=rust=1.95
ruff_version=0.14.0
mypy_version=1.18.2

say() { echo "cotan: $*" >&2; }
fail() { say "error: $*"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

where() {
  if [ -n "${COTAN_LLVM:-}" ]; then echo "$COTAN_LLVM"
  elif [ -e "$conda_done" ] || [ -n "${COTAN_FROM_CONDA:-}" ]; then echo "$conda_prefix"
  else echo /usr/lib/llvm-22
  fi
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"
  elif have sudo; then sudo "$@"
  else say "there is no sudo here; run as root: $*"; return 1
  fi
}

missing() {
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      printf '%s ' "$package"
  done
}

apt_updated=
apt_has() {
  have apt-get || return 1
  if [ -z "$apt_updated" ]; then
    apt_updated=yes
    say "updating apt's package lists"
    as_root apt-get update -qq || true
  fi
  apt-get install --simulate "$@" >/dev/null 2>&1
}

# shellcheck disable=SC2016  # apt expands this
apt_mirror_of() { apt-get indextargets --format '$(REPO_URI)' "Codename: $1" 'Origin: Debian' | head -n 1; }

# Debian 12 has LLVM 22 among its security updates. Its installer enables them, but debootstrap
# does not. A mirror keeps them beside its main archive.
apt_has_llvm() {
  ! apt_has "$@" || return 0
  have apt-get && mirror=$(apt_mirror_of bookworm) && [ -n "$mirror" ] || return 1
  [ -z "$(apt_mirror_of bookworm-security)" ] || return 1
  list=/etc/apt/sources.list.d/bookworm-security.list
  [ ! -e $list ] || return 1
  say "adding Debian's security updates, which have LLVM 22, as $list"
  echo "deb ${mirror%/}-security bookworm-security main" | as_root tee $list >/dev/null || return 1
  apt_updated=
  apt_has "$@" || { as_root rm $list; return 1; }
}

apt_install() {
  packages=$(missing "$@")
  [ -n "$packages" ] || return 0
  apt_has $packages || return 1
  say "installing with apt: $packages"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $packages
}

pip_install() {
  if [ ! -x "$tools/venv/bin/pip" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv ||
      fail "install Python 3 with its venv module"
    python3 -m venv "$tools/venv"
  fi
  say "installing with pip, into .tools/venv: $1"
  "$tools/venv/bin/pip" install --quiet --disable-pip-version-check "$1"
}

conda_create() {
  prefix=$1
  shift
  for client in micromamba mamba conda; do
    have $client || continue
    $client create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
    return
  done
  pip_install py-rattler
  "$tools/venv/bin/python" "$root/scripts/conda_create.py" "$prefix" "$@"
}

conda_install() {
  [ ! -e "$conda_done" ] || return 0
  [ "$(uname -m)" = x86_64 ] ||
    fail "apt has no LLVM 22. Install it with clang and lld, and set COTAN_LLVM to its folder"
  say "installing from conda-forge, into .tools/llvm:" $conda_packages
  rm -rf "$conda_prefix"
  conda_create "$conda_prefix" $conda_packages
  touch "$conda_done"
}

# PyPI's PyTorch brings gigabytes of CUDA, so this one is conda-forge's.
torch_install() {
  [ -z "${COTAN_TORCH_PYTHON:-}" ] && [ ! -e "$tools/torch/.complete" ] || return 0
  say "installing into .tools/torch: $torch_packages $model_packages"
  rm -rf "$tools/torch"
  conda_create "$tools/torch" $torch_packages
  "$tools/torch/bin/pip" install --quiet --disable-pip-version-check $model_packages
  touch "$tools/torch/.complete"
}

bench_install() {
  apt_install python3 g++ libadolc-dev || say "cannot install libadolc-dev"
  torch_install
  [ -z "${COTAN_TORCH_PYTHON:-}" ] && [ ! -e "$tools/torch/bin/iree-compile" ] || return 0
  say "installing into .tools/torch: $iree_packages"
  "$tools/torch/bin/pip" install --quiet --disable-pip-version-check $iree_packages ||
    say "cannot install IREE; the benchmark will leave it out"
}

package_install() {
  install_for build
  apt_install python3 dpkg-dev file || fail "cannot install: $(missing python3 dpkg-dev file)"
  [ "$(where)" != /usr/lib/llvm-22 ] || apt_install flang-22 ||
    say "cannot install flang-22; the packages will lack the Fortran module"
}

# NVIDIA's assembler and headers, from its wheels, where there is no CUDA toolkit.
cuda_install() {
  ! have ptxas && [ ! -e "$tools/cuda/bin/ptxas" ] || return 0
  for wheel in $cuda_packages; do
    pip_install "$wheel" || { say "the tests that need $wheel will be skipped"; return 0; }
  done
  ln -sfn "$tools"/venv/lib/python3*/site-packages/nvidia/cu13 "$tools/cuda"
}

# Debian's Rust is too old, and the newest may have an LLVM that is too new.
rust_install() {
  ! have cargo || [ "$(rustc -vV 2>/dev/null | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')" != 22 ] || {
    [ "$1" != lint ] || cargo clippy -V >/dev/null 2>&1 || rustup component add clippy rustfmt ||
      say "cannot install clippy and rustfmt; Rust will not be checked"
    return 0
  }
  [ ! -e "$tools/rust/bin/cargo" ] || return 0
  say "installing from conda-forge, into .tools/rust: $rust_package"
  conda_create "$tools/rust" "$rust_package" ||
    say "cannot install Rust; the tests that need it will be skipped"
}

# Tests that need one of these are skipped by name without it.
install_optional() {
  for tool in "$@"; do
    apt_install "$tool" || say "cannot install $tool; the tests that need it will be skipped"
  done
}

install_for() {
  llvm="clang-22 lld-22 llvm-22 llvm-22-dev"
  others="libjansson-dev libzip-dev"
  have cmake || others="$others cmake"
  have ninja || others="$others ninja-build"
  case $1 in
    test) llvm="$llvm llvm-22-tools libclang-rt-22-dev" others="$others python3 libcmocka-dev" ;;
    lint) llvm="$llvm clang-format-22 clang-tidy-22" others="$others python3 libcmocka-dev" ;;
  esac
  if [ -n "${COTAN_LLVM:-}" ]; then
    [ -x "$COTAN_LLVM/bin/clang" ] || fail "COTAN_LLVM is set, but $COTAN_LLVM/bin/clang is missing"
    apt_install $others || say "cannot install with apt: $others"
  elif [ "$(where)" = "$conda_prefix" ] || { [ -n "$(missing $llvm)" ] && ! apt_has_llvm $llvm; }; then
    conda_install
  else
    apt_install $llvm $others || fail "cannot install: $(missing $llvm $others)"
    [ "$1" != test ] || install_optional mlir-22-tools flang-22
    [ "$1" = build ] || install_optional libomp-22-dev
  fi
  apt_install libonnx-dev libprotobuf-c-dev protobuf-c-compiler ||
    say "cannot install protobuf-c and ONNX's schema; cotan will not read .onnx files"
  [ "$1" = build ] || install_optional valgrind libeigen3-dev libblas-dev libadolc-dev \
    libopenmpi-dev openmpi-bin
  [ "$1" != test ] || install_optional g++ chromium pkg-config python3-numpy qemu-user \
    libc6-dev-arm64-cross libgcc-12-dev-arm64-cross libamdhip64-dev
  [ "$1" != test ] || install_optional zsh fish groff-base
  [ "$1" = build ] || cuda_install
  [ "$1" = build ] || rust_install "$1"
  [ "$1" != lint ] || [ -x "$tools/venv/bin/ruff" ] || pip_install "ruff==$ruff_version"
  [ "$1" != lint ] || [ -x "$tools/venv/bin/mypy" ] || pip_install "mypy==$mypy_version"
}

case ${1:-} in
  where) where ;;
  bench) bench_install && install_optional libomp-22-dev ;;
  torch) torch_install ;;
  package) package_install ;;
  build | test | lint) install_for "$1" ;;
  *) echo "usage: setup.sh build|test|lint|bench|package|torch|where" >&2; exit 2 ;;
esac
