// RUN: weft opt --verify-each --passes=simplify,raise,devectorize,untile %s | FileCheck %s

// CHECK-LABEL: func.func @micro_kernel(
// CHECK:       affine.for %i = 0 to 8 {
// CHECK-NEXT:    affine.for %j = 0 to 16 {
// CHECK-NEXT:      affine.load %C[%i, %j]
// CHECK-NEXT:      affine.for %k = 0 to 5 iter_args({{.*}}) -> (f32) {
// CHECK:           affine.store {{.*}}, %C[%i, %j]
// CHECK-NEXT:    }
func.func @micro_kernel(%A: memref<8x5xf32>, %C: memref<8x16xf32>) {
  affine.for %i = 0 to 8 step 2 {
    affine.for %j = 0 to 16 step 4 {
      %c0 = affine.vector_load %C[%i, %j] : memref<8x16xf32>, vector<4xf32>
      %c1 = affine.vector_load %C[%i + 1, %j] : memref<8x16xf32>, vector<4xf32>
      %r:2 = affine.for %k = 0 to 5 iter_args(%s0 = %c0, %s1 = %c1) -> (vector<4xf32>, vector<4xf32>) {
        %a0 = affine.load %A[%i, %k] : memref<8x5xf32>
        %a1 = affine.load %A[%i + 1, %k] : memref<8x5xf32>
        %w0 = vector.broadcast %a0 : f32 to vector<4xf32>
        %w1 = vector.broadcast %a1 : f32 to vector<4xf32>
        %t0 = arith.addf %s0, %w0 : vector<4xf32>
        %t1 = arith.addf %s1, %w1 : vector<4xf32>
        affine.yield %t0, %t1 : vector<4xf32>, vector<4xf32>
      }
      affine.vector_store %r#0, %C[%i, %j] : memref<8x16xf32>, vector<4xf32>
      affine.vector_store %r#1, %C[%i + 1, %j] : memref<8x16xf32>, vector<4xf32>
    }
  }
  return
}

// Both sums read the even row.
// CHECK-LABEL:   func.func @same_row(
// CHECK-COUNT-2: affine.store
func.func @same_row(%A: memref<8x5xf32>, %B: memref<8xf32>, %zero: f32) {
  affine.for %i = 0 to 8 step 2 {
    %r:2 = affine.for %k = 0 to 5 iter_args(%s0 = %zero, %s1 = %zero) -> (f32, f32) {
      %a = affine.load %A[%i, %k] : memref<8x5xf32>
      %t0 = arith.addf %s0, %a : f32
      %t1 = arith.addf %s1, %a : f32
      affine.yield %t0, %t1 : f32, f32
    }
    affine.store %r#0, %B[%i] : memref<8xf32>
    affine.store %r#1, %B[%i + 1] : memref<8xf32>
  }
  return
}

// One copy at a time, the second would read what the first wrote.
// CHECK-LABEL:   func.func @shifted(
// CHECK-COUNT-2: affine.store
func.func @shifted(%A: memref<9xf32>) {
  affine.for %i = 0 to 8 step 2 {
    %x = affine.load %A[%i] : memref<9xf32>
    %y = affine.load %A[%i + 1] : memref<9xf32>
    affine.store %x, %A[%i + 1] : memref<9xf32>
    affine.store %y, %A[%i + 2] : memref<9xf32>
  }
  return
}
