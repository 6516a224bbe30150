// RUN: weft opt --verify-each --passes=inline %s | FileCheck %s --implicit-check-not=@unused \
// RUN:   --implicit-check-not=@fill

func.func private @unused() {
  return
}

func.func private @fill(%A: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %A, %c0 : memref<?xf32>
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func.func private @clear_{{[0-9]+}}(%A: memref<8xf32>
// CHECK:       affine.for %i = 0 to 5
func.func private @clear(%A: memref<?xf32>, %n: index, %x: f32) attributes {no_inline} {
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func.func private @forever
func.func private @forever(%n: index) {
  func.call @forever(%n) : (index) -> ()
  return
}

// CHECK-LABEL: func.func private @prefix
func.func private @prefix(%A: memref<?xf32>, %n: index, %x: f32) {
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func.func @shapes_reach_loops
// CHECK:       affine.for %i = 0 to 8
// CHECK:       call [[COPY:@clear_[0-9]+]](%A,
// CHECK:       call [[COPY]](%A,
// CHECK:       call @forever
func.func @shapes_reach_loops(%A: memref<8xf32>, %x: f32) {
  %c5 = arith.constant 5 : index
  %any = memref.cast %A : memref<8xf32> to memref<?xf32>
  func.call @fill(%any, %x) : (memref<?xf32>, f32) -> ()
  func.call @clear(%any, %c5, %x) : (memref<?xf32>, index, f32) -> ()
  func.call @clear(%any, %c5, %x) : (memref<?xf32>, index, f32) -> ()
  func.call @forever(%c5) : (index) -> ()
  return
}

// CHECK-LABEL: func.func @only_where_valid
// CHECK:       affine.for %k
// CHECK-NEXT:    affine.for %i = 0 to {{.*}}(%k)
// CHECK:         call @prefix
func.func @only_where_valid(%A: memref<?xf32>, %sizes: memref<4xindex>, %x: f32) {
  affine.for %k = 0 to 4 {
    func.call @prefix(%A, %k, %x) : (memref<?xf32>, index, f32) -> ()
    %n = affine.load %sizes[%k] : memref<4xindex>
    func.call @prefix(%A, %n, %x) : (memref<?xf32>, index, f32) -> ()
  }
  return
}
