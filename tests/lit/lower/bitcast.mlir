// Casts between lanes that straddle each other, which LLVM folds wrongly for constants.
// RUN: weft opt --passes=lower-vector %s | FileCheck %s --check-prefix=IR
// RUN: weft run -O0 --verify-each %s | FileCheck %s
// RUN: weft run --verify-each %s | FileCheck %s

// IR-LABEL: @nested
// IR-NEXT: vector.bitcast %v : vector<2xi32> to vector<8xi8>
// IR-NEXT: return
func.func @nested(%v: vector<2xi32>) -> vector<8xi8> {
  %bytes = vector.bitcast %v : vector<2xi32> to vector<8xi8>
  return %bytes : vector<8xi8>
}

func.func @main() {
  %threes = arith.constant dense<[0x020001, 0x000300]> : vector<2xi24>
  %twos = vector.bitcast %threes : vector<2xi24> to vector<3xi16>
  // CHECK: ( 1, 2, 3 )
  vector.print %twos : vector<3xi16>

  %bytes = arith.constant dense<[[0x81, 0x30, 0x10], [0xFF, 0, 0]]> : vector<2x3xi8>
  %sixes = vector.bitcast %bytes : vector<2x3xi8> to vector<2x4xi6>
  // CHECK-NEXT: ( ( 1, 2, 3, 4 ), ( -1, 3, 0, 0 ) )
  vector.print %sixes : vector<2x4xi6>

  %bits = arith.constant dense<[0x3F800000, 0x404000004000]> : vector<2xi48>
  %floats = vector.bitcast %bits : vector<2xi48> to vector<3xf32>
  // CHECK-NEXT: ( 1, 2, 3 )
  vector.print %floats : vector<3xf32>
  return
}
