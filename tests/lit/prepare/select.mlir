// RUN: weft opt --passes=select %s | FileCheck %s

// CHECK-LABEL: @either_way
// CHECK:       [[VALUE:%.*]] = scf.if
// CHECK-NOT:   affine.store
// CHECK:       affine.store [[VALUE]], %Y[%i]
// CHECK-NOT:   affine.store
func.func @either_way(%C: memref<64xi1> {llvm.noalias}, %Y: memref<64xi8> {llvm.noalias}, %a: i8,
                      %b: i8) attributes {weft.in_bounds} {
  affine.for %i = 0 to 64 {
    %c = affine.load %C[%i] : memref<64xi1>
    scf.if %c {
      affine.store %a, %Y[%i] : memref<64xi8>
    } else {
      affine.store %b, %Y[%i] : memref<64xi8>
    }
  }
  return
}

// CHECK-LABEL: @read_first
// CHECK-NOT:   scf.if
// CHECK:       affine.store
func.func @read_first(%Y: memref<64xi8> {llvm.noalias}, %floor: i8) attributes {weft.in_bounds} {
  affine.for %i = 0 to 64 {
    %y = affine.load %Y[%i] : memref<64xi8>
    %c = arith.cmpi slt, %y, %floor : i8
    scf.if %c {
      affine.store %floor, %Y[%i] : memref<64xi8>
    }
  }
  return
}

// Another thread of the host may be writing the other elements.
// CHECK-LABEL: @never_read
// CHECK:       scf.if
// CHECK-NEXT:    affine.store
func.func @never_read(%C: memref<64xi1> {llvm.noalias}, %Y: memref<64xi8> {llvm.noalias}, %a: i8)
    attributes {weft.in_bounds} {
  affine.for %i = 0 to 64 {
    %c = affine.load %C[%i] : memref<64xi1>
    scf.if %c {
      affine.store %a, %Y[%i] : memref<64xi8>
    }
  }
  return
}

// CHECK-LABEL: @masked_sum
// CHECK-NOT:   scf.if
// CHECK:       [[TERM:%.*]] = arith.select %c, %x
// CHECK:       arith.addf %s, [[TERM]]
func.func @masked_sum(%C: memref<64xi1> {llvm.noalias}, %X: memref<64xf32> {llvm.noalias},
                      %S: memref<f32> {llvm.noalias}) attributes {weft.in_bounds} {
  affine.for %i = 0 to 64 {
    %c = affine.load %C[%i] : memref<64xi1>
    scf.if %c {
      %s = affine.load %S[] : memref<f32>
      %x = affine.load %X[%i] : memref<64xf32>
      %sum = arith.addf %s, %x : f32
      affine.store %sum, %S[] : memref<f32>
    }
  }
  return
}

// A term that is dear to compute stays behind the branch.
// CHECK-LABEL: @costly_term
// CHECK:       [[TERM:%.*]] = scf.if %c
// CHECK-NEXT:    math.exp
// CHECK:       arith.select %c, [[TERM]]
func.func @costly_term(%C: memref<64xi1> {llvm.noalias}, %S: memref<f32> {llvm.noalias}, %x: f32)
    attributes {weft.in_bounds} {
  affine.for %i = 0 to 64 {
    %c = affine.load %C[%i] : memref<64xi1>
    scf.if %c {
      %s = affine.load %S[] : memref<f32>
      %term = math.exp %x : f32
      %sum = arith.addf %s, %term : f32
      affine.store %sum, %S[] : memref<f32>
    }
  }
  return
}
