// One template for many reductions of a strided 4-D array. Bind its scalars to choose a variant:
//   %op       0 sum, 1 product, 2 minimum, 3 maximum
//   %keep0-3  1 for an axis that stays, 0 for one that is reduced (its extent in %out is 1)
// So -D arg2=3 -D arg3=1 -D arg4=0 -D arg5=1 -D arg6=1 is the maximum along axis 1.
!T = f32
!Input = memref<?x?x?x?x!T, strided<[?, ?, ?, ?], offset: ?>>
!Output = memref<?x?x?x?x!T>
!Halves = memref<?x?x?x?xf16, strided<[?, ?, ?, ?], offset: ?>>
#kept = affine_map<(i)[keep] -> (i * keep)>

// Returns the value that %op selects among four.
func.func private @choose(%op: index, %sum: !T, %product: !T, %minimum: !T, %maximum: !T) -> !T {
  %chosen = scf.index_switch %op -> !T
  case 0 { scf.yield %sum : !T }
  case 1 { scf.yield %product : !T }
  case 2 { scf.yield %minimum : !T }
  default { scf.yield %maximum : !T }
  return %chosen : !T
}

func.func @reduce_4d(%x: !Input, %out: !Output, %op: index, %keep0: index, %keep1: index,
                     %keep2: index, %keep3: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
  %one = arith.constant 1.0 : !T
  %highest = arith.divf %one, %zero : !T
  %lowest = arith.negf %highest : !T
  %identity = func.call @choose(%op, %zero, %one, %highest, %lowest)
      : (index, !T, !T, !T, !T) -> !T
  %O0 = memref.dim %out, %c0 : !Output
  %O1 = memref.dim %out, %c1 : !Output
  %O2 = memref.dim %out, %c2 : !Output
  %O3 = memref.dim %out, %c3 : !Output
  affine.for %a = 0 to %O0 {
    affine.for %b = 0 to %O1 {
      affine.for %c = 0 to %O2 {
        affine.for %d = 0 to %O3 {
          affine.store %identity, %out[%a, %b, %c, %d] : !Output
        }
      }
    }
  }
  %N0 = memref.dim %x, %c0 : !Input
  %N1 = memref.dim %x, %c1 : !Input
  %N2 = memref.dim %x, %c2 : !Input
  %N3 = memref.dim %x, %c3 : !Input
  affine.for %i = 0 to %N0 {
    affine.for %j = 0 to %N1 {
      affine.for %k = 0 to %N2 {
        affine.for %l = 0 to %N3 {
          %a = affine.apply #kept(%i)[%keep0]
          %b = affine.apply #kept(%j)[%keep1]
          %c = affine.apply #kept(%k)[%keep2]
          %d = affine.apply #kept(%l)[%keep3]
          %value = affine.load %x[%i, %j, %k, %l] : !Input
          %old = affine.load %out[%a, %b, %c, %d] : !Output
          %sum = arith.addf %old, %value : !T
          %product = arith.mulf %old, %value : !T
          %minimum = arith.minimumf %old, %value : !T
          %maximum = arith.maximumf %old, %value : !T
          %new = func.call @choose(%op, %sum, %product, %minimum, %maximum)
              : (index, !T, !T, !T, !T) -> !T
          affine.store %new, %out[%a, %b, %c, %d] : !Output
        }
      }
    }
  }
  return
}

// ARGS:   x=uniform((3, 2 * 5, 9, n * step))[::-1, ::2, 1:8, ::step],
// ARGS:   out=tuple(1 if i in axes else e for i, e in enumerate((3, 5, 7, n))),
// ARGS:   **{f"keep{i}": int(i not in axes) for i in range(4)}
// EXPECT: out = [np.sum, np.prod, np.min, np.max][op](x, axis=axes, keepdims=True)
// CASE:   op=0, axes=(0, 1, 2, 3), n=67, step=1
// CASE:   op=1, axes=(0,), n=35, step=1
// CASE:   op=2, axes=(3,), n=131, step=2
// CASE:   op=3, axes=(1, 2), n=35, step=3

// The same axes, for an input that is first widened, and whose NaNs count as %substitute. The
// result is combined with what %out holds.
//   %op  0 sum, 1 count of nonzeros, 2 and (1 if all are nonzero), 3 or (1 if any is)
func.func @reduce_4d_widened(%x: !Halves, %out: !Output, %op: index, %keep0: index,
                             %keep1: index, %keep2: index, %keep3: index, %substitute: !T) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
  %N0 = memref.dim %x, %c0 : !Halves
  %N1 = memref.dim %x, %c1 : !Halves
  %N2 = memref.dim %x, %c2 : !Halves
  %N3 = memref.dim %x, %c3 : !Halves
  affine.for %i = 0 to %N0 {
    affine.for %j = 0 to %N1 {
      affine.for %k = 0 to %N2 {
        affine.for %l = 0 to %N3 {
          %a = affine.apply #kept(%i)[%keep0]
          %b = affine.apply #kept(%j)[%keep1]
          %c = affine.apply #kept(%k)[%keep2]
          %d = affine.apply #kept(%l)[%keep3]
          %half = affine.load %x[%i, %j, %k, %l] : !Halves
          %wide = arith.extf %half : f16 to !T
          %is_nan = arith.cmpf uno, %wide, %wide : !T
          %value = arith.select %is_nan, %substitute, %wide : !T
          %is_nonzero = arith.cmpf une, %value, %zero : !T
          %truth = arith.uitofp %is_nonzero : i1 to !T
          %old = affine.load %out[%a, %b, %c, %d] : !Output
          %sum = arith.addf %old, %value : !T
          %count = arith.addf %old, %truth : !T
          %all = arith.minimumf %old, %truth : !T
          %any = arith.maximumf %old, %truth : !T
          %new = func.call @choose(%op, %sum, %count, %all, %any) : (index, !T, !T, !T, !T) -> !T
          affine.store %new, %out[%a, %b, %c, %d] : !Output
        }
      }
    }
  }
  return
}

// ARGS:   x=np.round(with_nans((3, 10, 7, 67), 0.2) * spread)[:, ::2, ::-1], substitute=0.0,
// ARGS:   out=np.full([1 if i in axes else e for i, e in enumerate((3, 5, 7, 67))], op == 2),
// ARGS:   **{f"keep{i}": int(i not in axes) for i in range(4)}
// EXPECT: reduce = [np.sum, np.count_nonzero, np.all, np.any][op]
// EXPECT: out = 1.0 * reduce(np.nan_to_num(x, nan=substitute), axis=axes, keepdims=True)
// CASE:   op=0, axes=(1, 3), spread=9
// CASE:   op=1, axes=(0, 1, 2, 3), spread=1
// CASE:   op=2, axes=(0,), spread=9
// CASE:   op=3, axes=(2,), spread=0.6
