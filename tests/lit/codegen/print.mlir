// The runner's library, to the byte.
// RUN: weft run %s | sed 's/base@ = 0x[0-9a-f]*/base@ = 0x0/' > %t
// RUN: diff %t %S/Inputs/print.expected

memref.global "private" @cube : memref<2x2x3xf32> = dense<[[[0.0, -0.0, 1.5], [1.0e10, 1.0e-5, 0x7F800000]], [[1.0, 2.0, 3.0], [4.0, 5.0, 123456789.0]]]>
memref.global "private" @one : memref<f64> = dense<0.1>
memref.global "private" @column : memref<3x1xi64> = dense<-4>
memref.global "private" @letters : memref<2xi8> = dense<[72, 105]>
memref.global "private" @halves : memref<3xf16> = dense<[0.1, -6.0e-8, 65504.0]>
memref.global "private" @brains : memref<1xbf16> = dense<0.1>
memref.global "private" @pairs : memref<2xcomplex<f32>> = dense<[(1.0, 2.0), (-3.0, 0.5)]>

func.func private @printMemrefF32(memref<*xf32>)
func.func private @printMemrefF64(memref<*xf64>)
func.func private @printMemrefC32(memref<*xcomplex<f32>>)
func.func private @printMemrefI64(memref<*xi64>)
func.func private @printMemrefI8(memref<*xi8>) attributes {llvm.emit_c_interface}
func.func private @printMemrefF16(memref<*xf16>) attributes {llvm.emit_c_interface}
func.func private @printMemrefBF16(memref<*xbf16>) attributes {llvm.emit_c_interface}
func.func private @printMemrefShapeF32(memref<*xf32>) attributes {llvm.emit_c_interface}
func.func private @printMemref3dF32(memref<2x2x3xf32>) attributes {llvm.emit_c_interface}
func.func private @printMemrefVector4x4xf32(memref<1x1xvector<4x4xf32>>) attributes {llvm.emit_c_interface}
func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64 attributes {llvm.emit_c_interface}
func.func private @printF32(f32)
func.func private @printI64(i64)
func.func private @printU64(i64)
func.func private @printOpen()
func.func private @printComma()
func.func private @printClose()
func.func private @printNewline()

func.func @main() {
  %cube = memref.get_global @cube : memref<2x2x3xf32>
  %0 = memref.cast %cube : memref<2x2x3xf32> to memref<*xf32>
  call @printMemrefF32(%0) : (memref<*xf32>) -> ()
  call @printMemrefShapeF32(%0) : (memref<*xf32>) -> ()
  call @printMemref3dF32(%cube) : (memref<2x2x3xf32>) -> ()
  %one = memref.get_global @one : memref<f64>
  %1 = memref.cast %one : memref<f64> to memref<*xf64>
  call @printMemrefF64(%1) : (memref<*xf64>) -> ()
  %column = memref.get_global @column : memref<3x1xi64>
  %2 = memref.cast %column : memref<3x1xi64> to memref<*xi64>
  call @printMemrefI64(%2) : (memref<*xi64>) -> ()
  %letters = memref.get_global @letters : memref<2xi8>
  %3 = memref.cast %letters : memref<2xi8> to memref<*xi8>
  call @printMemrefI8(%3) : (memref<*xi8>) -> ()
  %halves = memref.get_global @halves : memref<3xf16>
  %4 = memref.cast %halves : memref<3xf16> to memref<*xf16>
  call @printMemrefF16(%4) : (memref<*xf16>) -> ()
  %brains = memref.get_global @brains : memref<1xbf16>
  %5 = memref.cast %brains : memref<1xbf16> to memref<*xbf16>
  call @printMemrefBF16(%5) : (memref<*xbf16>) -> ()
  %pairs = memref.get_global @pairs : memref<2xcomplex<f32>>
  %6 = memref.cast %pairs : memref<2xcomplex<f32>> to memref<*xcomplex<f32>>
  call @printMemrefC32(%6) : (memref<*xcomplex<f32>>) -> ()
  %tile = arith.constant dense<2.5> : vector<4x4xf32>
  %tiles = memref.alloca() : memref<1x1xvector<4x4xf32>>
  affine.store %tile, %tiles[0, 0] : memref<1x1xvector<4x4xf32>>
  call @printMemrefVector4x4xf32(%tiles) : (memref<1x1xvector<4x4xf32>>) -> ()

  // Infinity is close to nothing, itself included.
  %errors = call @verifyMemRefF32(%0, %0) : (memref<*xf32>, memref<*xf32>) -> i64
  %minus = arith.constant -1 : i64
  %nan = arith.constant 0xFFC00000 : f32
  call @printOpen() : () -> ()
  call @printI64(%errors) : (i64) -> ()
  call @printComma() : () -> ()
  call @printU64(%minus) : (i64) -> ()
  call @printComma() : () -> ()
  call @printF32(%nan) : (f32) -> ()
  call @printClose() : () -> ()
  call @printNewline() : () -> ()

  %bits = arith.constant dense<[[true, false, true], [false, false, true]]> : vector<2x3xi1>
  vector.print %bits : vector<2x3xi1>
  %nibbles = arith.constant dense<[-8, 7, -1]> : vector<3xi4>
  vector.print %nibbles : vector<3xi4>
  %lone = arith.constant dense<0.3> : vector<bf16>
  vector.print %lone : vector<bf16>
  %index = arith.constant -1 : index
  vector.print %index : index punctuation <comma>
  vector.print str "100%d"
  vector.print punctuation <newline>
  return
}
