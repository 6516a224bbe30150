// Each fault is located, names what went wrong, and spares the neighbouring case that is right.
// DEFINE: %{run} = weft run %s -O0 -e

// RUN: %{run} load 3 2 | FileCheck %s --check-prefix=SEVEN
// RUN: not %{run} load 3 3 2>&1 | FileCheck %s --check-prefix=LOAD
// RUN: not weft run %s -e load 3 3 2>&1 | FileCheck %s --check-prefix=LOAD
// SEVEN: 7
func.func @load(%n: index, %i: index) -> i32 {
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %A = memref.alloc(%n) : memref<2x?xi32>
  linalg.fill ins(%seven : i32) outs(%A : memref<2x?xi32>)
  // LOAD: faults.mlir:[[@LINE+1]]:{{[0-9]+}}: error: {{.*}}load of %A[1, 3] is out of bounds of memref<2x3xi32>
  %x = memref.load %A[%c1, %i] : memref<2x?xi32>
  memref.dealloc %A : memref<2x?xi32>
  return %x : i32
}

memref.global "private" @table : memref<2x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7]]>

// A vector may run past the end of a row, but not of the memref.
// RUN: %{run} lanes 0 3 | FileCheck %s --check-prefix=ROW
// RUN: not %{run} lanes 1 1 2>&1 | FileCheck %s --check-prefix=LANES
// ROW: ( 3, 4, 5, 6 )
// LANES: vector.load of %T[1, 1] (4 lanes) is out of bounds of memref<2x4xi32>
func.func @lanes(%i: index, %j: index) {
  %T = memref.get_global @table : memref<2x4xi32>
  %v = vector.load %T[%i, %j] : memref<2x4xi32>, vector<4xi32>
  vector.print %v : vector<4xi32>
  return
}

// RUN: %{run} masked 2 2 | FileCheck %s --check-prefix=TAIL
// RUN: %{run} masked 1000000000000 0 | FileCheck %s --check-prefix=NONE
// RUN: not %{run} masked 2 3 2>&1 | FileCheck %s --check-prefix=MASKED
// TAIL: ( 6, 7, 9, 9 )
// NONE: ( 9, 9, 9, 9 )
// MASKED: vector.maskedload of %T[1, 2] (lanes 0 to 2) is out of bounds of memref<2x4xi32>
func.func @masked(%j: index, %count: index) {
  %c1 = arith.constant 1 : index
  %nines = arith.constant dense<9> : vector<4xi32>
  %T = memref.get_global @table : memref<2x4xi32>
  %mask = vector.create_mask %count : vector<4xi1>
  %v = vector.maskedload %T[%c1, %j], %mask, %nines : memref<2x4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %v : vector<4xi32>
  return
}

// RUN: %{run} gather 3 | FileCheck %s --check-prefix=GATHERED
// RUN: not %{run} gather 4 2>&1 | FileCheck %s --check-prefix=GATHER
// GATHERED: ( 7, 1, 5, 0 )
// GATHER: vector.gather of %T[1, 1] (lane 3, at offset -6) is out of bounds
func.func @gather(%count: index) {
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0> : vector<4xi32>
  %offsets = arith.constant dense<[2, -4, 0, -6]> : vector<4xi32>
  %T = memref.get_global @table : memref<2x4xi32>
  %mask = vector.create_mask %count : vector<4xi1>
  %v = vector.gather %T[%c1, %c1][%offsets], %mask, %zeros : memref<2x4xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %v : vector<4xi32>
  return
}

// RUN: %{run} subview 1 | FileCheck %s --check-prefix=SEVEN
// RUN: not %{run} subview 2 2>&1 | FileCheck %s --check-prefix=SUBVIEW
// SUBVIEW: memref.subview [1, 2] [1, 2] [1, 2] is out of bounds of memref<2x4xi32>
func.func @subview(%j: index) -> i32 {
  %T = memref.get_global @table : memref<2x4xi32>
  %S = memref.subview %T[1, %j] [1, 2] [1, 2] : memref<2x4xi32> to memref<2xi32, strided<[2], offset: ?>>
  %x = affine.load %S[1] : memref<2xi32, strided<[2], offset: ?>>
  return %x : i32
}

// RUN: %{run} reinterpret 8 | FileCheck %s --check-prefix=SEVEN
// RUN: not %{run} reinterpret 9 2>&1 | FileCheck %s --check-prefix=REINTERPRET
// REINTERPRET: memref.reinterpret_cast [0] [9] [1] is out of bounds of memref<2x4xi32>
func.func @reinterpret(%n: index) -> i32 {
  %T = memref.get_global @table : memref<2x4xi32>
  %F = memref.reinterpret_cast %T to offset: [0], sizes: [%n], strides: [1] : memref<2x4xi32> to memref<?xi32>
  %x = affine.load %F[symbol(%n) - 1] : memref<?xi32>
  return %x : i32
}

// RUN: not %{run} view 9 2>&1 | FileCheck %s --check-prefix=VIEW
// VIEW: memref.view of memref<2xf32> at byte 9 is out of bounds of memref<16xi8>
func.func @view(%shift: index) -> f32 {
  %bytes = memref.alloca() : memref<16xi8>
  %V = memref.view %bytes[%shift][] : memref<16xi8> to memref<2xf32>
  %x = affine.load %V[0] : memref<2xf32>
  return %x : f32
}

// RUN: not %{run} cast 3 2>&1 | FileCheck %s --check-prefix=CAST
// CAST: the source of memref.cast has sizes [3] and strides [1], which do not fit memref<4xf32>
func.func @cast(%n: index) -> f32 {
  %A = memref.alloc(%n) : memref<?xf32>
  %B = memref.cast %A : memref<?xf32> to memref<4xf32>
  %x = affine.load %B[3] : memref<4xf32>
  return %x : f32
}

// RUN: not %{run} copy 3 2>&1 | FileCheck %s --check-prefix=COPY
// COPY: memref.copy from memref<2x4xi32> to memref<2x3xi32>: the shapes differ
func.func @copy(%n: index) {
  %T = memref.get_global @table : memref<2x4xi32>
  %A = memref.alloca(%n) : memref<2x?xi32>
  memref.copy %T, %A : memref<2x4xi32> to memref<2x?xi32>
  return
}

// RUN: not %{run} divide 1 0 2>&1 | FileCheck %s --check-prefix=DIVIDE
// RUN: not %{run} divide 1 0 --unchecked 2>&1 | FileCheck %s --check-prefix=DIVIDE
// RUN: %{run} divide -2147483648 -1 | FileCheck %s --check-prefix=WRAPS
// DIVIDE: arith.divsi: division by zero
// WRAPS: -2147483648
func.func @divide(%a: i32, %b: i32) -> i32 {
  %q = arith.divsi %a, %b : i32
  return %q : i32
}

// RUN: not %{run} assert 0 2>&1 | FileCheck %s --check-prefix=ASSERT
// ASSERT: error: assertion failed: 100%s sure
func.func @assert(%ok: i1) {
  cf.assert %ok, "100%s sure"
  return
}

// RUN: not %{run} huge 4294967296 2>&1 | FileCheck %s --check-prefix=HUGE
// RUN: not %{run} huge -1 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// HUGE: memref.alloc cannot allocate memref<4294967296x4294967296xi8>
// NEGATIVE: memref.alloc cannot allocate memref<-1x-1xi8>
func.func @huge(%n: index) -> memref<?x?xi8> {
  %A = memref.alloc(%n, %n) : memref<?x?xi8>
  return %A : memref<?x?xi8>
}

// RUN: not %{run} twice 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: memref.dealloc of memory that was already freed
func.func @twice() {
  %A = memref.alloc() : memref<4xi8>
  memref.dealloc %A : memref<4xi8>
  memref.dealloc %A : memref<4xi8>
  return
}

// RUN: not %{run} stuck 0 2>&1 | FileCheck %s --check-prefix=STUCK
// STUCK: scf.for has step 0, but it must be positive
func.func @stuck(%step: index) {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %c9 step %step {
    vector.print %i : index
  }
  return
}

// RUN: not %{run} backwards 2>&1 | FileCheck %s --check-prefix=BACKWARDS
// BACKWARDS: scf.for has step -1, but it must be positive
func.func @backwards() {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %back = arith.constant -1 : index
  scf.for %i = %c0 to %c9 step %back {
    vector.print %i : index
  }
  return
}

// RUN: not weft run %s -e ping 2>&1 | FileCheck %s --check-prefix=DEEP
// DEEP: recursion is too deep for the stack
func.func @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}

// RUN: not %{run} worker --threads 3 2>&1 | FileCheck %s --check-prefix=WORKER
// WORKER: affine.store of %A[50] is out of bounds of memref<50xindex>
func.func @worker() {
  %A = memref.alloc() : memref<50xindex>
  affine.parallel (%i) = (0) to (100) {
    %leaked = memref.alloc() : memref<8xf32>
    affine.store %i, %A[%i] : memref<50xindex>
  } {weft.threads}
  return
}
