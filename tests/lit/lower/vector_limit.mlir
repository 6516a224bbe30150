// RUN: not weft opt -O0 %s 2>&1 | FileCheck %s
func.func @f(%a: vector<512x512xf32>) -> vector<512x512xf32> {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this op is too large to unroll
  %r = vector.transpose %a, [1, 0] : vector<512x512xf32> to vector<512x512xf32>
  return %r : vector<512x512xf32>
}
