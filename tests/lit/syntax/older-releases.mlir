// The spellings of MLIR 14 and of the releases since are read, and printed as today's.
// RUN: weft opt --passes= %s > %t
// RUN: FileCheck %s < %t
// RUN: mlir-opt-22 %t
!T = type f32

// CHECK-LABEL: func.func @standard
// CHECK: arith.select %c, %x, %x : f32
// CHECK: vector.broadcast %x : f32 to vector<4xf32>
// CHECK: arith.maximumf
// CHECK: math.absf
// CHECK: arith.cmpf olt,
// CHECK: cf.assert
// CHECK: cf.cond_br
// CHECK: cf.br
func @standard(%c: i1, %x: !T) {
  %0 = select %c, %x, %x : f32
  %1 = splat %x : vector<4xf32>
  %2 = arith.maxf %x, %x : f32
  %3 = math.abs %x : f32
  %4 = arith.cmpf "olt", %x, %x : f32
  assert %c, "no"
  cond_br %c, ^a, ^b
^a:
  br ^b
^b:
  std.return
}

// CHECK-LABEL: @vectors
// CHECK: vector.extract %m[1] : vector<4xf32> from vector<2x4xf32>
// CHECK: %[[AT:.*]] = arith.index_cast %k : i32 to index
// CHECK: vector.extract %v[%[[AT]]] : f32 from vector<4xf32>
// CHECK: vector.insert %x, %v[%i] : f32 into vector<4xf32>
// CHECK: vector.reduction <maximumf>, %v
// CHECK: %[[ONES:.*]] = arith.constant dense<1.000000e+00> : vector<4xf32>
// CHECK: vector.multi_reduction <mul>, %m, %[[ONES]] [0]
builtin.func @vectors(%m: vector<2x4xf32>, %v: vector<4xf32>, %x: f32, %k: i32, %i: index) {
  %0 = vector.extract %m[1 : i32] : vector<2x4xf32>
  %1 = vector.extractelement %v[%k : i32] : vector<4xf32>
  %2 = vector.insertelement %x, %v[%i : index] : vector<4xf32>
  %3 = vector.reduction "maxf", %v : vector<4xf32> into f32
  %4 = vector.multi_reduction #vector.kind<mul>, %m [0] : vector<2x4xf32> to vector<4xf32>
  return
}

// CHECK-LABEL: @memrefs
// CHECK-SAME: memref<?xf32, strided<[2], offset: ?>>
// CHECK: linalg.fill ins(%x : f32) outs(%A :
// CHECK: linalg.copy ins(%A : {{.*}}) outs(%B :
// CHECK: %[[SIZE:.*]] = memref.dim %A
// CHECK: %[[ROWS:.*]] = arith.divui %[[SIZE]], %c4
// CHECK: memref.expand_shape %A {{.*}} output_shape [%[[ROWS]], 4]
// CHECK: memref.subview %A[1] [%i] [1]
// CHECK: affine.for %j = 0 to %i step 2
func @memrefs(%A: memref<?xf32>, %B: memref<?xf32, offset: ?, strides: [2]>, %x: f32, %i: index) {
  linalg.fill(%x, %A) : f32, memref<?xf32>
  linalg.copy(%A, %B) : memref<?xf32>, memref<?xf32, offset: ?, strides: [2]>
  memref.assume_alignment %A, 16 : memref<?xf32>
  %0 = memref.expand_shape %A [[0, 1]] : memref<?xf32> into memref<?x4xf32>
  %1 = "memref.subview"(%A, %i) {operand_segment_sizes = dense<[1, 0, 1, 0]> : vector<4xi32>,
          static_offsets = [1], static_sizes = [-1], static_strides = [1]}
        : (memref<?xf32>, index) -> memref<?xf32, affine_map<(d0) -> (d0 + 1)>>
  "affine.for"(%i) ({
  ^bb0(%j: index):
    "affine.yield"() : () -> ()
  }) {lower_bound = affine_map<() -> (0)>, upper_bound = affine_map<()[s0] -> (s0)>,
      step = 2 : index} : (index) -> ()
  return
}

// CHECK-LABEL: @reductions
// CHECK: %square = arith.mulf
// CHECK-NEXT: scf.reduce(%x, %square : f32, f32) {
// CHECK: arith.addf
// CHECK: }, {
// CHECK: arith.minimumf
func @reductions(%n: index, %x: f32) {
  %r:2 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x, %x) -> (f32, f32) {
    scf.reduce(%x) : f32 {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      scf.reduce.return %c : f32
    }
    %square = arith.mulf %x, %x : f32
    scf.reduce(%square) : f32 {
    ^bb0(%a: f32, %b: f32):
      %c = arith.minf %a, %b : f32
      scf.reduce.return %c : f32
    }
    scf.yield
  }
  return
}

// CHECK-LABEL: @threads
// CHECK: scf.forall (%i) = (0) to (%n) step (1) {
func.func @threads(%n: index) {
  scf.foreach_thread (%i) in (%n) {
    scf.foreach_thread.perform_concurrently {
    }
  }
  return
}
