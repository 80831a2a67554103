func.func private @kernel(%case: index, %count: !llvm.ptr, %array: !llvm.ptr) attributes {cotan.kernel} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  %half = arith.constant 32 : i32
  %first = "cotan.shared"() {imm = 256} : () -> !llvm.ptr
  %t = "cotan.thread_id"() : () -> i32
  %block = "cotan.block_id"() : () -> i32
  %i = arith.extui %t : i32 to i64
  %own = llvm.getelementptr %first[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
  %far = llvm.getelementptr %array[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
  %is_low = arith.cmpi ult, %t, %half : i32
  %old = "cotan.atomic"(%one, %count) {imm = 1} : (i32, !llvm.ptr) -> i32
  scf.index_switch %case
  case 1 {
    llvm.store %t, %own : i32, !llvm.ptr
    %x = llvm.load %first : !llvm.ptr -> i32
    scf.yield
  }
  case 2 {
    llvm.store %t, %own : i32, !llvm.ptr
    "cotan.barrier"() : () -> ()
    %x = llvm.load %first : !llvm.ptr -> i32
    %last = arith.constant 63 : i32
    %is_last = arith.cmpi eq, %t, %last : i32
    scf.if %is_last {
      llvm.store %t, %first : i32, !llvm.ptr
    }
    scf.yield
  }
  case 3 {
    llvm.store %t, %far : i32, !llvm.ptr
    scf.yield
  }
  case 4 {
    scf.if %is_low {
    } else {
      %x = llvm.load %count : !llvm.ptr -> i32
    }
    scf.yield
  }
  case 5 {
    %is_first = arith.cmpi eq, %block, %zero : i32
    scf.if %is_first {
      llvm.store %t, %own : i32, !llvm.ptr
    }
    %x = llvm.load %own : !llvm.ptr -> i32
    scf.yield
  }
  case 6 {
    "cotan.async_copy"(%own, %far, %four) {imm = 4} : (!llvm.ptr, !llvm.ptr, i32) -> ()
    "cotan.wait"() : () -> ()
    %x = llvm.load %own : !llvm.ptr -> i32
    scf.yield
  }
  case 7 {
    "cotan.async_copy"(%own, %far, %four) {imm = 4} : (!llvm.ptr, !llvm.ptr, i32) -> ()
    llvm.store %t, %far : i32, !llvm.ptr
    scf.yield
  }
  case 8 {
    "cotan.async_copy"(%own, %far, %four) {imm = 4} : (!llvm.ptr, !llvm.ptr, i32) -> ()
    "cotan.commit"() : () -> ()
    "cotan.barrier"() : () -> ()
    "cotan.wait"() : () -> ()
    %x = llvm.load %first : !llvm.ptr -> i32
    scf.yield
  }
  case 9 {
    scf.if %is_low {
      "cotan.barrier"() : () -> ()
    }
    scf.yield
  }
  case 10 {
    %next = llvm.getelementptr %own[1] : (!llvm.ptr) -> !llvm.ptr, i32
    llvm.store %t, %next : i32, !llvm.ptr
    scf.yield
  }
  case 11 {
    "cotan.store_wide"(%own, %t, %t) : (!llvm.ptr, i32, i32) -> ()
    scf.yield
  }
  case 12 {
    scf.if %is_low {
      %x = "cotan.shuffle"(%t, %one) : (i32, i32) -> i32
    }
    scf.yield
  }
  default {
    "cotan.async_copy"(%own, %far, %four) {imm = 4} : (!llvm.ptr, !llvm.ptr, i32) -> ()
    "cotan.commit"() : () -> ()
    "cotan.wait"() : () -> ()
    "cotan.barrier"() : () -> ()
    %x = llvm.load %first : !llvm.ptr -> i32
    scf.yield
  }
  return
}

func.func @main(%case: index) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %threads = arith.constant 64 : i64
  %count = llvm.alloca %one x i32 : (i64) -> !llvm.ptr
  %array = llvm.alloca %threads x i32 : (i64) -> !llvm.ptr
  llvm.store %zero, %count : i32, !llvm.ptr
  "cotan.launch"(%two, %one, %one, %threads, %one, %one, %case, %count, %array) {symbol = @kernel}
    : (i64, i64, i64, i64, i64, i64, index, !llvm.ptr, !llvm.ptr) -> ()
  %found = llvm.load %count : !llvm.ptr -> i32
  return %found : i32
}
