// Subscripts that are read from memory. Each is checked as it is used.
!T = f32
!Matrix = memref<?x?x!T>
!Vector = memref<?x!T>
!Ids = memref<?xi32>

// A weighted sum of embeddings for each row of ids.
func.func @embedding_bag(%table: !Matrix, %ids: memref<?x?xi32>, %weights: !Matrix, %out: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %B = memref.dim %out, %c0 : !Matrix
  %D = memref.dim %out, %c1 : !Matrix
  %K = memref.dim %weights, %c1 : !Matrix
  affine.for %b = 0 to %B {
    affine.for %d = 0 to %D {
      %sum = affine.for %k = 0 to %K iter_args(%s = %zero) -> !T {
        %id = affine.load %ids[%b, %k] : memref<?x?xi32>
        %row = arith.index_cast %id : i32 to index
        %x = memref.load %table[%row, %d] : !Matrix
        %w = affine.load %weights[%b, %k] : !Matrix
        %p = arith.mulf %w, %x : !T
        %next = arith.addf %s, %p : !T
        affine.yield %next : !T
      }
      affine.store %sum, %out[%b, %d] : !Matrix
    }
  }
  return
}

// ARGS:   table=(n, d), ids=integers(0, n, (b, k)), weights=(b, k), out=(b, d)
// EXPECT: out = np.einsum("bk,bkd->bd", weights, table[ids])
// CASE:   n=50, b=7, k=1, d=3
// CASE:   n=5000, b=301, k=20, d=77

// Adds each row to the one that its id names. Ids may repeat.
func.func @segment_sum(%x: !Matrix, %ids: !Ids, %out: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %N = memref.dim %x, %c0 : !Matrix
  %D = memref.dim %x, %c1 : !Matrix
  affine.for %i = 0 to %N {
    %id = affine.load %ids[%i] : !Ids
    %row = arith.index_cast %id : i32 to index
    affine.for %d = 0 to %D {
      %old = memref.load %out[%row, %d] : !Matrix
      %term = affine.load %x[%i, %d] : !Matrix
      %new = arith.addf %old, %term : !T
      memref.store %new, %out[%row, %d] : !Matrix
    }
  }
  return
}

// ARGS:   x=(n, d), ids=integers(0, m, (n,)), out=(m, d)
// EXPECT: np.add.at(out, ids, x)
// CASE:   n=40, m=2, d=9
// CASE:   n=6000, m=300, d=50

// A sparse matrix, in compressed rows, times a dense one.
func.func @sparse_product(%starts: !Ids, %columns: !Ids, %values: !Vector, %B: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !Matrix
  %N = memref.dim %C, %c1 : !Matrix
  affine.for %i = 0 to %M {
    %start = affine.load %starts[%i] : !Ids
    %end = affine.load %starts[%i + 1] : !Ids
    %from = arith.index_cast %start : i32 to index
    %to = arith.index_cast %end : i32 to index
    scf.for %e = %from to %to step %c1 {
      affine.for %j = 0 to %N {
        %column = memref.load %columns[%e] : !Ids
        %k = arith.index_cast %column : i32 to index
        %a = memref.load %values[%e] : !Vector
        %b = memref.load %B[%k, %j] : !Matrix
        %old = affine.load %C[%i, %j] : !Matrix
        %p = arith.mulf %a, %b : !T
        %new = arith.addf %old, %p : !T
        affine.store %new, %C[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   starts=np.arange(m + 1) * e, columns=integers(0, k, (m * e,)), values=(m * e,),
// ARGS:   B=(k, n), C=(m, n)
// EXPECT: C += (values[:, None] * B[columns]).reshape(m, e, n).sum(axis=1)
// CASE:   m=5, k=3, n=11, e=2
// CASE:   m=1000, k=900, n=64, e=20
