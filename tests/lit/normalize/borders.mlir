// RUN: weft opt --passes=simplify,raise,borders %s | FileCheck %s

// CHECK-LABEL: @clamped
// CHECK:       affine.for %j = 0 to 2
// CHECK:         memref.load
// CHECK:       affine.for %j{{.*}} = 2 to 98
// CHECK:         affine.load %A[%j{{.*}} + %k{{.*}} - 2]
// CHECK:       affine.for %j{{.*}} = 98 to 100
// CHECK:         memref.load
func.func @clamped(%A: memref<100xf32>, %B: memref<100x5xf32>) {
  %c0 = arith.constant 0 : index
  %c99 = arith.constant 99 : index
  affine.for %j = 0 to 100 {
    affine.for %k = 0 to 5 {
      %at = affine.apply affine_map<(j, k) -> (j + k - 2)>(%j, %k)
      %low = arith.maxsi %at, %c0 : index
      %in = arith.minsi %low, %c99 : index
      %x = memref.load %A[%in] : memref<100xf32>
      affine.store %x, %B[%j, %k] : memref<100x5xf32>
    }
  }
  return
}

// The sum runs on from one part to the next.
// CHECK-LABEL: @wrapped
// CHECK:       [[SUM:%.*]] = affine.for %j = 0 to 97
// CHECK-NEXT:    affine.load %A[%j + 3]
// CHECK:       affine.for %j{{.*}} = 97 to 100 iter_args({{.*}} = [[SUM]])
// CHECK-NEXT:    affine.load %A[%j{{.*}} - 97]
func.func @wrapped(%A: memref<100xf32>, %start: f32) -> f32 {
  %sum = affine.for %j = 0 to 100 iter_args(%s = %start) -> f32 {
    %x = affine.load %A[(%j + 3) mod 100] : memref<100xf32>
    %next = arith.addf %s, %x : f32
    affine.yield %next : f32
  }
  return %sum : f32
}

// No range of the loop settles a clamp of data.
// CHECK-LABEL: @by_data
// CHECK:       affine.for %j = 0 to 100
// CHECK:         arith.maxsi
// CHECK-NOT:   affine.for
func.func @by_data(%A: memref<100xf32>, %shifts: memref<100xindex>, %x: f32) {
  %c0 = arith.constant 0 : index
  affine.for %j = 0 to 100 {
    %shift = affine.load %shifts[%j] : memref<100xindex>
    %at = arith.addi %j, %shift : index
    %in = arith.maxsi %at, %c0 : index
    memref.store %x, %A[%in] : memref<100xf32>
  }
  return
}
