// RUN: weft opt --cpu skylake-avx512 --verify-each --passes=unroll,vectorize %s | FileCheck %s
// RUN: weft opt --passes=unroll,vectorize %s | mlir-opt-22 --allow-unregistered-dialect -o /dev/null

// CHECK-LABEL: @masked_edge
// CHECK:         affine.for %j = 0 to {{.*}} step 8 {
// CHECK:           affine.vector_load %A[%j] : memref<?xf32>, vector<8xf32>
// CHECK:         vector.create_mask
// CHECK:         vector.maskedload
// CHECK:         vector.maskedstore
func.func @masked_edge(%A: memref<?xf32>, %n: index) {
  affine.for %j = 0 to %n {
    %x = affine.load %A[%j] : memref<?xf32>
    %y = arith.addf %x, %x : f32
    affine.store %y, %A[%j] : memref<?xf32>
  } {weft.vectorize = 8}
  return
}

// CHECK-LABEL: @gathered_edge
// CHECK:         into vector<8xf32>
// CHECK-NOT:     vector.create_mask
// CHECK:         into vector<1xf32>
func.func @gathered_edge(%A: memref<?x100xf32>, %B: memref<?x100xf32>, %n: index) {
  affine.for %j = 0 to %n {
    %x = affine.load %A[%j, 0] : memref<?x100xf32>
    affine.store %x, %B[%j, 0] : memref<?x100xf32>
  } {weft.vectorize = 8}
  return
}

// CHECK-LABEL: @sum
// CHECK:         iter_args({{.*}}) -> (vector<8xi32>)
// CHECK:         vector.reduction <add>
func.func @sum(%A: memref<64xi32>, %start: i32) -> i32 {
  %sum = affine.for %j = 0 to 64 iter_args(%s = %start) -> i32 {
    %x = affine.load %A[%j] : memref<64xi32>
    %t = arith.addi %s, %x : i32
    affine.yield %t : i32
  } {weft.vectorize = 8}
  return %sum : i32
}

// CHECK-LABEL: @columns_are_transposed
// CHECK-NOT:     vector.gather
// CHECK:         vector<4xf32>
// CHECK:         vector.shuffle
// CHECK-NOT:     vector.gather
func.func @columns_are_transposed(%A: memref<8x64xf32> {llvm.noalias}, %B: memref<64x8xf32>) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 8 {
      %x = affine.load %A[%j, %i] : memref<8x64xf32>
      affine.store %x, %B[%i, %j] : memref<64x8xf32>
    } {weft.vectorize = 8}
  } {weft.unroll = 4}
  return
}

// CHECK-LABEL: @sum_must_keep_its_order
// CHECK-NOT:     vector<
func.func @sum_must_keep_its_order(%A: memref<64xf32>, %start: f32) -> f32 {
  %sum = affine.for %j = 0 to 64 iter_args(%s = %start) -> f32 {
    %x = affine.load %A[%j] : memref<64xf32>
    %t = arith.addf %s, %x : f32
    affine.yield %t : f32
  } {weft.vectorize = 8}
  return %sum : f32
}

// Each level of tests adds one masked version, rather than doubling them.
// CHECK-LABEL:   @nested_tests
// CHECK-COUNT-1:   affine.vector_store
// CHECK-COUNT-3:   vector.maskedstore
// CHECK-NOT:       store
// CHECK:           return
func.func @nested_tests(%A: memref<64xf32>, %x: f32, %a: index, %b: index, %c: index) {
  affine.for %j = 0 to 64 {
    affine.if affine_set<(j)[s] : (j - s >= 0)>(%j)[%a] {
      affine.if affine_set<(j)[s] : (j - s >= 0)>(%j)[%b] {
        affine.if affine_set<(j)[s] : (j - s >= 0)>(%j)[%c] {
          affine.store %x, %A[%j] : memref<64xf32>
        }
      }
    }
  } {weft.vectorize = 8}
  return
}
