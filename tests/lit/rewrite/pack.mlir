// RUN: weft opt --verify-each --passes=pack %s | FileCheck %s

// CHECK-LABEL: @scaled_and_transposed
// CHECK:         %packed = memref.alloca() {alignment = 64 : i64} : memref<32x16xf32>
// CHECK:           affine.load %B[%j, %k]
// CHECK-NEXT:      arith.mulf
// CHECK-NEXT:      affine.store {{.*}}, %packed[%k, %j]
// CHECK:         affine.for %i
// CHECK-NOT:       arith.mulf
// CHECK:           affine.load %packed[%k, %j]
func.func @scaled_and_transposed(%B: memref<16x32xf32> {llvm.noalias}, %C: memref<8x32x16xf32>, %alpha: f32) {
  affine.for %i = 0 to 8 {
    affine.for %k = 0 to 32 {
      affine.for %j = 0 to 16 {
        %b = affine.load %B[%j, %k] : memref<16x32xf32>
        %scaled = arith.mulf %b, %alpha {weft.pack = 3} : f32
        affine.store %scaled, %C[%i, %k, %j] : memref<8x32x16xf32>
      } {weft.vectorize = 16}
    }
  }
  return
}

// CHECK-LABEL: @source_may_be_written
// CHECK-NOT:     memref.alloca
func.func @source_may_be_written(%B: memref<16xf32>, %C: memref<8x16xf32>) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 16 {
      %b = affine.load %B[%j] {weft.pack = 2} : memref<16xf32>
      affine.store %b, %C[%i, %j] : memref<8x16xf32>
    }
  }
  return
}
