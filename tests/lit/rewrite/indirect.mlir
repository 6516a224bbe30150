// RUN: weft opt --cpu x86-64-v3 --threads 1 %s | FileCheck %s
// RUN: not weft run %s -e rows 4x40xf32=1 9xindex=4 9x40xf32=0 2>&1 | FileCheck %s --check-prefix=ROW
// RUN: not weft run %s -e slices 64xf32=1 9xindex=25 9x40xf32=0 2>&1 | FileCheck %s --check-prefix=SLICE
// RUN: not weft run %s -e gather 16xf32=1 64xindex=-1 2>&1 | FileCheck %s --check-prefix=LANE

// Two probes check a whole vector.
// CHECK-LABEL: func.func private @rows_fast
// CHECK:       memref.load {{.*}} {weft.checked}
// CHECK:       memref.load {{.*}} {weft.checked}
// CHECK:       vector.maskedload
func.func @rows(%T: memref<4x40xf32>, %ids: memref<9xindex>, %O: memref<9x40xf32>) {
  affine.for %i = 0 to 9 {
    affine.for %j = 0 to 40 {
      %r = affine.load %ids[%i] : memref<9xindex>
      // ROW: [[@LINE+1]]:{{.*}} error: {{.*}}[4, {{[0-9]+}}]
      %x = memref.load %T[%r, %j] : memref<4x40xf32>
      affine.store %x, %O[%i, %j] : memref<9x40xf32>
    }
  }
  return
}

// Slices may overlap, but the elements of one do not. Only the very last is out of bounds.
// CHECK-LABEL: func.func private @slices_fast
// CHECK:       vector.maskedstore
func.func @slices(%O: memref<64xf32>, %starts: memref<9xindex>, %X: memref<9x40xf32>) {
  affine.for %i = 0 to 9 {
    affine.for %j = 0 to 40 {
      %start = affine.load %starts[%i] : memref<9xindex>
      %at = arith.addi %start, %j : index
      %x = affine.load %X[%i, %j] : memref<9x40xf32>
      // SLICE: [[@LINE+1]]:{{.*}} error: {{.*}}[64]
      memref.store %x, %O[%at] : memref<64xf32>
    }
  }
  return
}

// CHECK-LABEL: func.func private @gather_fast
// CHECK:       arith.cmpi uge
// CHECK:       vector.gather
func.func @gather(%T: memref<16xf32>, %ids: memref<64xindex>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %sum = affine.for %i = 0 to 64 iter_args(%s = %zero) -> f32 {
    %r = affine.load %ids[%i] : memref<64xindex>
    // LANE: [[@LINE+1]]:{{.*}} error: {{.*}}[-1]
    %x = memref.load %T[%r] : memref<16xf32>
    %y = math.exp %x : f32
    %next = arith.addf %s, %y : f32
    affine.yield %next : f32
  }
  return %sum : f32
}

// Two lanes could count into one bin.
// CHECK-LABEL: func.func private @histogram_fast
// CHECK-NOT:   vector<
// CHECK:       return
func.func @histogram(%ids: memref<64xindex>, %H: memref<16xf32>) {
  affine.for %i = 0 to 64 {
    %r = affine.load %ids[%i] : memref<64xindex>
    %old = memref.load %H[%r] : memref<16xf32>
    %new = math.exp %old : f32
    memref.store %new, %H[%r] : memref<16xf32>
  }
  return
}

// The last step reaches back over lanes whose subscripts are gone.
// RUN: weft run %s -e renumber --tiny-tiles --threads 1 --specialize=none 1003xi32=1 4xi32=2000000000 1003 \
// RUN:   | grep 'min=2000000000 max=2000000000'
func.func @renumber(%ids: memref<?xi32>, %T: memref<?xi32>, %n: index) {
  affine.for %j = 0 to %n {
    %id = affine.load %ids[%j] : memref<?xi32>
    %at = arith.index_cast %id : i32 to index
    %v = memref.load %T[%at] : memref<?xi32>
    affine.store %v, %ids[%j] : memref<?xi32>
  }
  return
}
