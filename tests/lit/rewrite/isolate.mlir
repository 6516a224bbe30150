// RUN: weft opt --verify-each --passes=isolate %s | FileCheck %s
#first = affine_map<(j) -> (0, 1 - j)>
#end = affine_map<(j)[n] -> (3, n + 1 - j)>

// CHECK-LABEL: @lanes
// CHECK:         affine.for %j{{.*}} = 0 to 8 {
// CHECK-NEXT:      affine.for %k{{.*}} = max
// CHECK:         } {weft.vectorize = 8
// CHECK:         affine.for %j{{.*}} = 8 to 96 {
// CHECK-NEXT:      affine.for %k{{.*}} = 0 to 3 {
// CHECK:         } {weft.vectorize = [16, 8]}
// CHECK:         affine.for %j{{.*}} = 96 to 100 {
// CHECK-NEXT:      affine.for %k{{.*}} = 0 to min
func.func @lanes(%A: memref<100x3xf32>, %x: f32) {
  affine.for %j = 0 to 100 {
    affine.for %k = max #first(%j) to min affine_map<(j) -> (3, 101 - j)>(%j) {
      affine.store %x, %A[%j, %k] : memref<100x3xf32>
    }
  } {weft.isolate = 8, weft.vectorize = [16, 8]}
  return
}

// With the length unknown, only the middle is unrolled.
// CHECK-LABEL: @copies
// CHECK-NOT:     weft.unroll
// CHECK:         affine.for %j{{.*}} = 1 to
// CHECK-NEXT:      affine.for %k{{.*}} = 0 to 3 {
// CHECK:         weft.unroll = 6
// CHECK-NOT:     weft.unroll
func.func @copies(%A: memref<?x3xf32>, %n: index, %x: f32) {
  affine.for %j = 0 to %n {
    affine.for %k = max #first(%j) to min #end(%j)[%n] {
      affine.store %x, %A[%j, %k] : memref<?x3xf32>
    }
  } {weft.isolate = 6, weft.unroll = 6}
  return
}

// CHECK-LABEL: @nothing_is_clipped
// CHECK-COUNT-1: affine.store
// CHECK-NOT:     affine.store
func.func @nothing_is_clipped(%A: memref<100xf32>, %x: f32) {
  affine.for %j = 0 to 100 {
    affine.store %x, %A[%j] : memref<100xf32>
  } {weft.isolate = 8}
  return
}

// Both steps of %k update A[%j], and would do so out of order if they shared the three loops.
// CHECK-LABEL: @cut_by_the_copies
// CHECK-COUNT-3: affine.store
// CHECK-NOT:     weft.unroll
func.func @cut_by_the_copies(%A: memref<?xf32>, %n: index, %x: f32) {
  affine.for %k = 0 to 2 {
    affine.for %j = 0 to %n {
      %y = affine.if affine_set<(j, k) : (j + k - 1 >= 0)>(%j, %k) -> f32 {
        affine.yield %x : f32
      } else {
        %zero = arith.constant 0.0 : f32
        affine.yield %zero : f32
      }
      affine.store %y, %A[%j] : memref<?xf32>
    } {weft.isolate = 4, weft.vectorize = 4}
  } {weft.unroll = 2}
  return
}
