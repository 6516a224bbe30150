// Nests that reach the corners of the GPU plan, with the directives that samples/README.md describes.
!T = f32
!Vector = memref<?x!T>
!Matrix = memref<?x?x!T>
!Integers = memref<?x?xi32>

// Three spread loops in one team, with barriers between them.
func.func @softmax_in_one_nest(%x: !Matrix, %out: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %low = arith.constant -1.0e30 : !T
  %R = memref.dim %x, %c0 : !Matrix
  %N = memref.dim %x, %c1 : !Matrix
  affine.for %r = 0 to %R {
    %peak = affine.for %k = 0 to %N iter_args(%best = %low) -> !T {
      %v = affine.load %x[%r, %k] : !Matrix
      %next = arith.maximumf %best, %v : !T
      affine.yield %next : !T
    }
    %total = affine.for %k = 0 to %N iter_args(%sum = %zero) -> !T {
      %v = affine.load %x[%r, %k] : !Matrix
      %shifted = arith.subf %v, %peak : !T
      %e = math.exp %shifted : !T
      affine.store %e, %out[%r, symbol(%N) - 1 - %k] : !Matrix
      %next = arith.addf %sum, %e : !T
      affine.yield %next : !T
    }
    affine.for %k = 0 to %N {
      %e = affine.load %out[%r, %k] : !Matrix
      %share = arith.divf %e, %total : !T
      affine.store %share, %out[%r, %k] : !Matrix
    }
  }
  return
}

// ARGS:   x=(rows, n), out=(rows, n)
// EXPECT: out = np.exp(x)[:, ::-1] / np.exp(x).sum(axis=1, keepdims=True)
// CASE:   rows=5, n=37
// CASE:   rows=3, n=4100
// CASE:   rows=300, n=64

// A selection across two loops, in which the last of equals wins.
func.func @last_largest(%x: !Integers, %found: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = arith.constant -1000 : i32
  %R = memref.dim %x, %c0 : !Integers
  %N = memref.dim %x, %c1 : !Integers
  %all:3 = affine.for %j = 0 to %N iter_args(%b = %none, %r = %none, %c = %none) -> (i32, i32, i32) {
    %column:3 = affine.for %i = 0 to %R iter_args(%best = %b, %row = %r, %col = %c) -> (i32, i32, i32) {
      %v = affine.load %x[%i, %j] : !Integers
      %keeps = arith.cmpi sgt, %best, %v : i32
      %here_row = arith.index_cast %i : index to i32
      %here_col = arith.index_cast %j : index to i32
      %new_best = arith.select %keeps, %best, %v : i32
      %new_row = arith.select %keeps, %row, %here_row : i32
      %new_col = arith.select %keeps, %col, %here_col : i32
      affine.yield %new_best, %new_row, %new_col : i32, i32, i32
    }
    affine.yield %column#0, %column#1, %column#2 : i32, i32, i32
  }
  affine.store %all#1, %found[0] : memref<?xi32>
  affine.store %all#2, %found[1] : memref<?xi32>
  return
}

// ARGS:   x=(rows, n), found=(2,)
// EXPECT: found = np.argwhere(x.T == x.max())[-1][::-1]
// CASE:   rows=7, n=13
// CASE:   rows=301, n=203

// The total passes from one launch to the next without the host.
func.func @normalise(%x: !Vector) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : !T
  %N = memref.dim %x, %c0 : !Vector
  %squares = affine.for %i = 0 to %N iter_args(%sum = %zero) -> !T {
    %v = affine.load %x[%i] : !Vector
    %square = arith.mulf %v, %v : !T
    %next = arith.addf %sum, %square : !T
    affine.yield %next : !T
  }
  %norm = math.sqrt %squares : !T
  affine.for %i = 0 to %N {
    %v = affine.load %x[%i] : !Vector
    %scaled = arith.divf %v, %norm : !T
    affine.store %scaled, %x[%i] : !Vector
  }
  return
}

// ARGS:   x=(n,)
// EXPECT: x = x / np.linalg.norm(x)
// CASE:   n=0
// CASE:   n=3
// CASE:   n=200003
// CASE:   n=70001, T="f64"

// A scan in place, whose total is wanted too.
func.func @running_maximum(%x: !Integers, %last: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %low = arith.constant -7 : i32
  %R = memref.dim %x, %c0 : !Integers
  %N = memref.dim %x, %c1 : !Integers
  affine.for %r = 0 to %R {
    %end = affine.for %k = 0 to %N iter_args(%best = %low) -> i32 {
      %v = affine.load %x[%r, %k] : !Integers
      %next = arith.maxsi %best, %v : i32
      affine.store %next, %x[%r, %k] : !Integers
      affine.yield %next : i32
    }
    affine.store %end, %last[%r] : memref<?xi32>
  }
  return
}

// ARGS:   x=integers(-9, 9, (rows, n)) + np.arange(n) // 5 - 20, last=(rows,)
// EXPECT: x = np.maximum.accumulate(np.maximum(x, -7), axis=1)
// EXPECT: last = x[:, -1]
// CASE:   rows=1, n=100003
// CASE:   rows=3, n=40000
// CASE:   rows=70, n=35

// The outer loop stays on the host, and the pivot is read on the device.
func.func @eliminate(%A: !Matrix) {
  %c0 = arith.constant 0 : index
  %N = memref.dim %A, %c0 : !Matrix
  affine.for %k = 0 to %N {
    %pivot = affine.load %A[%k, %k] : !Matrix
    %root = math.sqrt %pivot : !T
    affine.store %root, %A[%k, %k] : !Matrix
    affine.for %i = affine_map<(k) -> (k + 1)>(%k) to %N {
      %v = affine.load %A[%i, %k] : !Matrix
      %scaled = arith.divf %v, %root : !T
      affine.store %scaled, %A[%i, %k] : !Matrix
    }
    affine.for %i = affine_map<(k) -> (k + 1)>(%k) to %N {
      affine.for %j = affine_map<(k) -> (k + 1)>(%k) to affine_map<(i) -> (i + 1)>(%i) {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %A[%j, %k] : !Matrix
        %old = affine.load %A[%i, %j] : !Matrix
        %product = arith.mulf %a, %b : !T
        %new = arith.subf %old, %product : !T
        affine.store %new, %A[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   A=np.tril(uniform((n, n)) + 2 * n * np.eye(n))
// EXPECT: A = np.linalg.cholesky(A + np.tril(A, -1).T)
// CASE:   n=45

// A long sum for few results is split between blocks.
func.func @deep_product(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  %zero = arith.constant 0.0 : !T
  linalg.fill ins(%zero : !T) outs(%C : !Matrix)
  linalg.matmul ins(%A, %B : !Matrix, !Matrix) outs(%C : !Matrix)
  return
}

// ARGS:   A=(m, k), B=(k, n), C=(m, n)
// EXPECT: C = A @ B
// CASE:   m=33, n=36, k=4100
// CASE:   m=17, n=19, k=3001
// CASE:   m=20, n=12, k=0
// CASE:   m=136, n=132, k=40

// Skipped taps must not meet the weights that are not finite.
func.func @padded_filter(%x: memref<?x?x?x!T>, %w: memref<?x?x?x!T>, %y: memref<?x?x?x!T>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : !T
  %B = memref.dim %x, %c0 : memref<?x?x?x!T>
  %N = memref.dim %x, %c1 : memref<?x?x?x!T>
  %C = memref.dim %x, %c2 : memref<?x?x?x!T>
  %F = memref.dim %y, %c2 : memref<?x?x?x!T>
  affine.for %b = 0 to %B {
    affine.for %i = 0 to %N {
      affine.for %f = 0 to %F {
        affine.store %zero, %y[%b, %i, %f] : memref<?x?x?x!T>
        affine.for %t = 0 to 3 {
          affine.for %c = 0 to %C {
            affine.if affine_set<(i, t)[N] : (i + t - 1 >= 0, i + t <= N)>(%i, %t)[%N] {
              %v = affine.load %x[%b, %i + %t - 1, %c] : memref<?x?x?x!T>
              %u = affine.load %w[%t, %c, %f] : memref<?x?x?x!T>
              %old = affine.load %y[%b, %i, %f] : memref<?x?x?x!T>
              %product = arith.mulf %v, %u : !T
              %new = arith.addf %old, %product : !T
              affine.store %new, %y[%b, %i, %f] : memref<?x?x?x!T>
            }
          }
        }
      }
    }
  }
  return
}

// ARGS:   x=(4, n, c), w=np.where(np.arange(3 * c * 12).reshape(3, c, 12) == 5, np.inf, uniform((3, c, 12))),
// ARGS:   y=(4, n, 12)
// EXPECT: y = x @ w[1]
// EXPECT: y[:, 1:] += x[:, :-1] @ w[0]
// EXPECT: y[:, :-1] += x[:, 1:] @ w[2]
// CASE:   n=9, c=8
// CASE:   n=5, c=1000

// Each thread has an array of its own.
func.func @reverse_rows(%x: memref<?x5xi32>) {
  %c0 = arith.constant 0 : index
  %R = memref.dim %x, %c0 : memref<?x5xi32>
  affine.for %r = 0 to %R {
    %row = memref.alloca() : memref<5xi32>
    affine.for %k = 0 to 5 {
      %v = affine.load %x[%r, %k] : memref<?x5xi32>
      affine.store %v, %row[4 - %k] : memref<5xi32>
    }
    affine.for %k = 0 to 5 {
      %v = affine.load %row[%k] : memref<5xi32>
      affine.store %v, %x[%r, %k] : memref<?x5xi32>
    }
  }
  return
}

// ARGS:   x=(rows, 5)
// EXPECT: x = x[:, ::-1]
// CASE:   rows=1001

// Narrow and wide values cross between threads, and one sum is conditional.
func.func @census(%x: memref<?xi8>, %counts: memref<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %false = arith.constant false
  %zero = arith.constant 0 : i8
  %rare = arith.constant 77 : i8
  %none = arith.constant 0 : i64
  %big = arith.constant 3000000001 : i64
  %N = memref.dim %x, %c0 : memref<?xi8>
  %r:3 = affine.for %i = 0 to %N iter_args(%seen = %false, %positive = %c0, %sum = %none) -> (i1, index, i64) {
    %v = affine.load %x[%i] : memref<?xi8>
    %is_rare = arith.cmpi eq, %v, %rare : i8
    %is_positive = arith.cmpi sgt, %v, %zero : i8
    %more = arith.addi %positive, %c1 : index
    %wide = arith.extsi %v : i8 to i64
    %term = arith.muli %wide, %big : i64
    %new_seen = arith.ori %seen, %is_rare : i1
    %new_positive = arith.select %is_positive, %more, %positive : index
    %new_sum = arith.subi %sum, %term : i64
    affine.yield %new_seen, %new_positive, %new_sum : i1, index, i64
  }
  %a = arith.extui %r#0 : i1 to i64
  %b = arith.index_cast %r#1 : index to i64
  affine.store %a, %counts[0] : memref<?xi64>
  affine.store %b, %counts[1] : memref<?xi64>
  affine.store %r#2, %counts[2] : memref<?xi64>
  return
}

// ARGS:   x=(n,), counts=(3,)
// EXPECT: counts = np.array([(x == 77).any(), (x > 0).sum(), -x.sum() * 3000000001])
// CASE:   n=9
// CASE:   n=90001

// The first nest reads what the last one writes elsewhere, so they cannot both join the product.
func.func @product_between_copies(%A: !Matrix, %X: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %N = memref.dim %A, %c0 : !Matrix
  affine.for %i = 0 to %N {
    affine.for %j = 0 to %N {
      %v = affine.load %X[%j, %i] : !Matrix
      affine.store %v, %C[%i, %j] : !Matrix
    }
  }
  linalg.matmul ins(%A, %A : !Matrix, !Matrix) outs(%C : !Matrix)
  affine.for %i = 0 to %N {
    affine.for %j = 0 to %N {
      %v = affine.load %C[%i, %j] : !Matrix
      affine.store %v, %X[%i, %j] : !Matrix
    }
  }
  return
}

// ARGS:   A=(n, n), X=(n, n), C=(n, n)
// EXPECT: X = C = X.T + A @ A
// CASE:   n=100

// A piece of the sum must not start from NaN or an infinity, which these flags rule out.
func.func @finite_min_plus(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %N = memref.dim %A, %c0 : !Matrix
  %K = memref.dim %A, %c1 : !Matrix
  affine.for %i = 0 to %N {
    affine.for %j = 0 to %N {
      affine.for %k = 0 to %K {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %B[%k, %j] : !Matrix
        %old = affine.load %C[%i, %j] : !Matrix
        %path = arith.addf %a, %b : !T
        %new = arith.minnumf %old, %path fastmath<fast> : !T
        affine.store %new, %C[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   A=(n, k), B=(k, n), C=3 * uniform((n, n))
// EXPECT: C = np.minimum(C, (A[:, :, None] + B).min(axis=1))
// CASE:   n=3, k=999
// CASE:   n=20, k=3000

// Loops that start off a multiple of four: a scan, a map and a sum each take a few iterations singly.
func.func @late_starts(%x: !Integers, %sums: !Integers, %steps: !Integers, %rest: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %R = memref.dim %x, %c0 : !Integers
  %N = memref.dim %x, %c1 : !Integers
  affine.for %r = 0 to %R {
    %end = affine.for %k = 1 to %N iter_args(%sum = %zero) -> i32 {
      %v = affine.load %x[%r, %k] : !Integers
      %next = arith.addi %sum, %v : i32
      affine.store %next, %sums[%r, %k] : !Integers
      affine.yield %next : i32
    }
  }
  affine.for %r = 0 to %R {
    affine.for %k = 2 to %N {
      %a = affine.load %x[%r, %k] : !Integers
      %b = affine.load %sums[%r, symbol(%N) + 1 - %k] : !Integers
      %step = arith.subi %a, %b : i32
      affine.store %step, %steps[%r, %k] : !Integers
    }
  }
  affine.for %r = 0 to %R {
    %total = affine.for %k = 3 to %N iter_args(%sum = %zero) -> i32 {
      %v = affine.load %x[%r, %k] : !Integers
      %next = arith.addi %sum, %v : i32
      affine.yield %next : i32
    }
    affine.store %total, %rest[%r] : memref<?xi32>
  }
  return
}

// ARGS:   x=(rows, n), sums=(rows, n), steps=(rows, n), rest=(rows,)
// EXPECT: sums[:, 1:] = np.cumsum(x[:, 1:], axis=1)
// EXPECT: steps[:, 2:] = x[:, 2:] - sums[:, :1:-1]
// EXPECT: rest = x[:, 3:].sum(axis=1)
// CASE:   rows=3, n=4
// CASE:   rows=40, n=36
// CASE:   rows=1, n=50002

// The upper triangle, less its diagonal, of a product. %A has no row for the last %i.
func.func @upper_part(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %N = memref.dim %C, %c0 : !Matrix
  %K = memref.dim %A, %c1 : !Matrix
  affine.for %i = 0 to %N {
    affine.for %j = affine_map<(i) -> (i + 1)>(%i) to %N {
      %total = affine.for %k = 0 to %K iter_args(%sum = %zero) -> !T {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %B[%j - 1, %k] : !Matrix
        %product = arith.mulf %a, %b : !T
        %next = arith.addf %sum, %product : !T
        affine.yield %next : !T
      }
      affine.store %total, %C[%i, %j] : !Matrix
    }
  }
  return
}

// ARGS:   A=(n - 1, k), B=(n - 1, k), C=(n, n)
// EXPECT: C[:-1, 1:] = np.tril(C[:-1, 1:], -1) + np.triu(A @ B.T)
// CASE:   n=2, k=5
// CASE:   n=21, k=3000
// CASE:   n=261, k=20

// A sum whose length depends on the row. What is above the diagonal must not count.
func.func @lower_times(%L: !Matrix, %B: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !Matrix
  %N = memref.dim %C, %c1 : !Matrix
  affine.for %i = 0 to %M {
    affine.for %k = 0 to affine_map<(i) -> (i + 1)>(%i) {
      affine.for %j = 0 to %N {
        %l = affine.load %L[%i, %k] : !Matrix
        %b = affine.load %B[%k, %j] : !Matrix
        %old = affine.load %C[%i, %j] : !Matrix
        %product = arith.mulf %l, %b : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %C[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   L=np.where(np.tri(m), uniform((m, m)), np.nan), C=(m, n),
// ARGS:   B=np.where(np.arange(m * n).reshape(m, n) == 20 * n + 3, np.inf, uniform((m, n)))
// EXPECT: C += np.array([L[i, : i + 1] @ B[: i + 1] for i in range(len(L))])
// CASE:   m=30, n=13
// CASE:   m=140, n=72
