// What a proof learns from how a bound or a size was computed holds only if that did not wrap.
// DEFINE: %{run} = weft run %s --verify-each --specialize=none

// RUN: %{run} -e window 4xi8=0 1xi8=0 5 | FileCheck %s --check-prefix=WINDOW
// RUN: not %{run} -e window 4xi8=0 10xi8=0 9223372036854775802 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WINDOW-FAULT
// WINDOW: sum=3
func.func @window(%A: memref<4xi8>, %B: memref<?xi8>, %a: index) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i8
  %d = memref.dim %B, %c0 : memref<?xi8>
  %first = affine.max affine_map<()[a, d] -> (a + d, 0)>()[%a, %d]
  %end = affine.min affine_map<()[a] -> (a + 4, 100000000)>()[%a]
  affine.for %i = %first to %end {
    // WINDOW-FAULT: wrapped.mlir:[[@LINE+1]]:{{.*}} %A[4] is out of bounds
    affine.store %one, %A[%i - symbol(%first)] : memref<4xi8>
  }
  return
}

// RUN: %{run} -e size 7 | FileCheck %s --check-prefix=SIZE
// RUN: not %{run} -e size 4611686018427387904 2>&1 | FileCheck %s --check-prefix=SIZE-FAULT
// SIZE: 5
func.func @size(%a: index) -> i8 {
  %five = arith.constant 5 : i8
  %rows = affine.max affine_map<()[a] -> (a, 25)>()[%a]
  %n = affine.apply affine_map<()[r] -> (r * 4)>()[%rows]
  %A = memref.alloc(%n) : memref<?xi8>
  affine.for %i = 0 to 100 {
    // SIZE-FAULT: wrapped.mlir:[[@LINE+1]]:{{.*}} %A[0] is out of bounds
    affine.store %five, %A[%i] : memref<?xi8>
  }
  %k = arith.remui %a, %rows : index
  %x = memref.load %A[%k] : memref<?xi8>
  memref.dealloc %A : memref<?xi8>
  return %x : i8
}
