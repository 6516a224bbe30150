// Every op is written here as weft prints it, so the output must be this file without its comments.
// RUN: weft opt --passes= %s > %t.printed
// RUN: grep -v '^ *//' %s | cmp - %t.printed
// Upstream reads that, and what upstream prints, in either form, means the same to weft.
// RUN: mlir-opt-22 %t.printed > %t.upstream
// RUN: weft opt --passes= %t.upstream | mlir-opt-22 | diff %t.upstream -
// RUN: mlir-opt-22 --mlir-print-debuginfo %t.printed \
// RUN:   | weft opt --passes= - | mlir-opt-22 | diff %t.upstream -
// RUN: mlir-opt-22 --mlir-print-op-generic --mlir-print-debuginfo %t.printed \
// RUN:   | weft opt --passes= - | mlir-opt-22 | diff %t.upstream -
module @ops attributes {note.author = "x"} {
  memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.000000e+00, -2.500000e+00], [0x7F800000, 3.1415927e+00]]> {alignment = 64 : i64}
  memref.global @state : memref<4xi8> = uninitialized
  memref.global "private" @elsewhere : memref<i1>
  func.func private @"odd name"(f32 {note.unit}, index) -> (f32 {note.range = [0, 1]}) attributes {llvm.emit_c_interface}
  func.func @integers(%a: i32, %b: i32, %v: vector<4xi8>, %i: index) -> (i32, i1) {
    %c-1 = arith.constant -1 : i32
    %yes = arith.constant true
    %add = arith.addi %a, %b overflow<nsw, nuw> : i32
    %div = arith.divsi %a, %b exact : i32
    %max = arith.maxui %v, %v {note.kept} : vector<4xi8>
    %sum, %carry = arith.addui_extended %a, %b : i32, i1
    %wide:2 = arith.mulsi_extended %a, %b : i32
    %less = arith.cmpi ult, %v, %v : vector<4xi8>
    %pick = arith.select %yes, %a, %wide#1 : i32
    %lanes = arith.select %less, %v, %max : vector<4xi1>, vector<4xi8>
    %short = arith.trunci %a overflow<nsw> : i32 to i8
    %cast = arith.index_cast %i : index to i32
    %bits = math.ctpop %a : i32
    %four = index.constant 4
    %no = index.bool.constant false
    %width = index.sizeof
    %up = index.ceildivu %i, %four
    %same = index.cmp sle(%i, %up)
    %narrow = index.casts %i : index to i16
    %any = ub.poison : vector<2xf32>
    %undefined = llvm.mlir.undef : f32
    %signed = builtin.unrealized_conversion_cast %a : i32 to si32
    return %pick, %carry : i32, i1
  }
  func.func @floats(%x: f32, %d: f64, %n: i32) {
    %tenth = arith.constant 1.000977e-01 : bf16
    %third = arith.constant 3.333333333333333e-01 : f64
    %nan = arith.constant 0x7E00 : f16
    %mul = arith.mulf %x, %x fastmath<nnan,contract> : f32
    %neg = arith.negf %x : f32
    %cmp = arith.cmpf une, %x, %mul fastmath<fast> : f32
    %down = arith.truncf %d downward : f64 to f32
    %fma = math.fma %x, %x, %x : f32
    %clamped = math.clampf %x to [%neg, %mul] : f32
    %power = math.fpowi %x, %n : f32, i32
    %finite = math.isfinite %x : f32
    %sin, %cos = math.sincos %x : f32
    %one = complex.constant [1.000000e+00 : f32, 0.000000e+00 : f32] : complex<f32>
    %z = complex.create %x, %x : complex<f32>
    %square = complex.mul %z, %one : complex<f32>
    %raised = complex.powi %z, %n : complex<f32>, i32
    %re = complex.re %square : complex<f32>
    %equal = complex.eq %z, %one : complex<f32>
    return
  }
  func.func @calls(%x: f32, %i: index) {
    %direct = call @"odd name"(%x, %i) : (f32, index) -> f32
    %f = func.constant @"odd name" : (f32, index) -> f32
    %indirect = func.call_indirect %f(%x, %i) : (f32, index) -> f32
    return
  }
  func.func @affine(%A: memref<?x?xf32>, %n: index, %zero: f32) {
    %sum = affine.for %i = max affine_map<()[s0] -> (0, s0 - 8)>()[%n] to %n step 2 iter_args(%acc = %zero) -> (f32) {
      %j = affine.apply affine_map<(d0)[s0] -> (d0 * 2 + s0 floordiv 4 - 1)>(%i)[%n]
      %least = affine.min affine_map<(d0) -> (-d0 + 9, (d0 + 1) mod 3)>(%j)
      %x = affine.load %A[%i, %j + symbol(%n)] : memref<?x?xf32>
      %row = affine.vector_load %A[%i, 0] : memref<?x?xf32>, vector<4xf32>
      affine.vector_store %row, %A[%i ceildiv 2, 4] : memref<?x?xf32>, vector<4xf32>
      affine.prefetch %A[%i + 8, 0], write, locality<2>, data : memref<?x?xf32>
      %next = affine.if affine_set<(d0)[s0] : (d0 - 1 >= 0, s0 == 0)>(%i)[%n] -> (f32) {
        affine.yield %x : f32
      } else {
        affine.yield %acc : f32
      }
      affine.yield %next : f32
    } {note.unroll = 4 : i32}
    %total = affine.parallel (%i, %j) = (0, max(symbol(%n), 1)) to (8, min(symbol(%n) * 2, 64)) step (1, 4) reduce ("addf") -> (f32) {
      affine.store %zero, %A[%i, %j] : memref<?x?xf32>
      affine.yield %zero : f32
    }
    %parts:2 = affine.delinearize_index %n into (4, %n) : index, index
    %whole = affine.linearize_index disjoint [%parts#0, %parts#1] by (4, %n) : index
    return
  }
  func.func @scf(%n: index, %k: i32, %c: i1, %x: f32) {
    %r = scf.for %i = %n to %n step %n iter_args(%acc = %x) -> (f32) {
      scf.if %c {
        %y = func.call @"odd name"(%acc, %i) : (f32, index) -> f32
      }
      scf.yield %acc : f32
    }
    scf.for unsigned %i = %k to %k step %k : i32 {
    }
    %w = scf.while (%a = %k) : (i32) -> f32 {
      scf.condition(%c) %x : f32
    } do {
    ^bb0(%b: f32):
      scf.yield %k : i32
    }
    %p = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> (f32) {
      scf.reduce(%x : f32) {
      ^bb0(%lhs: f32, %rhs: f32):
        scf.reduce.return %lhs : f32
      }
    }
    scf.forall (%i, %j) = (1, 0) to (%n, 8) step (2, 1) {
    }
    %e = scf.execute_region -> (f32) {
      scf.yield %x : f32
    }
    %s = scf.index_switch %n -> f32
    case 2 {
      scf.yield %x : f32
    }
    default {
      scf.yield %e : f32
    }
    return
  }
  func.func @branches(%c: i1, %k: i32) -> i32 {
    cf.assert %c, "say \22no\22\0A"
    cf.br ^bb2
  ^bb1:
    return %later : i32
  ^bb2:
    %later = arith.addi %k, %k : i32
    cf.cond_br %c weights([1, 9]), ^bb1, ^bb3(%k : i32)
  ^bb3(%flag: i32):
    cf.switch %flag : i32, [
      default: ^bb1,
      -4: ^bb3(%later : i32),
      7: ^bb2
    ]
  }
  func.func @memrefs(%A: memref<8x?xf32>, %bytes: memref<64xi8>, %shape: memref<1xindex>, %i: index, %x: f32) {
    %heap = memref.alloc(%i) {alignment = 64 : i64} : memref<?xf32>
    %stack = memref.alloca()[%i] : memref<0x3xf32, affine_map<(d0, d1)[s0] -> (d0 + d1 + s0)>, 1>
    %grown = memref.realloc %heap(%i) : memref<?xf32> to memref<?xf32>
    %y = memref.load %A[%i, %i] : memref<8x?xf32>
    memref.store %y, %A[%i, %i] {nontemporal = true} : memref<8x?xf32>
    memref.prefetch %A[%i, %i], read, locality<3>, instr : memref<8x?xf32>
    memref.copy %grown, %grown : memref<?xf32> to memref<?xf32>
    %old = memref.atomic_rmw maximumf %x, %grown[%i] : (f32, memref<?xf32>) -> f32
    %table = memref.get_global @table : memref<2x2xf32>
    %size = memref.dim %A, %i : memref<8x?xf32>
    %unranked = memref.cast %A : memref<8x?xf32> to memref<*xf32>
    %twin = bufferization.clone %A : memref<8x?xf32> to memref<8x?xf32>
    %rank = memref.rank %unranked : memref<*xf32>
    %part = memref.subview %A[%i, 0] [1, %i] [1, 2] : memref<8x?xf32> to memref<?xf32, strided<[2], offset: ?>>
    %back = memref.reinterpret_cast %A to offset: [7], sizes: [%i], strides: [-1] : memref<8x?xf32> to memref<?xf32, strided<[-1], offset: 7>>
    %view = memref.view %bytes[%i][%i] : memref<64xi8> to memref<?xf32>
    %more = memref.expand_shape %A [[0, 1], [2]] output_shape [2, 4, %size] : memref<8x?xf32> into memref<2x4x?xf32>
    %fewer = memref.collapse_shape %A [[0, 1]] : memref<8x?xf32> into memref<?xf32>
    %flat = memref.reshape %A(%shape) : (memref<8x?xf32>, memref<1xindex>) -> memref<?xf32>
    %turned = memref.transpose %A (d0, d1) -> (d1, d0) : memref<8x?xf32> to memref<?x8xf32, strided<[1, ?]>>
    %aligned = memref.assume_alignment %A, 16 : memref<8x?xf32>
    %meta:4 = memref.extract_strided_metadata %flat : memref<?xf32> -> memref<f32>, index, index, index
    %address = memref.extract_aligned_pointer_as_index %A : memref<8x?xf32> -> index
    %scoped = memref.alloca_scope -> (f32) {
      memref.alloca_scope.return %x : f32
    }
    %apart:2 = memref.distinct_objects %A, %bytes : memref<8x?xf32>, memref<64xi8>
    memref.dma_wait %bytes[%i], %i : memref<64xi8>
    memref.dealloc %grown : memref<?xf32>
    return
  }
  func.func @vectors(%v: vector<4xf32>, %m: vector<2x4xf32>, %k: vector<4xi1>, %x: f32, %i: index) {
    %b = vector.broadcast %x : f32 to vector<f32>
    %e = vector.extract %m[1, %i] : f32 from vector<2x4xf32>
    %n = vector.insert %v, %m[0] : vector<4xf32> into vector<2x4xf32>
    %s = vector.shuffle %v, %v [7, -1] : vector<4xf32>, vector<4xf32>
    %t = vector.transpose %m, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
    %zip = vector.interleave %v, %v : vector<4xf32> -> vector<8xf32>
    %even, %odd = vector.deinterleave %zip : vector<8xf32> -> vector<4xf32>
    %pair = vector.from_elements %x, %e : vector<2xf32>
    %lane:2 = vector.to_elements %pair : vector<2xf32>
    %first = vector.constant_mask [1, 3] : vector<2x4xi1>
    %some = vector.create_mask %i : vector<4xi1>
    %iota = vector.step : vector<4xindex>
    %slice = vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
    %patched = vector.insert_strided_slice %slice, %v {offsets = [2], strides = [1]} : vector<2xf32> into vector<4xf32>
    %sum = vector.reduction <add>, %v, %x fastmath<reassoc> : vector<4xf32> into f32
    %rows = vector.multi_reduction <maxnumf>, %m, %v [0] : vector<2x4xf32> to vector<4xf32>
    %scan:2 = vector.scan <mul>, %m, %v {inclusive = true, reduction_dim = 0 : i64} : vector<2x4xf32>, vector<4xf32>
    %outer = vector.outerproduct %pair, %v, %m {kind = #vector.kind<add>} : vector<2xf32>, vector<4xf32>
    %dot = vector.contract {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"], kind = #vector.kind<add>} %v, %v, %x : vector<4xf32>, vector<4xf32> into f32
    %masked = vector.mask %k {
      %inner = vector.reduction <add>, %v : vector<4xf32> into f32
      vector.yield %inner : f32
    } : vector<4xi1> -> (f32)
    vector.print %v : vector<4xf32>
    vector.print %x : f32 punctuation <comma>
    vector.print punctuation <open>
    vector.print str "done\0A"
    return
  }
  func.func @vector_memory(%A: memref<?x?xf32>, %v: vector<4xf32>, %k: vector<4xi1>, %at: vector<4xi32>, %x: f32, %i: index) {
    %plain = vector.load %A[%i, %i] : memref<?x?xf32>, vector<4xf32>
    vector.store %v, %A[%i, %i] : memref<?x?xf32>, vector<4xf32>
    %masked = vector.maskedload %A[%i, %i], %k, %v : memref<?x?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.compressstore %A[%i, %i], %k, %v : memref<?x?xf32>, vector<4xi1>, vector<4xf32>
    %gathered = vector.gather %A[%i, %i] [%at], %k, %v : memref<?x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.scatter %A[%i, %i] [%at], %k, %v : memref<?x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
    %row = vector.transfer_read %A[%i, %i], %x, %k : memref<?x?xf32>, vector<4xf32>
    vector.transfer_write %row, %A[%i, %i] {in_bounds = [true], permutation_map = affine_map<(d0, d1) -> (d0)>} : vector<4xf32>, memref<?x?xf32>
    return
  }
  func.func @linalg(%A: memref<4x4xf32>, %v: memref<4xf32>, %x: f32) {
    linalg.fill ins(%x : f32) outs(%A : memref<4x4xf32>)
    linalg.matvec ins(%A, %v : memref<4x4xf32>, memref<4xf32>) outs(%v : memref<4xf32>)
    linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%v : memref<4xf32>) attrs = {note.kept} {
    ^bb0(%out: f32):
      %i = linalg.index 0 : index
      linalg.yield %x : f32
    }
    linalg.softmax dimension(1) ins(%A : memref<4x4xf32>) outs(%A : memref<4x4xf32>)
    linalg.transpose ins(%A : memref<4x4xf32>) outs(%A : memref<4x4xf32>) permutation = [1, 0]
    linalg.broadcast ins(%v : memref<4xf32>) outs(%A : memref<4x4xf32>) dimensions = [1]
    return
  }
  module @inner {
  }
}
