// A flat view that is made anew in every iteration leaves its loop, if it surely fits its buffer.
// RUN: weft explain %s -e fits 1 | FileCheck %s
// RUN: not weft run %s -e too_long 1 2>&1 | FileCheck %s --check-prefix=FAULT

// CHECK: loop %i is vectorised
func.func @fits(%x: f32) -> memref<8x8xf32> {
  %A = memref.alloc() : memref<8x8xf32>
  affine.for %i = 0 to 64 {
    %flat = memref.reinterpret_cast %A to offset: [0], sizes: [64], strides: [1]
        : memref<8x8xf32> to memref<64xf32>
    affine.store %x, %flat[%i] : memref<64xf32>
  }
  return %A : memref<8x8xf32>
}

// FAULT: memref.reinterpret_cast [0] [65] [1] is out of bounds of memref<8x8xf32>
func.func @too_long(%x: f32) -> memref<8x8xf32> {
  %A = memref.alloc() : memref<8x8xf32>
  affine.for %i = 0 to 65 {
    %flat = memref.reinterpret_cast %A to offset: [0], sizes: [65], strides: [1]
        : memref<8x8xf32> to memref<65xf32>
    affine.store %x, %flat[%i] : memref<65xf32>
  }
  return %A : memref<8x8xf32>
}

// Inlining reveals the buffer, but a view that was trusted stays so.
// RUN: weft run %s -e of_result 5 | grep -x 5
func.func private @make() -> memref<4xi32> {
  %A = memref.alloc() : memref<4xi32>
  return %A : memref<4xi32>
}
func.func @of_result(%x: i32) -> i32 {
  %A = call @make() : () -> memref<4xi32>
  %V = memref.reinterpret_cast %A to offset: [0], sizes: [100], strides: [1]
      : memref<4xi32> to memref<100xi32>
  affine.store %x, %V[1] : memref<100xi32>
  %y = affine.load %V[1] : memref<100xi32>
  return %y : i32
}
