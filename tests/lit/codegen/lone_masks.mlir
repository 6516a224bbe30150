// With AVX-512, LLVM aborts on a call that takes a mask of one lane in a register.
// RUN: weft compile %s --cpu znver4 -o %t.o
// RUN: weft compile %s --cpu znver4 -O0 -o %t.o
// RUN: weft run %s -e start 3xi1=1 3 | FileCheck %s
// RUN: weft run %s -e start -O0 3xi1=1 3 | FileCheck %s
// CHECK:      ( 0 )
// CHECK-NEXT: ( ( 1 ), ( 1 ) )
func.func private @flip(%mask: vector<1xi1>, %rows: vector<2x1xi1>, %times: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_done = arith.cmpi eq, %times, %c0 : index
  scf.if %is_done {
    vector.print %mask : vector<1xi1>
    vector.print %rows : vector<2x1xi1>
  } else {
    %true = arith.constant dense<true> : vector<1xi1>
    %other = arith.xori %mask, %true : vector<1xi1>
    %both = vector.broadcast %mask : vector<1xi1> to vector<2x1xi1>
    %fewer = arith.subi %times, %c1 : index
    func.call @flip(%other, %both, %fewer) : (vector<1xi1>, vector<2x1xi1>, index) -> ()
  }
  return
}

func.func @start(%flags: memref<3xi1>, %times: index) {
  %flag = affine.load %flags[1] : memref<3xi1>
  %mask = vector.broadcast %flag : i1 to vector<1xi1>
  %rows = vector.broadcast %flag : i1 to vector<2x1xi1>
  func.call @flip(%mask, %rows, %times) : (vector<1xi1>, vector<2x1xi1>, index) -> ()
  return
}

func.func private @foreign(vector<1xi1>)

func.func @call_out(%flags: memref<3xi1>) {
  %flag = affine.load %flags[1] : memref<3xi1>
  %mask = vector.broadcast %flag : i1 to vector<1xi1>
  func.call @foreign(%mask) : (vector<1xi1>) -> ()
  return
}
