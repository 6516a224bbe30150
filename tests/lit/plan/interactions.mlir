// Rewrites that are each legal alone, but would not be together, leave the result as it is at -O0.
// DEFINE: %{call} =
// DEFINE: %{same} = weft run %s -O0 %{call} > %t && weft run %s --verify-each %{call} | diff %t -

// The epilogue overwrites what the prologue reads in another iteration.
// REDEFINE: %{call} = -e ends 64x64xi32=random 64x64xi32=random 64x64xi32=0
// RUN: %{same}
func.func @ends(%A: memref<64x64xi32>, %X: memref<64x64xi32>, %C: memref<64x64xi32>) {
  affine.for %i = 0 to 64 { affine.for %j = 0 to 64 {
    %x = affine.load %X[%j, %i] : memref<64x64xi32>
    affine.store %x, %C[%i, %j] : memref<64x64xi32>
  } }
  affine.for %i = 0 to 64 { affine.for %j = 0 to 64 { affine.for %k = 0 to 64 {
    %a = affine.load %A[%i, %k] : memref<64x64xi32>
    %b = affine.load %A[%k, %j] : memref<64x64xi32>
    %p = arith.muli %a, %b : i32
    %c = affine.load %C[%i, %j] : memref<64x64xi32>
    %s = arith.addi %c, %p : i32
    affine.store %s, %C[%i, %j] : memref<64x64xi32>
  } } }
  affine.for %i = 0 to 64 { affine.for %j = 0 to 64 {
    %x = affine.load %C[%i, %j] : memref<64x64xi32>
    affine.store %x, %X[%i, %j] : memref<64x64xi32>
  } }
  return
}

// Two unrolled copies would hold one element in two registers.
// REDEFINE: %{call} = -e halves 64x64xi32=random 32xi32=0
// RUN: %{same}
func.func @halves(%A: memref<64x64xi32>, %C: memref<32xi32>) {
  affine.for %i = 0 to 64 { affine.for %k = 0 to 64 {
    %a = affine.load %A[%i, %k] : memref<64x64xi32>
    %x = affine.load %A[0, %k] : memref<64x64xi32>
    %p = arith.muli %a, %x : i32
    %c = affine.load %C[%i floordiv 2] : memref<32xi32>
    %s = arith.addi %c, %p : i32
    affine.store %s, %C[%i floordiv 2] : memref<32xi32>
  } }
  return
}

// Copy 2 would take its sums from copy 0, past the lanes of copy 1.
// REDEFINE: %{call} = -e alternate 64x64xi32=random 2x64xi32=3 65xi32=0
// RUN: %{same}
func.func @alternate(%A: memref<64x64xi32>, %X: memref<2x64xi32>, %C: memref<65xi32>) {
  affine.for %i = 0 to 4 { affine.for %j = 0 to 64 {
    %x3 = affine.load %X[0, %j] : memref<2x64xi32>
    %x4 = affine.load %X[1, %j] : memref<2x64xi32>
    %a = affine.load %A[%i, %j] : memref<64x64xi32>
    %d = arith.divsi %x3, %x4 : i32
    %p = arith.muli %d, %a : i32
    %c = affine.load %C[%j + %i mod 2] : memref<65xi32>
    %s = arith.addi %c, %p : i32
    affine.store %s, %C[%j + %i mod 2] : memref<65xi32>
  } }
  return
}

// A sum that is never added to has no element to touch.
// REDEFINE: %{call} = -e unreached_sum 20000xi32=random 3xi32=0 100000000000
// RUN: %{same}
func.func @unreached_sum(%X: memref<20000xi32>, %S: memref<3xi32>, %n: index) {
  affine.for %i = 0 to 20000 {
    affine.if affine_set<()[n] : (2 - n >= 0)>()[%n] {
    %x = affine.load %X[%i] : memref<20000xi32>
    %c = affine.load %S[symbol(%n)] : memref<3xi32>
    %s = arith.addi %c, %x : i32
    affine.store %s, %S[symbol(%n)] : memref<3xi32>
  } }
  return
}

// Nor has a search over nothing.
// REDEFINE: %{call} = -e empty_search 2000xf32=random 3xf32=0 100000000000 2000
// RUN: %{same}
func.func @empty_search(%X: memref<2000xf32>, %S: memref<3xf32>, %n: index, %m: index) {
  affine.for %i = %m to 2000 {
    %x = affine.load %X[%i] : memref<2000xf32>
    %c = affine.load %S[symbol(%n)] : memref<3xf32>
    %g = arith.cmpf ogt, %x, %c : f32
    %s = arith.select %g, %x, %c : f32
    affine.store %s, %S[symbol(%n)] : memref<3xf32>
  }
  return
}
