// A loop whose windows lie far apart stays inside the loop that moves it.
// DEFINE: %{call} = weft run %s -e leap 40x40xi32=random 40x40xi32=random 40x40xi32=0 40
// RUN: %{call} -O0 > %t.plain
// RUN: %{call} --verify-each --specialize=none --threads 2 | diff %t.plain -
// RUN: %{call} --verify-each --tiny-tiles --threads 2 | diff %t.plain -
func.func @leap(%A: memref<?x?xi32>, %B: memref<?x?xi32>, %C: memref<?x?xi32>, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %j = affine_map<(i) -> (i * 100000000000)>(%i) to affine_map<(i) -> (i * 100000000000 + 40)>(%i) {
      affine.for %k = 0 to %n {
        %a = affine.load %A[%i, %k] : memref<?x?xi32>
        %b = affine.load %B[%k, %j - %i * 100000000000] : memref<?x?xi32>
        %c = affine.load %C[%i, %j - %i * 100000000000] : memref<?x?xi32>
        %p = arith.muli %a, %b : i32
        %s = arith.addi %c, %p : i32
        affine.store %s, %C[%i, %j - %i * 100000000000] : memref<?x?xi32>
      }
    }
  }
  return
}

// So does one whose leap is inside a division.
// RUN: weft run %s -e halved --threads 1 =1 =0 | grep sum=32000
func.func @halved(%A: memref<20x40x40xi32>, %C: memref<20x40x40xi32>) {
  affine.for %i = 0 to 40 {
    affine.for %j = affine_map<(i) -> ((i * 20000000001) floordiv 2)>(%i)
        to affine_map<(i) -> ((i * 20000000001) floordiv 2 + 20)>(%i) {
      affine.for %k = 0 to 40 {
        %a = affine.load %A[%j mod 20, %i, %k] : memref<20x40x40xi32>
        affine.store %a, %C[%j mod 20, %i, %k] : memref<20x40x40xi32>
      }
    }
  }
  return
}
