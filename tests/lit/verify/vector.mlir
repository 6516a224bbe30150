// Shapes, positions and masks of vector ops, and the operands of linalg ops.
// RUN: not weft check %s 2>&1 | FileCheck %s --implicit-check-not=error:

func.func @f(%v: vector<4xf32>, %m: vector<3xi1>, %S: memref<8xf32, strided<[2]>>, %i: index, %x: f32) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.broadcast' cannot turn vector<4xf32> into vector<4x2xf32>
  %0 = vector.broadcast %v : vector<4xf32> to vector<4x2xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.extract' has the position 4
  %1 = vector.extract %v[4] : f32 from vector<4xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.shuffle' picks 8 of only 8
  %2 = vector.shuffle %v, %v [8] : vector<4xf32>, vector<4xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.reduction' has a kind that does not apply to f32
  %3 = vector.reduction <xor>, %v : vector<4xf32> into f32
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.load' needs the last stride
  %4 = vector.load %S[%i] : memref<8xf32, strided<[2]>>, vector<4xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.extract_strided_slice' has a slice that lies outside
  %5 = vector.extract_strided_slice %v {offsets = [3], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.mask' needs its mask to be vector<4xi1>
  %6 = vector.mask %m { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<3xi1> -> f32
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.transfer_write' needs each result of its permutation_map to be a distinct dim
  vector.transfer_write %v, %S[%i] {permutation_map = affine_map<(i) -> (0)>} : vector<4xf32>, memref<8xf32, strided<[2]>>
  return
}

#dot = {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
        iterator_types = ["reduction"]}
func.func @dot(%v: vector<4xf32>, %acc: vector<f32>) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'vector.contract' needs a scalar result
  %0 = vector.contract #dot %v, %v, %acc : vector<4xf32>, vector<4xf32> into vector<f32>
  return
}

func.func @g(%A: memref<2x3xf32>, %x: memref<3xf32>) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'linalg.matmul' needs dimension 0 of operand 1 to be 3
  linalg.matmul ins(%A, %A : memref<2x3xf32>, memref<2x3xf32>) outs(%A : memref<2x3xf32>)
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'linalg.dot' needs operand 2 to have rank 0
  linalg.dot ins(%x, %x : memref<3xf32>, memref<3xf32>) outs(%x : memref<3xf32>)
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'linalg.index' must stand directly in the body of a linalg op
  %0 = linalg.index 0 : index
  return
}
