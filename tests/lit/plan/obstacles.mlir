// RUN: weft explain %s -e near --cpu x86-64-v3 | FileCheck %s --check-prefix=NEAR
// RUN: weft explain %s -e far --cpu x86-64-v3 | FileCheck %s --check-prefix=FAR
// RUN: weft explain %s -e prints | FileCheck %s --check-prefix=PRINTS

func.func @near(%A: memref<1000xf32>) {
  // NEAR: loop %j is not vectorised: line [[#@LINE+2]] reads what line [[#@LINE+4]] wrote 3 iterations earlier
  affine.for %j = 3 to 1000 {
    %x = affine.load %A[%j - 3] : memref<1000xf32>
    %y = arith.addf %x, %x : f32
    affine.store %y, %A[%j] : memref<1000xf32>
  }
  return
}

func.func @far(%A: memref<1000xf32>) {
  // FAR: loop %j is vectorised: {{[12]}} x 8 lanes
  affine.for %j = 17 to 1000 {
    %x = affine.load %A[%j - 17] : memref<1000xf32>
    %y = arith.addf %x, %x : f32
    affine.store %y, %A[%j] : memref<1000xf32>
  }
  return
}

func.func @prints() {
  // PRINTS: loop %j runs as written: line [[#@LINE+2]] has vector.print
  affine.for %j = 0 to 1000 {
    vector.print %j : index
  }
  return
}
