// RUN: weft opt --verify-each --passes=simplify %s | FileCheck %s

// CHECK-LABEL: @constants
// CHECK-DAG:   arith.constant -128 : i8
// CHECK-DAG:   arith.constant 3.75
// CHECK-NOT:   arith.{{add|mul|select}}
// CHECK:       return {{.*}}, %x :
func.func @constants(%x: f32) -> (i8, f32, f32) {
  %max = arith.constant 127 : i8
  %one = arith.constant 1 : i8
  %wrapped = arith.addi %max, %one : i8
  %a = arith.constant 1.5 : f32
  %b = arith.constant 2.5 : f32
  %product = arith.mulf %a, %b : f32
  %unit = arith.constant 1.0 : f32
  %same = arith.mulf %unit, %x : f32
  %is_negative = arith.cmpi slt, %wrapped, %one : i8
  %picked = arith.select %is_negative, %same, %a : f32
  return %wrapped, %product, %picked : i8, f32, f32
}

// -0.0 + 0.0 is 0.0, and NaN * 0.0 is NaN.
// CHECK-LABEL: @inexact_identities
// CHECK:       arith.addf
// CHECK:       arith.mulf
func.func @inexact_identities(%x: f32) -> (f32, f32) {
  %zero = arith.constant 0.0 : f32
  %sum = arith.addf %x, %zero : f32
  %product = arith.mulf %x, %zero : f32
  return %sum, %product : f32, f32
}

// CHECK-LABEL: @shapes
// CHECK:       memref.alloc() : memref<8xf32>
// CHECK:       affine.for %i = 0 to 8
// CHECK-NEXT:    affine.load %A[1, -%i + 7] : memref<4x8xf32>
// CHECK-NEXT:    affine.store {{.*}} : memref<8xf32>
func.func @shapes(%A: memref<4x8xf32>) -> memref<?xf32> {
  %c1 = arith.constant 1 : index
  %any = memref.cast %A : memref<4x8xf32> to memref<?x?xf32>
  %n = memref.dim %any, %c1 : memref<?x?xf32>
  %B = memref.alloc(%n) : memref<?xf32>
  affine.for %once = 1 to 2 {
    affine.for %i = 0 to %n {
      %j = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[%n]
      %x = affine.load %any[%once, %j] : memref<?x?xf32>
      affine.store %x, %B[%i] : memref<?xf32>
    }
  }
  return %B : memref<?xf32>
}

// CHECK-LABEL: @loads
// CHECK:       arith.mulf %x, %x
// CHECK:       affine.for
// CHECK-NEXT:    %a = affine.load %A[0]
// CHECK-NEXT:    arith.addf %a, %a
// CHECK-NEXT:    affine.store
// CHECK-NEXT:    %c = affine.load %A[0]
func.func @loads(%A: memref<8xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    %a = affine.load %A[0] : memref<8xf32>
    %b = affine.load %A[0] : memref<8xf32>
    %sum = arith.addf %a, %b : f32
    affine.store %sum, %A[%i] : memref<8xf32>
    %c = affine.load %A[0] : memref<8xf32>
    %square = arith.mulf %x, %x : f32
    %d = arith.addf %c, %square : f32
    affine.store %d, %A[%i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @faults_stay
// CHECK-NEXT:  affine.for %i
// CHECK-NEXT:    arith.divsi
// CHECK-NEXT:    affine.load %A[%i + 1]
// CHECK-NEXT:  }
// CHECK-NEXT:  return
func.func @faults_stay(%A: memref<8xf32>, %a: i32, %b: i32) {
  affine.for %i = 0 to 8 {
    %quotient = arith.divsi %a, %b : i32
    %inside = affine.load %A[%i] : memref<8xf32>
    %outside = affine.load %A[%i + 1] : memref<8xf32>
  }
  affine.for %j = 0 to 8 {
    %inside = affine.load %A[%j] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @conditions_and_plans
// CHECK:       affine.for %i = 0 to 1 {
// CHECK-NEXT:    affine.store {{.*}} {my.note}
// CHECK-NEXT:  } {weft.keep}
func.func @conditions_and_plans(%A: memref<8xf32>, %x: f32) {
  affine.for %i = 0 to 1 {
    affine.if affine_set<(i) : (3 - i >= 0)>(%i) {
      affine.store %x, %A[%i] {my.note} : memref<8xf32>
    } else {
      affine.store %x, %A[0] : memref<8xf32>
    }
  } {weft.keep}
  return
}
