// RUN: weft opt --verify-each --cpu x86-64-v3 \
// RUN:   --passes=early-rows,simplify,raise,fold-views,devectorize,untile %s | FileCheck %s
// RUN: weft opt --verify-each --cpu x86-64-v3 --fp=strict --passes=simplify,raise,fold-views,devectorize %s \
// RUN:   | FileCheck %s --check-prefix=STRICT

#product = {
  indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                   affine_map<(i, j, k) -> (i, j)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}
!tile = memref<4x8xf32, strided<[16, 1], offset: ?>>

// CHECK-LABEL: func.func @contraction(
// CHECK:       affine.for [[I:%.*]] = 0 to 16 {
// CHECK-NEXT:    affine.for [[J:%.*]] = 0 to 16 {
// CHECK-NEXT:      [[C:%.*]] = affine.load %C{{.}}[[I]], [[J]]]
// CHECK-NEXT:      affine.for [[K:%.*]] = 0 to 16 iter_args({{.*}} = [[C]])
// CHECK-NEXT:        affine.load %A{{.}}[[I]], [[K]]]
// CHECK-NEXT:        affine.load %B{{.}}[[K]], [[J]]]
// Each contraction sums from zero, and adds its accumulator last.
// STRICT-LABEL: func.func @contraction(
// STRICT:       affine.for %k = 0 to 4 iter_args([[ACC:%.*]] = %
// STRICT-NEXT:    [[SUM:%.*]] = affine.for {{.*}} = 0 to 4 iter_args({{.*}} = %zero)
// STRICT:         arith.addf [[SUM]], [[ACC]]
func.func @contraction(%A: memref<16x16xf32>, %B: memref<16x16xf32>, %C: memref<16x16xf32>) {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 16 step 4 {
    affine.for %j = 0 to 16 step 8 {
      %T = memref.subview %C[%i, %j] [4, 8] [1, 1] : memref<16x16xf32> to !tile
      %c = vector.transfer_read %T[%c0, %c0], %zero {in_bounds = [true, true]} : !tile, vector<4x8xf32>
      %sum = affine.for %k = 0 to 16 step 4 iter_args(%s = %c) -> vector<4x8xf32> {
        %a = vector.transfer_read %A[%i, %k], %zero : memref<16x16xf32>, vector<4x4xf32>
        %b = vector.transfer_read %B[%k, %j], %zero : memref<16x16xf32>, vector<4x8xf32>
        %t = vector.contract #product %a, %b, %s : vector<4x4xf32>, vector<4x8xf32> into vector<4x8xf32>
        affine.yield %t : vector<4x8xf32>
      }
      vector.transfer_write %sum, %T[%c0, %c0] {in_bounds = [true, true]} : vector<4x8xf32>, !tile
    }
  }
  return
}

// CHECK-LABEL: func.func @cut_off_at_the_edges(
// CHECK:       affine.for [[I:%.*]] = 0 to 10 {
// CHECK-NEXT:    affine.for [[J:%.*]] = 0 to 21 {
// CHECK-NEXT:      affine.load %X{{.}}[[I]]]
// CHECK-NEXT:      affine.store {{.*}}, %A{{.}}[[I]], [[J]]]
func.func @cut_off_at_the_edges(%X: memref<10xf32>, %A: memref<10x21xf32>, %pad: f32) {
  affine.for %i = 0 to 10 step 4 {
    affine.for %j = 0 to 21 step 8 {
      %x = vector.transfer_read %X[%i], %pad : memref<10xf32>, vector<4xf32>
      %wide = vector.broadcast %x : vector<4xf32> to vector<8x4xf32>
      %box = vector.transpose %wide, [1, 0] : vector<8x4xf32> to vector<4x8xf32>
      vector.transfer_write %box, %A[%i, %j] : vector<4x8xf32>, memref<10x21xf32>
    }
  }
  return
}

// One lane at a time, the second half would read what the first wrote.
// CHECK-LABEL: func.func @transposed_in_place(
// CHECK:       vector.transpose
func.func @transposed_in_place(%A: memref<16x4xf32>) {
  affine.for %i = 0 to 16 step 4 {
    %x = affine.vector_load %A[%i, 0] : memref<16x4xf32>, vector<4x4xf32>
    %y = vector.transpose %x, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
    affine.vector_store %y, %A[%i, 0] : memref<16x4xf32>, vector<4x4xf32>
  }
  return
}

// CHECK-LABEL: func.func @masked_sum(
// CHECK:       [[SUM:%.*]] = affine.for [[I:%.*]] = 0 to 21 iter_args({{.*}}) -> (f32) {
// CHECK-NEXT:    affine.load %A{{.}}[[I]]]
// CHECK-NEXT:    arith.addf
// CHECK:       return [[SUM]]
// STRICT-LABEL: func.func @masked_sum(
// STRICT:       vector.reduction
func.func @masked_sum(%A: memref<21xf32>, %pad: f32) -> f32 {
  %zeros = arith.constant dense<0.0> : vector<8xf32>
  %sums = affine.for %i = 0 to 21 step 8 iter_args(%s = %zeros) -> vector<8xf32> {
    %left = affine.apply affine_map<(i) -> (21 - i)>(%i)
    %mask = vector.create_mask %left : vector<8xi1>
    %x = vector.transfer_read %A[%i], %pad : memref<21xf32>, vector<8xf32>
    %term = arith.select %mask, %x, %zeros : vector<8xi1>, vector<8xf32>
    %t = arith.addf %s, %term : vector<8xf32>
    affine.yield %t : vector<8xf32>
  }
  %sum = vector.reduction <add>, %sums : vector<8xf32> into f32
  return %sum : f32
}

// The initial value counts eight times.
// CHECK-LABEL: func.func @sum_from_ones(
// CHECK:       vector.reduction
func.func @sum_from_ones(%A: memref<16xi32>) -> i32 {
  %ones = arith.constant dense<1> : vector<8xi32>
  %sums = affine.for %i = 0 to 16 step 8 iter_args(%s = %ones) -> vector<8xi32> {
    %x = affine.vector_load %A[%i] : memref<16xi32>, vector<8xi32>
    %t = arith.addi %s, %x : vector<8xi32>
    affine.yield %t : vector<8xi32>
  }
  %sum = vector.reduction <add>, %sums : vector<8xi32> into i32
  return %sum : i32
}

// CHECK-LABEL: func.func @largest_of_sums(
// CHECK:       vector.reduction
func.func @largest_of_sums(%A: memref<16xf32>) -> f32 {
  %zeros = arith.constant dense<0.0> : vector<8xf32>
  %sums = affine.for %i = 0 to 16 step 8 iter_args(%s = %zeros) -> vector<8xf32> {
    %x = affine.vector_load %A[%i] : memref<16xf32>, vector<8xf32>
    %t = arith.addf %s, %x : vector<8xf32>
    affine.yield %t : vector<8xf32>
  }
  %largest = vector.reduction <maximumf>, %sums : vector<8xf32> into f32
  return %largest : f32
}
