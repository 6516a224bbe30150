// RUN: weft run -O0 --verify-each %s | FileCheck %s
// RUN: weft run --verify-each %s | FileCheck %s
memref.global @scores : memref<2x2xf32> = dense<[[1000.0, 0.0], [1000.0, 1.0]]>
func.func @main() {
  %zero = arith.constant 0 : index
  %A = memref.get_global @scores : memref<2x2xf32>
  linalg.softmax dimension(0) ins(%A : memref<2x2xf32>) outs(%A : memref<2x2xf32>)
  %all = vector.load %A[%zero, %zero] : memref<2x2xf32>, vector<2x2xf32>
  // CHECK: ( ( 0.5, 0.268941 ), ( 0.5, 0.731059 ) )
  vector.print %all : vector<2x2xf32>
  return
}
