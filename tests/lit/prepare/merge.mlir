// RUN: weft opt --verify-each --passes=merge,shrink,forward %s | FileCheck %s

// CHECK-LABEL: @temporary_vanishes
// CHECK-NOT:     memref.alloc
// CHECK:         affine.for
// CHECK-NEXT:      affine.load %A
// CHECK-NEXT:      math.exp
// CHECK-NEXT:      math.sqrt
// CHECK-NEXT:      affine.store
func.func @temporary_vanishes(%A: memref<8xf32>) attributes {weft.in_bounds} {
  %T = memref.alloc() : memref<8xf32>
  affine.for %i = 0 to 8 {
    %x = affine.load %A[%i] : memref<8xf32>
    %y = math.exp %x : f32
    affine.store %y, %T[%i] : memref<8xf32>
  }
  affine.for %j = 0 to 8 {
    %x = affine.load %T[%j] : memref<8xf32>
    %y = math.sqrt %x : f32
    affine.store %y, %A[%j] : memref<8xf32>
  }
  memref.dealloc %T : memref<8xf32>
  return
}

// CHECK-LABEL: @consumer_reads_ahead
// CHECK:         memref.alloc() : memref<8xf32>
// CHECK-COUNT-2: affine.for
func.func @consumer_reads_ahead(%A: memref<8xf32>) attributes {weft.in_bounds} {
  %T = memref.alloc() : memref<8xf32>
  affine.for %i = 0 to 8 {
    %x = affine.load %A[%i] : memref<8xf32>
    affine.store %x, %T[%i] : memref<8xf32>
  }
  affine.for %j = 0 to 8 {
    %x = affine.load %T[7 - %j] : memref<8xf32>
    affine.store %x, %A[%j] : memref<8xf32>
  }
  memref.dealloc %T : memref<8xf32>
  return
}
