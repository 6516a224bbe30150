// The largest and smallest numbers serve as "no limit", so no bound that is derived from one may wrap.
// DEFINE: %{most} = 9223372036854775807
// DEFINE: %{least} = -9223372036854775808

// RUN: weft run %s -e stepped 3 %{least} 9 | grep -x 0
// RUN: weft run %s -e stepped %{most} 9 -2 | grep -x 0
// RUN: weft run %s -e stepped -2 %{most} 9 | grep -x 1
// RUN: weft run %s -e stepped -2 3000000000 %{most} | grep -x 4
func.func @stepped(%from: index, %to: index, %limit: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %trips = affine.for %i = %from to min affine_map<()[a, b] -> (a, b)>()[%to, %limit]
      step 1000000000 iter_args(%seen = %zero) -> index {
    %next = arith.addi %seen, %one : index
    affine.yield %next : index
  }
  return %trips : index
}

// RUN: weft run %s -e tiled 16xi32=0 1 %{most} 3 4 | grep sum=0
// RUN: weft run %s -e tiled 16xi32=0 1 1 3 %{most} | grep sum=8
// RUN: weft run %s -e tiled 16xi32=0 1 1 4 9 | grep sum=12
func.func @tiled(%A: memref<16xi32>, %x: i32, %from: index, %to: index, %limit: index) {
  affine.for %t = %from to min affine_map<()[a, b] -> (a, b)>()[%to, %limit] {
    affine.for %j = 0 to 4 {
      affine.store %x, %A[%t * 4 + %j] : memref<16xi32>
    }
  }
  return
}

// RUN: weft run %s -e cut_short 16xi32=0 1 %{most} | grep sum=16
// RUN: weft run %s -e cut_short 16xi32=0 1 5 | grep sum=6
func.func @cut_short(%A: memref<16xi32>, %x: i32, %last: index) {
  affine.for %t = 0 to 4 {
    affine.for %j = 0 to 4 {
      affine.if affine_set<(t, j)[last] : (last - t * 4 - j >= 0)>(%t, %j)[%last] {
        affine.store %x, %A[%t * 4 + %j] : memref<16xi32>
      }
    }
  }
  return
}

// RUN: weft run %s -e one_past %{most} | grep -x 10
// RUN: weft run %s -e one_past 1 | grep -x 7
func.func @one_past(%last: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %total = affine.for %i = 0 to 4 iter_args(%before = %zero) -> index {
    %stop = arith.minsi %i, %last : index
    %end = arith.addi %stop, %one : index
    %after = scf.for %j = %zero to %end step %one iter_args(%seen = %before) -> index {
      %next = arith.addi %seen, %one : index
      scf.yield %next : index
    }
    affine.yield %after : index
  }
  return %total : index
}

// RUN: weft run %s -e far_apart 8xi32=0 1 %{most} | grep sum=8
// RUN: weft run %s -e far_apart 8xi32=0 1 3 | grep sum=6
func.func @far_apart(%A: memref<8xi32>, %x: i32, %limit: index) {
  %zero = arith.constant 0 : index
  %three = arith.constant 3 : index
  affine.for %i = 0 to 8 {
    %j = arith.subi %i, %three : index
    %is_set = arith.cmpi sge, %limit, %zero : index
    %is_below = arith.cmpi slt, %j, %limit : index
    %both = arith.andi %is_set, %is_below : i1
    scf.if %both {
      affine.store %x, %A[%i] : memref<8xi32>
    }
  }
  return
}

// The same where the limit is a constant.
// RUN: weft run %s --specialize=values -e one_past %{most} | grep -x 10
// RUN: weft run %s --specialize=values -e cut_short 16xi32=0 1 %{most} | grep sum=16
// RUN: weft run %s -e tiled_without_limit 16xi32=0 1 3 | grep sum=12
func.func @tiled_without_limit(%A: memref<16xi32>, %x: i32, %to: index) {
  affine.for %t = 0 to min affine_map<()[a] -> (a, 9223372036854775807)>()[%to] {
    affine.for %j = 0 to 4 {
      affine.store %x, %A[%t * 4 + %j] : memref<16xi32>
    }
  }
  return
}

// RUN: weft run %s -e remainder 16xi32=0 1 4 %{most} | grep sum=12
// RUN: weft run %s -e remainder 16xi32=0 1 4 -1 | grep sum=8
// RUN: weft run %s -e remainder 16xi32=0 1 4 -Darg3=%{most} | grep sum=12
func.func @remainder(%A: memref<16xi32>, %x: i32, %rest: index, %limit: index) {
  %most = affine.max affine_map<()[a] -> (a, 0)>()[%limit]
  affine.for %i = 0 to 8 {
    affine.store %x, %A[%i] : memref<16xi32>
  }
  affine.for %i = 0 to min affine_map<()[a, b] -> (a, b)>()[%rest, %most] {
    affine.store %x, %A[%i + 8] : memref<16xi32>
  }
  return
}

// RUN: weft run %s -e masked 16xi32=0 1 9 %{most} | grep sum=10
// RUN: weft run %s --specialize=values -e masked 16xi32=0 1 9 %{most} | grep sum=10
// RUN: weft run %s -e masked 16xi32=0 1 9 4 | grep sum=5
func.func @masked(%A: memref<16xi32>, %x: i32, %last: index, %limit: index) {
  %v = vector.broadcast %x : i32 to vector<4xi32>
  affine.for %i = 0 to 16 step 4 {
    %gap = affine.min affine_map<(i)[a, b] -> (a - i, b - i)>(%i)[%last, %limit]
    %count = affine.apply affine_map<(g) -> (g + 1)>(%gap)
    %mask = vector.create_mask %count : vector<4xi1>
    vector.maskedstore %A[%i], %mask, %v : memref<16xi32>, vector<4xi1>, vector<4xi32>
  }
  return
}

// RUN: weft run %s -e masked_once 16xi32=0 1 9 %{most} | grep sum=10
// RUN: weft run %s -e masked_once 16xi32=0 1 9 4 | grep sum=5
func.func @masked_once(%A: memref<16xi32>, %x: i32, %last: index, %limit: index) {
  %v = vector.broadcast %x : i32 to vector<4xi32>
  %stop = affine.min affine_map<()[a, b] -> (a, b)>()[%last, %limit]
  affine.for %i = 0 to 16 step 4 {
    %count = affine.apply affine_map<(i)[s] -> (s + 1 - i)>(%i)[%stop]
    %mask = vector.create_mask %count : vector<4xi1>
    vector.maskedstore %A[%i], %mask, %v : memref<16xi32>, vector<4xi1>, vector<4xi32>
  }
  return
}
