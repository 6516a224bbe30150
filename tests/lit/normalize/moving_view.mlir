// RUN: weft run %s 4x8xindex=0 | FileCheck %s

// The same subscripts name other elements as the view slides, so %t must stay outside %k.
// CHECK: sum=21
func.func @main(%A: memref<4x8xindex>) {
  affine.for %t = 0 to 2 {
    affine.for %k = 0 to 4 {
      affine.for %j = 0 to 4 {
        %V = memref.reinterpret_cast %A to offset: [%k], sizes: [8], strides: [1]
            : memref<4x8xindex> to memref<8xindex, strided<[1], offset: ?>>
        affine.store %k, %V[%t * 4 + %j] : memref<8xindex, strided<[1], offset: ?>>
      }
    }
  }
  return
}
