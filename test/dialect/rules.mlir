// RUN: gather-opt %s --split-input-file --verify-diagnostics

func.func @f(%d: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>, %i: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xi64>) {
  // expected-error @+1 {{rule G1: rank 33 is past the limit of 32}}
  %0 = gather.take %d[%i] : (tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>, tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<f32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule G2: data must have rank 1 or more, but has rank 0}}
  %0 = gather.take %d[%i] : (tensor<f32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule G3: axis -3 is not in [-2, 2)}}
  %0 = gather.take %d[%i] axis(-3) : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule G4: batch dimension 0 is 3 in data but 2 in indices}}
  %0 = gather.take %d[%i] axis(1) batch_dims(1) : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule G5: the result has shape [2, 4], but its type says [2, 5]}}
  %0 = gather.take %d[%i] : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<2x5xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xcomplex<f32>>) {
  // expected-error @+1 {{rule G6: indices must be integers or floats of up to 64 bits, but are complex<f32>}}
  %0 = gather.take %d[%i] : (tensor<3x4xf32>, tensor<2xcomplex<f32>>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>, %a: tensor<f32>) {
  // expected-error @+1 {{rule G7: axis must hold integers of up to 64 bits, not f32}}
  %0 = gather.dynamic_take %d[%i] axis(%a) : (tensor<3x4xf32>, tensor<2xi64>, tensor<f32>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3xi128>, %i: tensor<2x2xi64>) {
  // expected-error @+1 {{rule G8: elements of type i128 cannot be summed}}
  %0 = gather.bag sum %d[%i] : (tensor<3xi128>, tensor<2x2xi64>) -> tensor<*xi128>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule G9: the result must have element type f32, but has f16}}
  %0 = gather.take %d[%i] : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<2x4xf16>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule T1: batch_dims 2 is not in [-1, 1]}}
  %0 = gather.take %d[%i] batch_dims(2) : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule T2: batch_dims 1 must not exceed axis 0}}
  %0 = gather.take %d[%i] batch_dims(1) : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>, %a: tensor<2xi64>) {
  // expected-error @+1 {{rule T3: the axis must be one element of rank 0 or 1, but has shape [2]}}
  %0 = gather.dynamic_take %d[%i] axis(%a) : (tensor<3x4xf32>, tensor<2xi64>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule T3: the axis operand is missing}}
  %0 = gather.dynamic_take %d[%i] : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule E1: indices must have data's rank 2, but have rank 1}}
  %0 = gather.elements %d[%i] : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<9x5xi64>) {
  // expected-error @+1 {{rule E2: off the axis indices must fit data, but dimension 1 is 5 in indices and 4 in data}}
  %0 = gather.elements %d[%i] : (tensor<3x4xf32>, tensor<9x5xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule N1: batch_dims 1 is not in [0, 1)}}
  %0 = gather.nd %d[%i] batch_dims(1) : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<3xi64>) {
  // expected-error @+1 {{rule N2: tuples of 3 indices do not fit data of rank 2 with batch_dims 0}}
  %0 = gather.nd %d[%i] : (tensor<3x4xf32>, tensor<3xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule B1: indices must have rank 2, or rank 1 with offsets, but have rank 1 without offsets}}
  %0 = gather.bag sum %d[%i] : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2xi64>, %o: tensor<0xi64>) {
  // expected-error @+1 {{rule B2: offsets must be a vector of at least one entry, but have shape [0]}}
  %0 = gather.bag sum %d[%i] offsets(%o) : (tensor<3x4xf32>, tensor<2xi64>, tensor<0xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2x2xi64>, %w: tensor<4xf32>) {
  // expected-error @+1 {{rule B3: weights must have the indices' shape [2, 2], but have [4]}}
  %0 = gather.bag sum %d[%i] weights(%w) : (tensor<3x4xf32>, tensor<2x2xi64>, tensor<4xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3xi32>, %i: tensor<2x2xi64>) {
  // expected-error @+1 {{rule B4: mean takes no integers, but data holds i32}}
  %0 = gather.bag mean %d[%i] : (tensor<3xi32>, tensor<2x2xi64>) -> tensor<*xi32>
  return
}

// -----

func.func @f(%d: tensor<3xcomplex<f32>>, %i: tensor<2x2xi64>) {
  // expected-error @+1 {{rule B5: max takes no complex numbers, but data holds complex<f32>}}
  %0 = gather.bag max %d[%i] : (tensor<3xcomplex<f32>>, tensor<2x2xi64>) -> tensor<*xcomplex<f32>>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2x2xi64>, %w: tensor<2x2xf32>) {
  // expected-error @+1 {{rule B6: weights go with sum only, not with mean}}
  %0 = gather.bag mean %d[%i] weights(%w) : (tensor<3x4xf32>, tensor<2x2xi64>, tensor<2x2xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x4xf32>, %i: tensor<2x2xi64>, %w: tensor<2x2xf16>) {
  // expected-error @+1 {{rule B7: weights must have data's element type f32, but have f16}}
  %0 = gather.bag sum %d[%i] weights(%w) : (tensor<3x4xf32>, tensor<2x2xi64>, tensor<2x2xf16>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%g: tensor<2x4xf32>, %d: tensor<3x4xf32>, %i: tensor<2x2xi64>) {
  // expected-error @+1 {{rule B8: only sum and mean can be spread, not max}}
  %0 = gather.bag_spread max %g, %d[%i] : (tensor<2x4xf32>, tensor<3x4xf32>, tensor<2x2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%g: tensor<3x4xf32>, %d: tensor<3x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule D1: grad must have the forward result's shape [2, 4], but has [3, 4]}}
  %0 = gather.take_grad %g, %d[%i] : (tensor<3x4xf32>, tensor<3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%d: tensor<3x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>, %i: tensor<*xi64>) {
  // expected-error @+1 {{rule Q1: a type quantised along dimension 1 needs data with that dimension}}
  %0 = gather.take %d[%i] : (tensor<3x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>, tensor<*xi64>) -> tensor<*x!quant.uniform<i8:f32:1, {1.0, 2.0}>>
  return
}

// -----

func.func @f(%d: tensor<3x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule Q2: cannot gather along the quantised dimension 1}}
  %0 = gather.take %d[%i] axis(1) : (tensor<3x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>, tensor<2xi64>) -> tensor<*x!quant.uniform<i8:f32:1, {1.0, 2.0}>>
  return
}

// -----

func.func @f(%d: tensor<3x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>, %i: tensor<3x1xi64>) {
  // expected-error @+1 {{rule Q3: the type has 2 scales, but dimension 1 is 1}}
  %0 = gather.elements %d[%i] : (tensor<3x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>, tensor<3x1xi64>) -> tensor<*x!quant.uniform<i8:f32:1, {1.0, 2.0}>>
  return
}

// -----

func.func @f(%d: tensor<2x!quant.uniform<i8:f32:{0:1}, {1.0, 2.0}>>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule Q4: sub-channel quantised types are not supported}}
  %0 = gather.take %d[%i] : (tensor<2x!quant.uniform<i8:f32:{0:1}, {1.0, 2.0}>>, tensor<2xi64>) -> tensor<2x!quant.uniform<i8:f32:{0:1}, {1.0, 2.0}>>
  return
}

// -----

func.func @f(%d: tensor<?x4xf32, #gather.bounds<[1, 2]>>, %i: tensor<2xi64>) {
  // expected-error @+1 {{rule P2: bounds need one entry a dimension}}
  %0 = gather.take %d[%i] : (tensor<?x4xf32, #gather.bounds<[1, 2]>>, tensor<2xi64>) -> tensor<*xf32>
  return
}

// -----

// expected-error @+1 {{rule P1}}
func.func private @f(tensor<?xf32, #gather.bounds<[3, 2]>>)

// -----

func.func @f(%d: tensor<3xf32>) {
  // expected-error @+1 {{expected 2 operands}}
  %0 = "gather.take"(%d) : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%d: tensor<3xf32>, %i: tensor<1x1xi64>) {
  // expected-error @+1 {{does not match with the total size}}
  %0 = "gather.bag"(%d, %i) <{reduction = 0 : i32, operandSegmentSizes = array<i32: 1, 1, 1, 1>}> : (tensor<3xf32>, tensor<1x1xi64>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%d: memref<3xf32>, %i: memref<2xi64>, %r: memref<2xf32>) {
  // expected-error @+1 {{rule M1: there is no op 'gather.into'}}
  gather.into "into" %d[%i] outs(%r) : (memref<3xf32>, memref<2xi64>, memref<2xf32>) -> ()
  return
}

// -----

func.func @f(%d: memref<3xf32>, %i: memref<2xi64>, %r: memref<3xf32>) {
  // expected-error @+1 {{rule M1: 'gather.take_grad' needs its grad operand}}
  gather.into "take_grad" %d[%i] outs(%r) : (memref<3xf32>, memref<2xi64>, memref<3xf32>) -> ()
  return
}

// -----

func.func @f(%d: memref<3xf32>, %i: memref<2xi64>, %r: memref<2xf32>) {
  // expected-error @+1 {{rule M1: 'gather.elements' does not take all of these clauses}}
  gather.into "elements" %d[%i] batch_dims(1) outs(%r) : (memref<3xf32>, memref<2xi64>, memref<2xf32>) -> ()
  return
}

// -----

func.func @f(%d: memref<3xf32>, %i: memref<2xi64>, %r: memref<2xf32>) {
  // expected-error @+1 {{rule M2: 'gather.take' writes one memref, and gives nothing}}
  gather.into "take" %d[%i] outs(%r, %r) : (memref<3xf32>, memref<2xi64>, memref<2xf32>, memref<2xf32>) -> ()
  return
}

// -----

!tiled = memref<4xf32, affine_map<(i) -> (i mod 2)>>
func.func @f(%d: !tiled, %i: memref<2xi64>, %r: memref<2xf32>) {
  // expected-error @+1 {{rule M3}}
  gather.into "take" %d[%i] outs(%r) : (!tiled, memref<2xi64>, memref<2xf32>) -> ()
  return
}

// -----

func.func @f(%d: memref<3xf32>, %i: memref<2xi64>, %r: memref<5xf32>) {
  // expected-error @+1 {{rule G5}}
  gather.into "take" %d[%i] outs(%r) : (memref<3xf32>, memref<2xi64>, memref<5xf32>) -> ()
  return
}

// -----

func.func @no_window(%d: tensor<5xf32>, %i: tensor<2xi32>) {
  // expected-error @+1 {{rule W1: size 0 is not in [1, 1073741824]}}
  %r = gather.windows %d[%i] size(0) : (tensor<5xf32>, tensor<2xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @long_window(%d: tensor<5xf32>, %i: tensor<2xi32>) {
  // expected-error @+1 {{rule W2: a window of 6 does not fit an axis of 5}}
  %r = gather.windows %d[%i] size(6) : (tensor<5xf32>, tensor<2xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @accumulate_another_type(%g: tensor<2xf32>, %d: tensor<5xf16>, %i: tensor<2xi32>) {
  // expected-error @+1 {{rule D2}}
  %r = gather.take_grad %g, %d[%i] accumulate : (tensor<2xf32>, tensor<5xf16>, tensor<2xi32>) -> tensor<5xf32>
  return
}

// -----

func.func @wide_codes(%q: tensor<2x4xi16>, %s: tensor<2x1xf32>) {
  // expected-error @+1 {{rule Z1: codes must be i8 or ui8}}
  %r = gather.dequantize %q scales(%s) : (tensor<2x4xi16>, tensor<2x1xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @wide_scales(%q: tensor<2x4xi8>, %s: tensor<2x1xf64>) {
  // expected-error @+1 {{rule Z1: scales and biases must be floats}}
  %r = gather.dequantize %q scales(%s) : (tensor<2x4xi8>, tensor<2x1xf64>) -> tensor<*xf32>
  return
}

// -----

func.func @other_zero_points(%q: tensor<2x4xi8>, %s: tensor<2x1xf32>, %z: tensor<2x1xui8>) {
  // expected-error @+1 {{rule Z1: zero_points must have the codes' type}}
  %r = gather.dequantize %q scales(%s) zero_points(%z) : (tensor<2x4xi8>, tensor<2x1xf32>, tensor<2x1xui8>) -> tensor<*xf32>
  return
}

// -----

func.func @three_bits(%q: tensor<2x4xi8>, %s: tensor<2x1xf32>) {
  // expected-error @+1 {{rule Z2: bits must be 8, 4 or 2, but is 3}}
  %r = gather.dequantize %q scales(%s) bits(3) : (tensor<2x4xi8>, tensor<2x1xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @other_rows(%q: tensor<2x4xi8>, %s: tensor<3x1xf32>) {
  // expected-error @+1 {{rule Z3}}
  %r = gather.dequantize %q scales(%s) : (tensor<2x4xi8>, tensor<3x1xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @other_biases(%q: tensor<2x4xi8>, %s: tensor<2x1xf32>, %z: tensor<2x2xf32>) {
  // expected-error @+1 {{rule Z4: biases}}
  %r = gather.dequantize %q scales(%s) biases(%z) : (tensor<2x4xi8>, tensor<2x1xf32>, tensor<2x2xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @ragged_blocks(%q: tensor<2x4xi8>, %s: tensor<2x3xf32>) {
  // expected-error @+1 {{rule Z5: 3 scales do not divide a row of 8 values}}
  %r = gather.dequantize %q scales(%s) bits(4) : (tensor<2x4xi8>, tensor<2x3xf32>) -> tensor<*xf32>
  return
}
