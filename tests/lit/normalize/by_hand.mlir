// RUN: weft opt --verify-each --passes=simplify,raise,devectorize,untile,rejoin %s | FileCheck %s
// RUN: weft opt --verify-each --cpu x86-64-v3 --passes=lower-vector,simplify,raise,devectorize,untile \
// RUN:   %root/samples/conv_cbsm.mlir | FileCheck %s --check-prefix=CBSM

// CBSM-LABEL:   func.func @conv_cbsm(
// CBSM-COUNT-6: affine.for
// CBSM-NEXT:    affine.for [[OW:%.*]] = 0 to %OW {
// CBSM-NEXT:      affine.load %filter
// CBSM-NEXT:      affine.load %input[%n, %oh + %kh, %kw + [[OW]], %c]
// CBSM-NEXT:      affine.load %output[%n, %oh, [[OW]], %f]
// CBSM-NEXT:      math.fma
// CBSM-NEXT:      affine.store

// CHECK-LABEL: func.func @vectors_then_remainder(
// CHECK:       affine.for {{.*}} = 0 to 21 {
// CHECK-NEXT:    affine.load
// CHECK-NEXT:    arith.mulf {{.*}} : f32
// CHECK-NEXT:    affine.store
// CHECK-NEXT:  }
// CHECK-NEXT:  return
func.func @vectors_then_remainder(%A: memref<21xf32>, %s: f32) {
  %w = vector.broadcast %s : f32 to vector<8xf32>
  affine.for %i = 0 to 16 step 8 {
    %x = affine.vector_load %A[%i] : memref<21xf32>, vector<8xf32>
    %y = arith.mulf %x, %w : vector<8xf32>
    affine.vector_store %y, %A[%i] : memref<21xf32>, vector<8xf32>
  }
  affine.for %i = 16 to 21 {
    %x = affine.load %A[%i] : memref<21xf32>
    %y = arith.mulf %x, %s : f32
    affine.store %y, %A[%i] : memref<21xf32>
  }
  return
}

// One lane at a time, each would read what the lane before it wrote.
// CHECK-LABEL: func.func @shifted(
// CHECK:       affine.vector_store
func.func @shifted(%A: memref<17xf32>) {
  affine.for %i = 0 to 16 step 8 {
    %x = affine.vector_load %A[%i] : memref<17xf32>, vector<8xf32>
    affine.vector_store %x, %A[%i + 1] : memref<17xf32>, vector<8xf32>
  }
  return
}

!Matrix = memref<50x50xf32>
#start = affine_map<(t) -> (t)>
#end = affine_map<(t) -> (t + 16, 50)>

// CHECK-LABEL: func.func @tiled_product(
// CHECK:       scf.if
// CHECK-NEXT:    affine.for %i = 0 to 50 {
// CHECK-NEXT:      affine.for %j = 0 to 50 {
// CHECK-NEXT:        affine.for %k = 0 to 50 {
func.func @tiled_product(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  affine.for %kt = 0 to 50 step 16 {
    affine.for %it = 0 to 50 step 16 {
      affine.for %i = #start(%it) to min #end(%it) {
        affine.for %j = 0 to 50 {
          affine.for %k = #start(%kt) to min #end(%kt) {
            %a = affine.load %A[%i, %k] : !Matrix
            %b = affine.load %B[%k, %j] : !Matrix
            %c = affine.load %C[%i, %j] : !Matrix
            %product = arith.mulf %a, %b : f32
            %sum = arith.addf %c, %product : f32
            affine.store %sum, %C[%i, %j] : !Matrix
          }
        }
      }
    }
  }
  return
}

// Without its tiles, the sum would take its terms in another order.
// CHECK-LABEL: func.func @tiled_sum(
// CHECK-NEXT:  affine.for %jt
func.func @tiled_sum(%A: !Matrix, %total: memref<f32>) {
  affine.for %jt = 0 to 50 step 16 {
    affine.for %i = 0 to 50 {
      affine.for %j = #start(%jt) to min #end(%jt) {
        %a = affine.load %A[%i, %j] : !Matrix
        %old = affine.load %total[] : memref<f32>
        %new = arith.addf %old, %a : f32
        affine.store %new, %total[] : memref<f32>
      }
    }
  }
  return
}

// The last load runs off the end of %A, in lanes that are never stored.
// CHECK-LABEL: func.func @faults_in_unused_lanes(
// CHECK:       affine.vector_load
func.func @faults_in_unused_lanes(%A: memref<12xf32>, %B: memref<12xf32>) {
  affine.for %i = 0 to 12 step 8 {
    %left = affine.apply affine_map<(i) -> (12 - i)>(%i)
    %mask = vector.create_mask %left : vector<8xi1>
    %x = affine.vector_load %A[%i] : memref<12xf32>, vector<8xf32>
    vector.maskedstore %B[%i], %mask, %x : memref<12xf32>, vector<8xi1>, vector<8xf32>
  }
  return
}
