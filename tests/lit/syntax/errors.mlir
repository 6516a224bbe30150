// One run reports every independent mistake, in order, and none of their consequences.
// RUN: not weft check %s 2>&1 | grep -E '^[^ ]*:[0-9]+: (error|note): ' \
// RUN:   | FileCheck %s --implicit-check-not=error:

// CHECK: :[[@LINE+2]]:1: error: unknown op 'My'
// CHECK-NEXT: note: if this line is a title or a comment, begin it with //
My kernels
#map0 = affine_map<(d0) -> (d0)>
// CHECK: :[[@LINE+1]]:36: error: 'd1' is not a dimension or symbol of this map
#broken = affine_map<(d0) -> (d0 + d1)>

func.func @names(%A: memref<8x8xf32>, %size: index, %x: f32) {
  // CHECK: :[[@LINE+2]]:24: error: undefined alias #map
  // CHECK-NEXT: note: did you mean #map0?
  affine.for %i = 0 to #map(%size) {
    // The verifier still sees the body of that loop.
    // CHECK: :[[@LINE+1]]:{{.*}} error: {{.*}}1 subscript
    affine.store %x, %A[%i] : memref<8x8xf32>
    %quiet = affine.apply #broken(%i)
    // CHECK: :[[@LINE+2]]:25: error: undefined value %sise
    // CHECK-NEXT: note: did you mean %size?
    %a = arith.addi %i, %sise : index
    %b = arith.addi %a, %sise : index
  }
  // CHECK: :[[@LINE+2]]:16: error: undefined value %i
  // CHECK-NEXT: note: %i is defined here, in a region that has ended
  vector.print %i : index
  // CHECK: :[[@LINE+1]]:3: error: %x is defined twice
  %x = arith.constant 1 : i32
  // CHECK: :[[@LINE+2]]:8: error: weft does not support the op 'arith.adf'
  // CHECK-NEXT: note: did you mean arith.addf?
  %y = arith.adf %x, %x : f32
  // CHECK: :[[@LINE+2]]:8: error: unknown op 'mulf'
  // CHECK-NEXT: note: did you mean arith.mulf?
  %z = mulf %y, %y : f32
  return
}

func.func @syntax(%x: f32, %n: index) -> f32 {
  // CHECK: :[[@LINE+1]]:25: error: expected ':', found '%b'
  %a = arith.addf %x, %x
  // CHECK: :[[@LINE+1]]:19: error: %x has type f32, but is used here as f64
  %b = arith.mulf %x, %x : f64
  // CHECK: :[[@LINE+1]]:19: error: expected 'to', found 'until'
  scf.for %i = %n until %n step %n {
    // CHECK: :[[@LINE+2]]:25: error: 1 is an integer, but its type is f32
    // CHECK-NEXT: note: write 1.0
    %c = arith.constant 1 : f32
    vector.print %i : index
  }
  // CHECK: :[[@LINE+1]]:23: error: 256 does not fit in i8
  %d = arith.constant 256 : i8
  // CHECK: :[[@LINE+1]]:25: error: a float needs a point before its exponent
  %eps = arith.constant 1e-5 : f32
  // CHECK: :[[@LINE+1]]:40: error: expected one of: none reassoc {{.*}}, found 'reasoc'
  %fast = arith.negf %x fastmath<nnan, reasoc> : f32
  // CHECK: :[[@LINE+1]]:29: error: too few elements: dimension 0 of vector<3xi8> has 3
  %e = arith.constant dense<[1, 2]> : vector<3xi8>
  // CHECK: :[[@LINE+1]]:29: error: this string holds something other than hexadecimal digits
  %f = arith.constant dense<"0x0G"> : vector<1xi8>
  // CHECK: :[[@LINE+1]]:12: error: arith.negf has 1 result, but 2 named
  %g, %h = arith.negf %x : f32
  // CHECK: :[[@LINE+1]]:20: error: this string does not end on its line
  vector.print str "open
  return %a : f32
}

// CHECK: :[[@LINE+1]]:26: error: expected ':', found 'f32'
func.func @signature(%xx f32) {
  vector.print %xx : f32
  return
}

func.func @blocks(%x: f32) {
  call @signature(%x) : (f32) -> ()
  // CHECK: :[[@LINE+1]]:9: error: undefined block ^nowhere
  cf.br ^nowhere
}

// Each kind of thing that weft leaves out is refused once, where it first appears.
// CHECK: :[[@LINE+2]]:24: error: weft does not support tensors (tensor<4xf32>)
// CHECK-NEXT: note: {{.*}}mlir-opt {{.*}}--one-shot-bufferize
func.func @tensors(%t: tensor<4xf32>) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4xf32>
  return %t : tensor<4xf32>
}

func.func @unsupported(%x: f32) {
  // CHECK: :[[@LINE+1]]:37: error: weft does not support scalable vectors (vector<[4]xf32>)
  %v = vector.broadcast %x : f32 to vector<[4]xf32>
  // CHECK: :[[@LINE+1]]:31: error: weft does not support the type f128
  %w = arith.extf %x : f32 to f128
  // CHECK: :[[@LINE+1]]:3: error: weft does not support the 'omp' dialect (omp.parallel)
  omp.parallel {
    omp.terminator
  }
  // CHECK: :[[@LINE+1]]:{{.*}} error: weft does not support a dense_resource whose data is not in
  %r = arith.constant dense_resource<__elided__> : vector<4xf32>
  return
}
