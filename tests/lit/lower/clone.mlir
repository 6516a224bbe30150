// RUN: split-file %s %t
// RUN: weft run --verify-each %t/copies.mlir 2x3xf32=2 | FileCheck %s
// RUN: not weft check %t/refused.mlir 2>&1 | FileCheck %s --check-prefix=REFUSED

// The copy outlives its source, and the argument is only read.
// CHECK-NOT: arg0
// CHECK: result0: 2x3xf32 min=2 max=2 sum=12
//--- copies.mlir
!Any = memref<2x?xf32, strided<[?, ?], offset: ?>>
func.func @twice(%a: !Any) -> memref<2x?xf32> {
  %b = bufferization.clone %a : !Any to !Any
  %c = bufferization.clone %b : !Any to memref<2x?xf32>
  memref.dealloc %b : !Any
  return %c : memref<2x?xf32>
}

// REFUSED: error: {{.*}}cannot allocate memref<4xf32, strided<[2]>>
// REFUSED: error: weft does not support the op 'bufferization.dealloc'
// REFUSED: note: lower it first: mlir-opt --bufferization-lower-deallocations
//--- refused.mlir
func.func @gaps(%a: memref<4xf32, strided<[2]>>) {
  %b = bufferization.clone %a : memref<4xf32, strided<[2]>> to memref<4xf32, strided<[2]>>
  return
}
func.func @owned(%a: memref<4xf32>, %is_owned: i1) {
  bufferization.dealloc (%a : memref<4xf32>) if (%is_owned)
  return
}
