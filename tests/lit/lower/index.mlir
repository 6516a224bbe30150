// RUN: weft opt --passes=lower-index --verify-each %s | FileCheck %s
// RUN: weft run -O0 %s | FileCheck %s --check-prefix=RESULT

// The parts stay valid subscripts.
// CHECK-LABEL: @flat
// CHECK-NOT: delinearize
// CHECK:     affine.apply
func.func @flat(%A: memref<?x?xf32>, %n: index) {
  affine.for %k = 0 to 64 {
    %i, %j = affine.delinearize_index %k into (%n) : index, index
    %x = affine.load %A[%i, %j] : memref<?x?xf32>
  }
  return
}

// CHECK-LABEL: @main
// CHECK-NOT: = index.
func.func @main() {
  %two = index.constant 2
  %four = index.constant 4
  %minus = index.constant -7
  %floor = index.floordivs %minus, %two
  %bits = index.sizeof
  %less = index.cmp ult(%two, %minus)
  %flag = index.castu %less : i1 to index
  %byte = index.casts %minus : index to ui8
  %wide = index.castu %byte : ui8 to index
  %a = vector.from_elements %floor, %bits, %flag, %wide : vector<4xindex>
  %printed = arith.index_cast %a : vector<4xindex> to vector<4xi64>
  // RESULT: ( -4, 64, 1, 249 )
  vector.print %printed : vector<4xi64>

  // A size that is a loop's variable is no affine symbol.
  // RESULT-NEXT: ( -2, 2, 1, -7 )
  scf.for %size = %two to %four step %two {
    %p:3 = affine.delinearize_index %minus into (3, %size) : index, index, index
    %back = affine.linearize_index [%p#0, %p#1, %p#2] by (9, 3, %size) : index
    %b = vector.from_elements %p#0, %p#1, %p#2, %back : vector<4xindex>
    %signed = arith.index_cast %b : vector<4xindex> to vector<4xi64>
    vector.print %signed : vector<4xi64>
  }
  return
}
