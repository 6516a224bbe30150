// A vector of three registers stays in three registers, through loops, masks and conversions.
// RUN: weft compile %s -O0 --cpu haswell -o %t.s
// RUN: FileCheck %s --check-prefix=ASM < %t.s
// RUN: weft run %s -O0 -e main | FileCheck %s
// RUN: weft run %s -O0 -e main --cpu x86-64 | FileCheck %s

// ASM-LABEL: weft.sums:
// ASM:         .p2align 5
// ASM-NEXT:    [[LOOP:.LBB[0-9_]+]]:
// ASM-COUNT-3: vaddps {{.*}}), %ymm{{.*}}
// ASM-NOT:     %{{[xy]}}mm
// ASM:         j{{[a-z]+}} [[LOOP]]
func.func @sums(%A: memref<?xf32>, %n: index) -> vector<24xf32> attributes {weft.in_bounds} {
  %zero = arith.constant dense<0.0> : vector<24xf32>
  %total = affine.for %i = 0 to %n step 24 iter_args(%sum = %zero) -> vector<24xf32> {
    %v = affine.vector_load %A[%i] : memref<?xf32>, vector<24xf32>
    %new = arith.addf %sum, %v : vector<24xf32>
    affine.yield %new : vector<24xf32>
  }
  return %total : vector<24xf32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c19 = arith.constant 19 : index
  %n = arith.constant 300 : index
  %A = memref.alloca(%n) : memref<?xf32>
  %steps = vector.step : vector<300xindex>
  %ints = arith.index_cast %steps : vector<300xindex> to vector<300xi16>
  %floats = arith.sitofp %ints : vector<300xi16> to vector<300xf32>
  vector.store %floats, %A[%c0] : memref<?xf32>, vector<300xf32>
  // CHECK: 44850
  %all = vector.reduction <add>, %floats fastmath<reassoc> : vector<300xf32> into f32
  vector.print %all : f32

  // CHECK-NEXT: ( 46, 48, 50, 52, 54, 56, 58, 60, 62, 64, 66, 68, 70, 72, 74, 76, 78, 80, 82, 62, 64, 66, 68, 70 )
  %c48 = arith.constant 48 : index
  %sums = call @sums(%A, %c48) : (memref<?xf32>, index) -> vector<24xf32>
  %mask = vector.create_mask %c19 : vector<24xi1>
  %offsets = arith.constant dense<[4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40, 42, 44, 46, 48, 50]> : vector<24xi32>
  %c42 = arith.constant 42 : index
  %every = vector.constant_mask [24] : vector<24xi1>
  %even = vector.gather %A[%c42][%offsets], %every, %sums : memref<?xf32>, vector<24xi32>, vector<24xi1>, vector<24xf32> into vector<24xf32>
  vector.store %sums, %A[%c0] : memref<?xf32>, vector<24xf32>
  vector.maskedstore %A[%c0], %mask, %even : memref<?xf32>, vector<24xi1>, vector<24xf32>
  %mixed = vector.load %A[%c0] : memref<?xf32>, vector<24xf32>
  vector.print %mixed : vector<24xf32>

  // CHECK-NEXT: ( 70, 46, 78, 24 )
  %picked = vector.shuffle %mixed, %sums [23, 0, 16, 24] : vector<24xf32>, vector<24xf32>
  vector.print %picked : vector<4xf32>
  return
}
