// RUN: weft opt --verify-each --passes=privatize %s | FileCheck %s

// CHECK-LABEL: @written_first
// CHECK:         affine.for
// CHECK-NEXT:      memref.alloca
func.func @written_first(%A: memref<8xf32>) attributes {weft.in_bounds} {
  %t = memref.alloca() : memref<f32>
  affine.for %i = 0 to 8 {
    %x = affine.load %A[%i] : memref<8xf32>
    affine.store %x, %t[] : memref<f32>
    %y = affine.load %t[] : memref<f32>
    affine.store %y, %A[7 - %i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @read_afterwards
// CHECK:         affine.for
// CHECK-NOT:       memref.alloca
func.func @read_afterwards(%A: memref<8xf32>) -> f32 attributes {weft.in_bounds} {
  %t = memref.alloca() : memref<f32>
  affine.for %i = 0 to 8 {
    %x = affine.load %A[%i] : memref<8xf32>
    affine.store %x, %t[] : memref<f32>
  }
  %last = affine.load %t[] : memref<f32>
  return %last : f32
}

// CHECK-LABEL: @one_element_on_the_heap
// CHECK:         affine.for %i
// CHECK-NEXT:      memref.alloca() : memref<f32>
// CHECK-NOT:     memref.dealloc
func.func @one_element_on_the_heap(%A: memref<8xf32>, %x: f32) attributes {weft.in_bounds} {
  %t = memref.alloc() : memref<1x1xf32>
  affine.for %i = 0 to 8 {
    affine.store %x, %t[0, 0] : memref<1x1xf32>
    %y = affine.load %t[0, 0] : memref<1x1xf32>
    affine.store %y, %A[%i] : memref<8xf32>
  }
  memref.dealloc %t : memref<1x1xf32>
  return
}
