// Ops in generic form are held to their operands, attributes and regions.
// RUN: not weft check %s 2>&1 | FileCheck %s --implicit-check-not=error:

func.func @f(%i: index, %x: f32, %b: i1, %A: memref<4xf32>) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'arith.addf' has the wrong number of operands: 1 instead of 2
  %0 = "arith.addf"(%x) : (f32) -> f32
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'arith.addi' needs operand 0 to be a signless integer
  %1 = "arith.addi"(%x, %x) : (f32, f32) -> f32
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'math.exp' needs its result to be f32, but it is f64
  %2 = "math.exp"(%x) : (f32) -> f64
  // CHECK: :[[@LINE+1]]:{{.*}} error: {{.*}}cast' has the wrong number of results: 0 instead of 1
  "builtin.unrealized_conversion_cast"() : () -> ()
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'arith.cmpi' needs the attribute 'predicate'
  %3 = "arith.cmpi"(%i, %i) : (index, index) -> i1
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'arith.cmpi' has an unknown predicate
  %4 = "arith.cmpi"(%i, %i) <{predicate = 10}> : (index, index) -> i1
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'arith.constant' needs its value to be i64
  %5 = "arith.constant"() <{value = 1 : i32}> : () -> i64
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'arith.extf' cannot cast f32 to f16: the result must be wider
  %6 = "arith.extf"(%x) : (f32) -> f16
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.alloc' cannot have 2 operands in segment 0
  %7 = "memref.alloc"(%i) <{operandSegmentSizes = array<i32: 2, -1>}> : (index) -> memref<?xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'affine.load' needs 'map' to be an affine_map
  %8 = "affine.load"(%A) <{map = 3}> : (memref<4xf32>) -> f32
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'scf.if' has the wrong number of regions: 0 instead of 2
  "scf.if"(%b) : (i1) -> ()
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'scf.if' needs a block in region 0
  "scf.if"(%b) ({}, {}) : (i1) -> ()
  "scf.execute_region"() ({
    // CHECK: :[[@LINE+1]]:{{.*}} error: 'affine.yield' cannot end a block of 'scf.execute_region'
    "affine.yield"() : () -> ()
  }) : () -> ()
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'func.return' must be the last op of its block
  "func.return"() : () -> ()
  return
}
