// RUN: weft opt --verify-each --passes=guard %s | FileCheck %s
// RUN: weft opt --passes=guard %s | mlir-opt-22 --allow-unregistered-dialect -o /dev/null

// CHECK-LABEL: func.func private @shift_fast
// CHECK-SAME:    {llvm.noalias}
// CHECK-SAME:    weft.in_bounds
// CHECK-LABEL: func.func private @shift_checked
// CHECK-SAME:    weft.fallback
// CHECK-LABEL: func.func @shift
// CHECK:         memref.extract_aligned_pointer_as_index
// CHECK:         scf.if
// CHECK-NEXT:      call @shift_fast
// CHECK-NEXT:    else
// CHECK-NEXT:      call @shift_checked
func.func @shift(%A: memref<?xf32>, %B: memref<?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    %x = affine.load %A[%i + 1] : memref<?xf32>
    affine.store %x, %B[%i] : memref<?xf32>
  }
  return
}

// An element-wise update may be given one array twice.
// CHECK-LABEL: func.func private @copy_fast
// CHECK-SAME:    {weft.buffer = [[ONE:[0-9]+]] : i64}
// CHECK-SAME:    {weft.buffer = [[ONE]] : i64}
func.func @copy(%A: memref<64xf32>, %B: memref<64xf32>) {
  affine.for %i = 0 to 64 {
    %x = affine.load %A[%i] : memref<64xf32>
    affine.store %x, %B[%i] : memref<64xf32>
  }
  return
}

// What is provable costs nothing; what depends on data keeps its own check.
// CHECK-LABEL: func.func private @histogram_fast
// CHECK:         affine.load
// CHECK-NOT:       weft.checked
// CHECK:         memref.store {{.*}} {weft.checked}
// CHECK-NOT:   @histogram_checked
// CHECK-LABEL: func.func @histogram
// CHECK-NOT:     scf.if
// CHECK:         call @histogram_fast
func.func @histogram(%keys: memref<64xindex> {llvm.noalias}, %seen: memref<8xi32>, %mark: i32) {
  affine.for %i = 0 to 64 {
    %key = affine.load %keys[%i] : memref<64xindex>
    memref.store %mark, %seen[%key] : memref<8xi32>
  }
  return
}

// A loop that calls out stays where it is.
// CHECK-NOT:   @calls_fast
// CHECK-LABEL: func.func @calls
// CHECK-NEXT:    affine.for
func.func private @elsewhere()
func.func @calls() {
  affine.for %i = 0 to 64 {
    func.call @elsewhere() : () -> ()
  }
  return
}

// A view and its base overlap, so each gets a function of its own.
// CHECK-LABEL: func.func @pads
// CHECK-COUNT-2: call @pads_fast
func.func @pads(%A: memref<64xf32>, %x: f32) {
  %middle = memref.subview %A[8] [48] [1] : memref<64xf32> to memref<48xf32, strided<[1], offset: 8>>
  affine.for %i = 0 to 64 {
    affine.store %x, %A[%i] : memref<64xf32>
  }
  affine.for %i = 0 to 48 {
    %y = affine.load %middle[%i] : memref<48xf32, strided<[1], offset: 8>>
    affine.store %y, %middle[47 - %i] : memref<48xf32, strided<[1], offset: 8>>
  }
  return
}

// Of tests that differ by a constant, only the strictest is made.
// CHECK-LABEL: func.func @strictest
// CHECK-NOT:     61
// CHECK:         call @strictest_fast
func.func @strictest(%A: memref<64xf32>, %x: f32, %n: index) {
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i + 3] : memref<64xf32>
    affine.store %x, %A[%i + 9] : memref<64xf32>
  }
  return
}
