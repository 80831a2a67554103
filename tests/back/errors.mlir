// What the emitter cannot take gets an error with its place.
// RUN: not cotan opt %s --emit-llvm 2>&1 | FileCheck %s --check-prefix=BLOCKS
// RUN: not cotan opt %s --passes=structure --emit-llvm 2>&1 | FileCheck %s --check-prefix=FOREIGN
// RUN: not cotan opt %s --emit-llvm --interpret 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: give only one of --interpret, --emit-llvm and --emit-mlir

func.func @f() {
  // BLOCKS: errors.mlir:[[@LINE+1]]:{{.*}} error: cannot compile cf.br: raise the blocks first
  cf.br ^next
^next:
  // FOREIGN: errors.mlir:[[@LINE+1]]:{{.*}} error: cannot compile cotan.foreign
  "cotan.foreign"() {text = "asm", imm = 3} : () -> ()
  return
}
