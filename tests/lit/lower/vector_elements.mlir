// Memrefs of vectors, and vector.mask around transfers and reductions.
// RUN: weft run -O0 --verify-each %s | FileCheck %s
func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %A = memref.alloca() : memref<2xvector<2x2xi32>>
  %both = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : vector<2x2x2xi32>
  %pad = arith.constant dense<-1> : vector<2x2xi32>
  vector.transfer_write %both, %A[%zero] : vector<2x2x2xi32>, memref<2xvector<2x2xi32>>
  %tail = vector.transfer_read %A[%one], %pad : memref<2xvector<2x2xi32>>, vector<2x2x2xi32>
  // CHECK: ( ( ( 5, 6 ), ( 7, 8 ) ), ( ( -1, -1 ), ( -1, -1 ) ) )
  vector.print %tail : vector<2x2x2xi32>
  %head = vector.load %A[%zero] : memref<2xvector<2x2xi32>>, vector<2x2xi32>
  // CHECK-NEXT: ( ( 1, 2 ), ( 3, 4 ) )
  vector.print %head : vector<2x2xi32>

  %B = memref.alloca() : memref<4xf32>
  %values = arith.constant dense<[-3.0, -2.0, 5.0, 6.0]> : vector<4xf32>
  %nine = arith.constant 9.0 : f32
  %mask = vector.create_mask %two : vector<4xi1>
  vector.mask %mask { vector.transfer_write %values, %B[%one] : vector<4xf32>, memref<4xf32> } : vector<4xi1>
  %back = vector.mask %mask {
    vector.transfer_read %B[%one], %nine : memref<4xf32>, vector<4xf32>
  } : vector<4xi1> -> vector<4xf32>
  // CHECK-NEXT: ( -3, -2, 9, 9 )
  vector.print %back : vector<4xf32>
  %largest = vector.mask %mask {
    vector.reduction <maximumf>, %values : vector<4xf32> into f32
  } : vector<4xi1> -> f32
  // CHECK-NEXT: {{^}}-2{{$}}
  vector.print %largest : f32
  return
}
