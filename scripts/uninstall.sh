#!/bin/sh
# uninstall.sh PREFIX: removes what `make install` put there, wherever the tree has moved since.
set -eu
cd "$1"
[ -e lib/cotan/cotan-llvm ] || { echo "cotan: error: cotan is not installed in $1" >&2; exit 1; }
for name in cotan cotan-cc cotan-c++ cotan-fortran cotan-llvm-ar cotan-llvm-ranlib; do
  rm -f "bin/$name" "share/man/man1/$name.1" "share/bash-completion/completions/$name"
done
rm -f lib/libcotan.so lib/libcotan.so.1 lib/pkgconfig/cotan.pc share/zsh/vendor-completions/_cotan \
  share/fish/vendor_completions.d/cotan.fish
rm -rf lib/cotan lib/cmake/cotan lib/python3/dist-packages/cotan include/cotan share/doc/cotan
