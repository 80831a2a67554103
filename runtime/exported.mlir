// exported.mlir: the run time of derivatives, for MLIR that other tools lower. Paragraphs are parted
// by empty lines. Each defines one symbol, and is printed only if something names that.

llvm.func @malloc(i64) -> !llvm.ptr

llvm.func @free(!llvm.ptr)

func.func private @cotan_malloc(%bytes: i64) -> !llvm.ptr {
  %memory = llvm.call @malloc(%bytes) : (i64) -> !llvm.ptr
  return %memory : !llvm.ptr
}

func.func private @cotan_free(%memory: !llvm.ptr) {
  llvm.call @free(%memory) : (!llvm.ptr) -> ()
  return
}

// The newest piece of the tape. A piece starts with the one before it, and with memory to free.
llvm.mlir.global internal @cotan_tape() : !llvm.ptr {
  %null = llvm.mlir.zero : !llvm.ptr
  llvm.return %null : !llvm.ptr
}

func.func private @cotan_tape_mark() -> !llvm.ptr {
  %tape = llvm.mlir.addressof @cotan_tape : !llvm.ptr
  %newest = llvm.load %tape : !llvm.ptr -> !llvm.ptr
  return %newest : !llvm.ptr
}

func.func private @cotan_tape_push(%bytes: i64, %doomed: !llvm.ptr) -> !llvm.ptr {
  %header = arith.constant 16 : i64
  %null = llvm.mlir.zero : !llvm.ptr
  %all = arith.addi %bytes, %header : i64
  %piece = llvm.call @malloc(%all) : (i64) -> !llvm.ptr
  %exists = llvm.icmp "ne" %piece, %null : !llvm.ptr
  cf.assert %exists, "out of memory for the tape of a derivative"
  %tape = llvm.mlir.addressof @cotan_tape : !llvm.ptr
  %older = llvm.load %tape : !llvm.ptr -> !llvm.ptr
  %second = llvm.getelementptr %piece[8] : (!llvm.ptr) -> !llvm.ptr, i8
  llvm.store %older, %piece : !llvm.ptr, !llvm.ptr
  llvm.store %doomed, %second : !llvm.ptr, !llvm.ptr
  llvm.store %piece, %tape : !llvm.ptr, !llvm.ptr
  %room = llvm.getelementptr %piece[16] : (!llvm.ptr) -> !llvm.ptr, i8
  return %room : !llvm.ptr
}

func.func private @cotan_tape_alloc(%bytes: i64, %align: i64) -> !llvm.ptr {
  %zero = arith.constant 0 : i64
  %null = llvm.mlir.zero : !llvm.ptr
  %padded = arith.addi %bytes, %align : i64
  %room = call @cotan_tape_push(%padded, %null) : (i64, !llvm.ptr) -> !llvm.ptr
  %address = llvm.ptrtoint %room : !llvm.ptr to i64
  %negated = arith.subi %zero, %address : i64
  %gap = arith.remui %negated, %align : i64
  %memory = llvm.getelementptr %room[%gap] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  return %memory : !llvm.ptr
}

func.func private @cotan_free_later(%memory: !llvm.ptr) {
  %zero = arith.constant 0 : i64
  %room = call @cotan_tape_push(%zero, %memory) : (i64, !llvm.ptr) -> !llvm.ptr
  return
}

func.func private @cotan_tape_release(%mark: !llvm.ptr) {
  %tape = llvm.mlir.addressof @cotan_tape : !llvm.ptr
  cf.br ^test
^test:
  %piece = llvm.load %tape : !llvm.ptr -> !llvm.ptr
  %is_done = llvm.icmp "eq" %piece, %mark : !llvm.ptr
  cf.cond_br %is_done, ^done, ^pop
^pop:
  %older = llvm.load %piece : !llvm.ptr -> !llvm.ptr
  %second = llvm.getelementptr %piece[8] : (!llvm.ptr) -> !llvm.ptr, i8
  %doomed = llvm.load %second : !llvm.ptr -> !llvm.ptr
  llvm.store %older, %tape : !llvm.ptr, !llvm.ptr
  llvm.call @free(%doomed) : (!llvm.ptr) -> ()
  llvm.call @free(%piece) : (!llvm.ptr) -> ()
  cf.br ^test
^done:
  return
}

// A note holds the one before it, an address, a count of bytes, and those bytes.
func.func private @cotan_redo_note(%log: !llvm.ptr, %address: !llvm.ptr, %bytes: i64) {
  %header = arith.constant 24 : i64
  %null = llvm.mlir.zero : !llvm.ptr
  %all = arith.addi %bytes, %header : i64
  %note = call @cotan_tape_push(%all, %null) : (i64, !llvm.ptr) -> !llvm.ptr
  %where = llvm.getelementptr %note[8] : (!llvm.ptr) -> !llvm.ptr, i8
  %count = llvm.getelementptr %note[16] : (!llvm.ptr) -> !llvm.ptr, i8
  %copy = llvm.getelementptr %note[24] : (!llvm.ptr) -> !llvm.ptr, i8
  %older = llvm.load %log : !llvm.ptr -> !llvm.ptr
  llvm.store %older, %note : !llvm.ptr, !llvm.ptr
  llvm.store %address, %where : !llvm.ptr, !llvm.ptr
  llvm.store %bytes, %count : i64, !llvm.ptr
  "llvm.intr.memcpy"(%copy, %address, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  llvm.store %note, %log : !llvm.ptr, !llvm.ptr
  return
}

func.func private @cotan_redo(%log: !llvm.ptr) {
  %null = llvm.mlir.zero : !llvm.ptr
  cf.br ^test(%log : !llvm.ptr)
^test(%link: !llvm.ptr):
  %note = llvm.load %link : !llvm.ptr -> !llvm.ptr
  %is_done = llvm.icmp "eq" %note, %null : !llvm.ptr
  cf.cond_br %is_done, ^done, ^write
^write:
  %where = llvm.getelementptr %note[8] : (!llvm.ptr) -> !llvm.ptr, i8
  %count = llvm.getelementptr %note[16] : (!llvm.ptr) -> !llvm.ptr, i8
  %copy = llvm.getelementptr %note[24] : (!llvm.ptr) -> !llvm.ptr, i8
  %address = llvm.load %where : !llvm.ptr -> !llvm.ptr
  %bytes = llvm.load %count : !llvm.ptr -> i64
  "llvm.intr.memcpy"(%address, %copy, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  cf.br ^test(%note : !llvm.ptr)
^done:
  return
}

func.func private @cotan_zeroed(%bytes: i64) -> !llvm.ptr {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %byte = arith.constant 0 : i8
  %null = llvm.mlir.zero : !llvm.ptr
  %memory = call @cotan_tape_push(%bytes, %null) : (i64, !llvm.ptr) -> !llvm.ptr
  scf.for %i = %zero to %bytes step %one : i64 {
    %place = llvm.getelementptr %memory[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %byte, %place : i8, !llvm.ptr
  }
  return %memory : !llvm.ptr
}

// The shadows of memory that has none of its own, as in table.c. A table is 1021 lists of pages,
// and then whether it is for forward mode.
func.func private @cotan_table_create(%is_forward: i64) -> !llvm.ptr {
  %bytes = arith.constant 8176 : i64
  %table = call @cotan_zeroed(%bytes) : (i64) -> !llvm.ptr
  %mode = llvm.getelementptr %table[1021] : (!llvm.ptr) -> !llvm.ptr, i64
  llvm.store %is_forward, %mode : i64, !llvm.ptr
  return %table : !llvm.ptr
}

// A page holds the next one, its number, and four planes of 512 bytes: shadows, the bytes that they
// are for, whether they are known, and adjoints. This gives the place of a byte in a plane.
func.func private @cotan_table_place(%table: !llvm.ptr, %at: !llvm.ptr, %i: i64, %plane: i64) -> !llvm.ptr {
  %size = arith.constant 512 : i64
  %lists = arith.constant 1021 : i64
  %null = llvm.mlir.zero : !llvm.ptr
  %start = llvm.ptrtoint %at : !llvm.ptr to i64
  %address = arith.addi %start, %i : i64
  %number = arith.divui %address, %size : i64
  %list = arith.remui %number, %lists : i64
  %head = llvm.getelementptr %table[%list] : (!llvm.ptr, i64) -> !llvm.ptr, i64
  cf.br ^next(%head : !llvm.ptr)
^next(%link: !llvm.ptr):
  %page = llvm.load %link : !llvm.ptr -> !llvm.ptr
  %is_end = llvm.icmp "eq" %page, %null : !llvm.ptr
  cf.cond_br %is_end, ^add, ^test
^test:
  %label = llvm.getelementptr %page[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %own = llvm.load %label : !llvm.ptr -> i64
  %is_it = arith.cmpi eq, %own, %number : i64
  cf.cond_br %is_it, ^found, ^next(%page : !llvm.ptr)
^add:
  %bytes = arith.constant 2064 : i64
  %fresh = call @cotan_zeroed(%bytes) : (i64) -> !llvm.ptr
  %fresh_label = llvm.getelementptr %fresh[1] : (!llvm.ptr) -> !llvm.ptr, i64
  llvm.store %number, %fresh_label : i64, !llvm.ptr
  llvm.store %fresh, %link : !llvm.ptr, !llvm.ptr
  cf.br ^next(%link : !llvm.ptr)
^found:
  %inside = arith.remui %address, %size : i64
  %planes = llvm.getelementptr %page[16] : (!llvm.ptr) -> !llvm.ptr, i8
  %place = llvm.getelementptr %planes[%plane, %inside] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<512 x i8>
  return %place : !llvm.ptr
}

// Whether a shadow lives at the twin, and not in the table.
func.func private @cotan_table_defers(%table: !llvm.ptr, %at: !llvm.ptr, %twin: !llvm.ptr) -> i1 {
  %zero = arith.constant 0 : i64
  %mode = llvm.getelementptr %table[1021] : (!llvm.ptr) -> !llvm.ptr, i64
  %word = llvm.load %mode : !llvm.ptr -> i64
  %is_forward = arith.cmpi ne, %word, %zero : i64
  %has_twin = llvm.icmp "ne" %at, %twin : !llvm.ptr
  %defers = arith.andi %is_forward, %has_twin : i1
  return %defers : i1
}

func.func private @cotan_table_write(%table: !llvm.ptr, %at: !llvm.ptr, %twin: !llvm.ptr, %shadow: !llvm.ptr, %bytes: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %yes = arith.constant 1 : i8
  %defers = call @cotan_table_defers(%table, %at, %twin) : (!llvm.ptr, !llvm.ptr, !llvm.ptr) -> i1
  scf.if %defers {
    "llvm.intr.memcpy"(%twin, %shadow, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  } else {
    scf.for %i = %zero to %bytes step %one : i64 {
      %kept = func.call @cotan_table_place(%table, %at, %i, %zero) : (!llvm.ptr, !llvm.ptr, i64, i64) -> !llvm.ptr
      %original = llvm.getelementptr %kept[512] : (!llvm.ptr) -> !llvm.ptr, i8
      %known = llvm.getelementptr %kept[1024] : (!llvm.ptr) -> !llvm.ptr, i8
      %given = llvm.getelementptr %shadow[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      %own = llvm.getelementptr %at[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      %given_byte = llvm.load %given : !llvm.ptr -> i8
      %own_byte = llvm.load %own : !llvm.ptr -> i8
      llvm.store %given_byte, %kept : i8, !llvm.ptr
      llvm.store %own_byte, %original : i8, !llvm.ptr
      llvm.store %yes, %known : i8, !llvm.ptr
    }
  }
  return
}

func.func private @cotan_table_read(%table: !llvm.ptr, %at: !llvm.ptr, %twin: !llvm.ptr, %shadow: !llvm.ptr, %bytes: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %none = arith.constant 0 : i8
  %false = arith.constant false
  %has_twin = llvm.icmp "ne" %at, %twin : !llvm.ptr
  %is_stale = scf.for %i = %zero to %bytes step %one iter_args(%was_stale = %false) -> (i1) : i64 {
    %kept = func.call @cotan_table_place(%table, %at, %i, %zero) : (!llvm.ptr, !llvm.ptr, i64, i64) -> !llvm.ptr
    %original = llvm.getelementptr %kept[512] : (!llvm.ptr) -> !llvm.ptr, i8
    %known = llvm.getelementptr %kept[1024] : (!llvm.ptr) -> !llvm.ptr, i8
    %own = llvm.getelementptr %at[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %beside = llvm.getelementptr %twin[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %wanted = llvm.getelementptr %shadow[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %kept_byte = llvm.load %kept : !llvm.ptr -> i8
    %original_byte = llvm.load %original : !llvm.ptr -> i8
    %known_byte = llvm.load %known : !llvm.ptr -> i8
    %own_byte = llvm.load %own : !llvm.ptr -> i8
    %twin_byte = llvm.load %beside : !llvm.ptr -> i8
    %is_known = arith.cmpi ne, %known_byte, %none : i8
    %otherwise = arith.select %has_twin, %twin_byte, %none : i8
    %byte = arith.select %is_known, %kept_byte, %otherwise : i8
    llvm.store %byte, %wanted : i8, !llvm.ptr
    %differs = arith.cmpi ne, %original_byte, %own_byte : i8
    %has_changed = arith.andi %is_known, %differs : i1
    %stale = arith.ori %was_stale, %has_changed : i1
    scf.yield %stale : i1
  }
  %cleared = arith.select %is_stale, %bytes, %zero : i64
  scf.for %i = %zero to %cleared step %one : i64 {
    %wanted = llvm.getelementptr %shadow[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %none, %wanted : i8, !llvm.ptr
  }
  return
}

// Trades the adjoint of the bytes at an address for what is in a buffer.
func.func private @cotan_table_trade(%table: !llvm.ptr, %at: !llvm.ptr, %twin: !llvm.ptr, %buffer: !llvm.ptr, %bytes: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %plane = arith.constant 3 : i64
  %has_twin = llvm.icmp "ne" %at, %twin : !llvm.ptr
  scf.for %i = %zero to %bytes step %one : i64 {
    %kept = func.call @cotan_table_place(%table, %at, %i, %plane) : (!llvm.ptr, !llvm.ptr, i64, i64) -> !llvm.ptr
    %beside = llvm.getelementptr %twin[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %home = arith.select %has_twin, %beside, %kept : !llvm.ptr
    %held = llvm.getelementptr %buffer[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %old = llvm.load %home : !llvm.ptr -> i8
    %new = llvm.load %held : !llvm.ptr -> i8
    llvm.store %new, %home : i8, !llvm.ptr
    llvm.store %old, %held : i8, !llvm.ptr
  }
  return
}

func.func private @cotan_table_take(%table: !llvm.ptr, %at: !llvm.ptr, %twin: !llvm.ptr, %adjoint: !llvm.ptr, %bytes: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %none = arith.constant 0 : i8
  scf.for %i = %zero to %bytes step %one : i64 {
    %held = llvm.getelementptr %adjoint[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %none, %held : i8, !llvm.ptr
  }
  call @cotan_table_trade(%table, %at, %twin, %adjoint, %bytes) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
  return
}

func.func private @cotan_table_add(%table: !llvm.ptr, %at: !llvm.ptr, %twin: !llvm.ptr, %adjoint: !llvm.ptr, %bytes: i64) {
  %four = arith.constant 4 : i64
  %eight = arith.constant 8 : i64
  %is_f32 = arith.cmpi eq, %bytes, %four : i64
  %is_f64 = arith.cmpi eq, %bytes, %eight : i64
  %is_either = arith.ori %is_f32, %is_f64 : i1
  cf.assert %is_either, "constant memory can carry only derivatives of f32 and f64; give it a shadow"
  %sum = llvm.alloca %eight x i8 {alignment = 8} : (i64) -> !llvm.ptr
  call @cotan_table_take(%table, %at, %twin, %sum, %bytes) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
  scf.if %is_f32 {
    %old = llvm.load %sum : !llvm.ptr -> f32
    %more = llvm.load %adjoint {alignment = 1} : !llvm.ptr -> f32
    %new = arith.addf %old, %more : f32
    llvm.store %new, %sum : f32, !llvm.ptr
  } else {
    %old = llvm.load %sum : !llvm.ptr -> f64
    %more = llvm.load %adjoint {alignment = 1} : !llvm.ptr -> f64
    %new = arith.addf %old, %more : f64
    llvm.store %new, %sum : f64, !llvm.ptr
  }
  call @cotan_table_trade(%table, %at, %twin, %sum, %bytes) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
  return
}
