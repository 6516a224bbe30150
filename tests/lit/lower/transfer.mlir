// RUN: weft opt --passes=lower-transfer --verify-each %s | FileCheck %s

// CHECK-LABEL: @padded
// CHECK: vector.create_mask
// CHECK: vector.maskedload
func.func @padded(%A: memref<?xf32>, %i: index, %pad: f32) -> vector<8xf32> {
  %r = vector.transfer_read %A[%i], %pad : memref<?xf32>, vector<8xf32>
  return %r : vector<8xf32>
}

// CHECK-LABEL: @in_bounds
// CHECK-NOT: mask
// CHECK:     vector.load %A
// CHECK-NOT: mask
// CHECK:     vector.store {{.*}}, %B
func.func @in_bounds(%A: memref<?xf32>, %B: memref<10xf32>, %i: index, %pad: f32) {
  %two = arith.constant 2 : index
  %r = vector.transfer_read %A[%i], %pad {in_bounds = [true]} : memref<?xf32>, vector<8xf32>
  vector.transfer_write %r, %B[%two] : vector<8xf32>, memref<10xf32>
  return
}

// CHECK-LABEL: @strided
// CHECK: scf.for
// CHECK:   memref.store
func.func @strided(%A: memref<?xf32, strided<[?]>>, %i: index, %v: vector<8xf32>) {
  vector.transfer_write %v, %A[%i] : vector<8xf32>, memref<?xf32, strided<[?]>>
  return
}
