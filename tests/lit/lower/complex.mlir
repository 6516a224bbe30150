// RUN: weft opt --passes=lower-complex --verify-each %s | FileCheck %s
// RUN: weft run -O0 %s | FileCheck %s --check-prefix=RESULT
// CHECK-NOT: complex.{{add|sub|mul|div|neg|conj|abs|eq|powi}}

func.func @show(%z: complex<f32>) {
  %re = complex.re %z : complex<f32>
  %im = complex.im %z : complex<f32>
  %both = vector.from_elements %re, %im : vector<2xf32>
  vector.print %both : vector<2xf32>
  return
}

func.func @main() {
  %x = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
  %y = complex.constant [4.0 : f32, -2.0 : f32] : complex<f32>
  %huge = complex.constant [3.0e30 : f32, 4.0e30 : f32] : complex<f32>
  %product = complex.mul %x, %y : complex<f32>
  // RESULT: ( 8, 6 )
  call @show(%product) : (complex<f32>) -> ()
  %by_x = complex.div %product, %x : complex<f32>
  // RESULT-NEXT: ( 4, -2 )
  call @show(%by_x) : (complex<f32>) -> ()
  %by_y = complex.div %product, %y : complex<f32>
  // RESULT-NEXT: ( 1, 2 )
  call @show(%by_y) : (complex<f32>) -> ()
  %conjugate = complex.conj %x : complex<f32>
  %negated = complex.neg %y : complex<f32>
  %sum = complex.add %conjugate, %negated : complex<f32>
  %difference = complex.sub %sum, %x : complex<f32>
  // RESULT-NEXT: ( -4, -2 )
  call @show(%difference) : (complex<f32>) -> ()
  %size = complex.abs %huge : complex<f32>
  // RESULT-NEXT: 5e+30
  vector.print %size : f32
  %same = complex.eq %by_y, %x : complex<f32>
  // RESULT-NEXT: 1
  vector.print %same : i1
  %three = arith.constant 3 : i8
  %cube = complex.powi %x, %three : complex<f32>, i8
  // RESULT-NEXT: ( -11, -2{{(.0000.)?}} )
  call @show(%cube) : (complex<f32>) -> ()

  %narrow = memref.alloca() : memref<complex<f32>>
  %wide = memref.alloca() : memref<complex<f64>>
  memref.store %y, %narrow[] : memref<complex<f32>>
  linalg.copy ins(%narrow : memref<complex<f32>>) outs(%wide : memref<complex<f64>>)
  linalg.fill ins(%three : i8) outs(%narrow : memref<complex<f32>>)
  %filled = memref.load %narrow[] : memref<complex<f32>>
  // RESULT-NEXT: ( 3, 0 )
  call @show(%filled) : (complex<f32>) -> ()
  linalg.copy ins(%wide : memref<complex<f64>>) outs(%narrow : memref<complex<f32>>)
  %back = memref.load %narrow[] : memref<complex<f32>>
  // RESULT-NEXT: ( 4, -2 )
  call @show(%back) : (complex<f32>) -> ()
  return
}
