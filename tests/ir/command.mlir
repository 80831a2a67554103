// The options of `cotan opt`, its exit statuses and its output file.
// DEFINE: %{status} = sh -c '"$@" 2>&1; echo status $?' - cotan opt

// RUN: %{status} --help | FileCheck %s --check-prefix=HELP
// HELP: example: cotan opt
// HELP: status 0
// RUN: cotan opt --list-passes | grep raise-loops

// RUN: cotan opt %s --passes dce --passes=simplify | FileCheck %s --implicit-check-not=math.exp
// CHECK: arith.mulf
// RUN: cotan opt --input -1.5 --interpret - --input=-2 < %s | FileCheck %s --check-prefix=RESULTS --match-full-lines
// RESULTS:      2.25
// RESULTS-NEXT: -2

// RUN: %{status} | FileCheck %s --check-prefix=USAGE -DTEXT='there is no input'
// RUN: %{status} %s %s | FileCheck %s --check-prefix=USAGE -DTEXT='is a second input'
// RUN: %{status} %s --fast | FileCheck %s --check-prefix=USAGE -DTEXT="unknown option '--fast'"
// RUN: %{status} %s -o | FileCheck %s --check-prefix=USAGE -DTEXT='-o needs a value'
// RUN: %{status} %s --passes=dce,magic | FileCheck %s --check-prefix=USAGE -DTEXT="'magic'"
// RUN: %{status} %s --input 1 | FileCheck %s --check-prefix=USAGE -DTEXT='need --interpret'
// RUN: %{status} %s --interpret | FileCheck %s --check-prefix=USAGE -DTEXT='needs 2 --input values, not 0'
// RUN: %{status} %s --interpret --entry g | FileCheck %s --check-prefix=USAGE -DTEXT="no function 'g'"
// RUN: %{status} %s --interpret --input 1 --input 256 | FileCheck %s --check-prefix=USAGE -DTEXT="'256' cannot be given as i8"
// USAGE: [[TEXT]]
// USAGE: status 2

// RUN: %{status} %t.absent | FileCheck %s --check-prefix=FAULT -DTEXT='cannot read'
// RUN: %{status} %S | FileCheck %s --check-prefix=FAULT -DTEXT='cannot read'
// RUN: %{status} %s -o %t.absent/out | FileCheck %s --check-prefix=FAULT -DTEXT='cannot write'
// FAULT: [[TEXT]]
// FAULT: status 1

// A failure keeps the old output, and success writes through a link.
// RUN: echo earlier > %t.out && ln -sf %t.out %t.link
// RUN: echo broken | not cotan opt - -o %t.out
// RUN: grep -x earlier %t.out
// RUN: cotan opt %s -o %t.link && test -L %t.link && FileCheck %s < %t.out
func.func @square(%x: f64, %n: i8) -> (f64, i8) {
  %unused = math.exp %x : f64
  %y = arith.mulf %x, %x : f64
  return %y, %n : f64, i8
}
