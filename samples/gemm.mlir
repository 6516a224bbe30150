// The BLAS interface, C = alpha A B + beta C, on row-major matrices with leading dimensions.
// It is sgemm as it stands, and dgemm with -D T=f64.
!T = f32
!Flat = memref<?x!T>

func.func @gemm(%M: index, %N: index, %K: index, %alpha: !T, %A: !Flat, %lda: index, %B: !Flat,
                %ldb: index, %beta: !T, %C: !Flat, %ldc: index) {
  %zero = arith.constant 0.0 : !T
  // With beta = 0, C is not read: it may hold NaN.
  %overwrite = arith.cmpf oeq, %beta, %zero : !T
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %start = scf.if %overwrite -> !T {
        scf.yield %zero : !T
      } else {
        %c = affine.load %C[%i * symbol(%ldc) + %j] : !Flat
        %scaled = arith.mulf %beta, %c : !T
        scf.yield %scaled : !T
      }
      affine.store %start, %C[%i * symbol(%ldc) + %j] : !Flat
    }
  }
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      affine.for %k = 0 to %K {
        %a = affine.load %A[%i * symbol(%lda) + %k] : !Flat
        %scaled = arith.mulf %alpha, %a : !T
        %b = affine.load %B[%k * symbol(%ldb) + %j] : !Flat
        %old = affine.load %C[%i * symbol(%ldc) + %j] : !Flat
        %product = arith.mulf %scaled, %b : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %C[%i * symbol(%ldc) + %j] : !Flat
      }
    }
  }
  return
}

// ARGS:   lda=K + gap, ldb=N + gap, ldc=N + gap, A=(M * (K + gap),), B=(K * (N + gap),),
// ARGS:   C=(M * (N + gap),) if beta else np.full(M * (N + gap), np.nan)
// EXPECT: a, b, c = A.reshape(M, -1)[:, :K], B.reshape(K, -1)[:, :N], C.reshape(M, -1)[:, :N]
// EXPECT: c[:] = alpha * a @ b + (beta * c if beta else 0)
// CASE:   M=5, N=7, K=3, gap=0, alpha=1.0, beta=1.0
// CASE:   M=67, N=49, K=131, gap=3, alpha=1.5, beta=0.0
// CASE:   M=131, N=130, K=515, gap=1, alpha=-0.5, beta=0.25
// CASE:   M=29, N=35, K=300, gap=5, alpha=2.0, beta=-1.0, T="f64"

// The same, followed by C = max(C, 0).
func.func @gemm_relu(%M: index, %N: index, %K: index, %alpha: !T, %A: !Flat, %lda: index, %B: !Flat,
                     %ldb: index, %beta: !T, %C: !Flat, %ldc: index) {
  %zero = arith.constant 0.0 : !T
  func.call @gemm(%M, %N, %K, %alpha, %A, %lda, %B, %ldb, %beta, %C, %ldc)
      : (index, index, index, !T, !Flat, index, !Flat, index, !T, !Flat, index) -> ()
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %c = affine.load %C[%i * symbol(%ldc) + %j] : !Flat
      %rectified = arith.maximumf %c, %zero : !T
      affine.store %rectified, %C[%i * symbol(%ldc) + %j] : !Flat
    }
  }
  return
}

// ARGS:   lda=K, ldb=N, ldc=N + gap, A=(M * K,), B=(K * N,), C=(M * (N + gap),)
// EXPECT: c = C.reshape(M, -1)[:, :N]
// EXPECT: c[:] = np.maximum(alpha * A.reshape(M, K) @ B.reshape(K, N) + beta * c, 0)
// CASE:   M=7, N=17, K=5, gap=2, alpha=1.0, beta=0.0
// CASE:   M=50, N=67, K=600, gap=1, alpha=0.5, beta=2.0

// M = 1: a row times a matrix.
func.func @gemm_row(%N: index, %K: index, %alpha: !T, %A: !Flat, %B: !Flat, %ldb: index, %beta: !T,
                    %C: !Flat) {
  %c1 = arith.constant 1 : index
  func.call @gemm(%c1, %N, %K, %alpha, %A, %K, %B, %ldb, %beta, %C, %N)
      : (index, index, index, !T, !Flat, index, !Flat, index, !T, !Flat, index) -> ()
  return
}

// ARGS:   A=(K,), B=(K * ldb,), C=(N,)
// EXPECT: C = alpha * A @ B.reshape(K, ldb)[:, :N] + beta * C
// CASE:   N=9, K=4, ldb=9, alpha=1.0, beta=0.0
// CASE:   N=517, K=259, ldb=520, alpha=0.5, beta=1.5
