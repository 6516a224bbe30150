// Syntax that leaves something unsaid means the same to weft as to upstream.
// RUN: mlir-opt-22 %s > %t
// RUN: weft opt --passes= %s | mlir-opt-22 | diff %t -
#id = affine_map<(i) -> (i)>
#dot = {indexing_maps = [#id, #id, affine_map<(i) -> ()>], iterator_types = ["reduction"]}

func.func private @named_arguments(%ignored: memref<*xf32>)

func.func @linalg(%A: memref<4x4xf32>, %v: memref<4xf32>, %s: memref<f32>) {
  linalg.map { arith.subf } ins(%v, %v : memref<4xf32>, memref<4xf32>) outs(%v : memref<4xf32>)
  linalg.map ins(%v : memref<4xf32>) outs(%v : memref<4xf32>) (%in: f32, %out: f32) {
    linalg.yield %in : f32
  }
  linalg.reduce { arith.subf {fastmath = #arith.fastmath<nsz>} }
      ins(%v : memref<4xf32>) outs(%s : memref<f32>) dimensions = [0]
  linalg.generic #dot ins(%v, %v : memref<4xf32>, memref<4xf32>) outs(%s : memref<f32>) {
  ^0(%a: f32, %b: f32, %c: f32):
    linalg.yield %c : f32
  }
  linalg.elementwise kind=#linalg.elementwise_kind<exp>
      ins(%v : memref<4xf32>) outs(%v : memref<4xf32>)
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>,
                                 affine_map<(m, n, k) -> (m, n)>]
      ins(%A, %A : memref<4x4xf32>, memref<4x4xf32>) outs(%A : memref<4x4xf32>)
  return
}

func.func @vectors(%A: memref<?x?xf32>, %v: vector<4xf32>, %k: vector<4xi1>, %x: f32, %i: index) {
  %0 = vector.contract #dot %v, %v, %x : vector<4xf32>, vector<4xf32> into f32
  %1 = vector.outerproduct %v, %x : vector<4xf32>, f32
  %2 = vector.mask %k { vector.transfer_read %A[%i, %i], %x : memref<?x?xf32>, vector<4xf32> }
       : vector<4xi1> -> vector<4xf32>
  vector.mask %k { vector.transfer_write %2, %A[%i, %i] : vector<4xf32>, memref<?x?xf32> }
       : vector<4xi1>
  return
}

func.func @loops(%A: memref<8xf32>, %B: memref<8xf32, 1>, %tag: memref<1xi32>, %n: index) {
  scf.forall (%i, %j) in (%n, 4) {
    scf.forall.in_parallel {}
  }
  scf.parallel (%i) = (%n) to (%n) step (%n) {}
  affine.parallel (%i) = (0) to (%n) {
    affine.dma_start %A[%i + 1], %B[0], %tag[0], %n : memref<8xf32>, memref<8xf32, 1>, memref<1xi32>
    affine.dma_wait %tag[0], %n : memref<1xi32>
  }
  memref.dma_start %A[%n], %B[%n], %n, %tag[%n], %n, %n
      : memref<8xf32>, memref<8xf32, 1>, memref<1xi32>
  %0 = affine.min affine_map<()[s] -> (s, 4)>(%n)
  %1 = memref.generic_atomic_rmw %A[%n] : memref<8xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  }
  ub.unreachable
}

func.func @located_arguments(%n: index) {
  %0 = affine.for %i loc("i") = 0 to %n iter_args(%a loc("a") = %n) -> index {
    affine.yield %a : index
  }
  scf.parallel (%i loc(unknown)) = (%n) to (%n) step (%n) {}
  return
}

// The accumulator's type may be listed too, and a parallel loop of one step need not be kept.
#row = affine_map<(b, m, k) -> (b, k)>
#matrix = affine_map<(b, m, k) -> (b, m, k)>
func.func @contract(%x: vector<1x2xf32>, %A: vector<1x3x2xf32>, %y: vector<3xf32>) {
  %0 = vector.contract {indexing_maps = [#row, #matrix, affine_map<(b, m, k) -> (m)>],
                        iterator_types = ["parallel", "parallel", "reduction"]}
      %x, %A, %y : vector<1x2xf32>, vector<1x3x2xf32>, vector<3xf32> into vector<3xf32>
  return
}

// Upstream's syntax has no place for the attributes of one of these, and an odd one for the other.
func.func @marked(%v: memref<4xf32>, %i: index) {
  "memref.prefetch"(%v, %i) {isDataCache = true, isWrite = false, localityHint = 1 : i32, t.mark}
      : (memref<4xf32>, index) -> ()
  linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%v : memref<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x {t.mark} : f32
  }
  return
}
