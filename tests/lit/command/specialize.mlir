// RUN: weft opt --passes= %s -e f 3x8xf32=0 2xf32=0 7 | FileCheck %s --check-prefix=SHAPES
// SHAPES-NOT: @unrelated
// SHAPES:     func.func @f(%{{.*}}: memref<3x8xf32>, %{{.*}}: memref<2xf32>, %[[N:.*]]: i32)
// SHAPES:     memref.cast {{.*}} to memref<?x?xf32>
// SHAPES:     memref.cast {{.*}} to memref<*xf32>
// SHAPES:     return %[[N]]

// RUN: weft opt --passes= --specialize=classes %s -e f 3x8xf32=0 2xf32=0 7 | FileCheck %s --check-prefix=CLASSES
// CLASSES: func.func @f(%{{.*}}: memref<3x?xf32>, %{{.*}}: memref<?xf32>,

// RUN: weft opt --passes= --specialize=none %s -e f 3x8xf32=0 2xf32=0 7 | FileCheck %s --check-prefix=NONE
// NONE: func.func @f(%{{.*}}: memref<?x?xf32>,

// RUN: weft opt --passes= --specialize=values %s -e f 3x8xf32=0 2xf32=0 7 | FileCheck %s --check-prefix=SEVEN
// RUN: weft opt --passes= -D arg2=7 %s | FileCheck %s --check-prefix=SEVEN
// SEVEN: %[[C:.*]] = arith.constant 7 : i32
// SEVEN: return %[[C]]
func.func @unrelated() {
  return
}
func.func @f(%a: memref<?x?xf32>, %b: memref<*xf32>, %n: i32) -> i32 {
  return %n : i32
}
