// The ops' syntax. docs/ops.md gives their meaning; rules.c and verify.c hold their rules.
#ifndef GATHER_OPS_TD
#define GATHER_OPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Gather_Dialect : Dialect {
  let name = "gather";
  let cppNamespace = "::mlir::gather";
  let summary = "Every framework's tensor gather, and its gradient";
  let useDefaultAttributePrinterParser = 1;
  let hasCanonicalizer = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
    /// These are defined in passes/interfaces/, so that the dialect itself needs no evaluator.
    void attachInterfaces();
    static ::llvm::LogicalResult foldOp(::mlir::Operation *, ::llvm::ArrayRef<::mlir::Attribute>,
                                        ::llvm::SmallVectorImpl<::mlir::OpFoldResult> &);
    void (*addCanonicalizationPatterns)(::mlir::RewritePatternSet &) = nullptr;
  }];
}

def Gather_BoundsAttr : AttrDef<Gather_Dialect, "Bounds"> {
  let mnemonic = "bounds";
  let summary = "An interval for each dimension of a tensor";
  let description = "`limits` holds a low and a high for each dimension; INT64_MAX is no limit.";
  let parameters = (ins ArrayRefParameter<"int64_t">:$limits);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

// These numbers are stored in bytecode and mirrored in op.h. They never change.
def Gather_OutOfRange : I32EnumAttr<"OutOfRange", "what an index out of range gives", [
    I32EnumAttrCase<"Error", 0, "error">, I32EnumAttrCase<"Zero", 1, "zero">,
    I32EnumAttrCase<"Clamp", 2, "clamp">, I32EnumAttrCase<"Unchecked", 3, "unchecked">]> {
  let cppNamespace = "::mlir::gather";
}
def Gather_Reduction : I32EnumAttr<"Reduction", "how a bag combines its rows", [
    I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Mean", 1, "mean">,
    I32EnumAttrCase<"Max", 2, "max">]> {
  let cppNamespace = "::mlir::gather";
}

class Clause<dag declared, string written> {
  dag arguments = declared;
  dag lastArguments = (ins);
  string format = written # " | ";
}
def Axis : Clause<(ins DefaultValuedAttr<I64Attr, "0">:$axis), "`axis` `(` $axis `)`">;
def BatchDims : Clause<(ins DefaultValuedAttr<I64Attr, "0">:$batch_dims),
                       "`batch_dims` `(` $batch_dims `)`">;
def Size : Clause<(ins DefaultValuedAttr<I64Attr, "1">:$size), "`size` `(` $size `)`">;
// Optional only because an oilist demands it; the verifier requires the operand.
def AxisOperand : Clause<(ins Optional<AnyTensor>:$axis), "`axis` `(` $axis `)`">;
def Offsets : Clause<(ins Optional<AnyTensor>:$offsets), "`offsets` `(` $offsets `)`">;
def Weights : Clause<(ins Optional<AnyTensor>:$weights), "`weights` `(` $weights `)`">;

// Hosts call the generated builders. So a clause that is added to a released op is a last argument,
// and has a default.
class LaterClause<dag declared, string written> : Clause<(ins), written> {
  let lastArguments = declared;
}
def AbsentOrI64Attr : OptionalAttr<I64Attr> {
  let returnType = "::mlir::IntegerAttr";
  let convertFromStorage = "$_self";
  let constBuilderCall = "$0";
  let defaultValue = "::mlir::IntegerAttr()";
}
def Padding : LaterClause<(ins AbsentOrI64Attr:$padding), "`padding` `(` $padding `)`">;
def Accumulate : LaterClause<(ins UnitAttr:$accumulate), "`accumulate` $accumulate">;

class Gather_Op<string mnemonic, string brief, dag leading, string leadingFormat,
                list<Clause> clauses, list<Trait> traits = []>
    : Op<Gather_Dialect, mnemonic, traits # [
        NoMemoryEffect, ConditionallySpeculatable,
        DeclareOpInterfaceMethods<InferTypeOpInterface, ["refineReturnTypes"]>]> {
  let summary = brief;
  let arguments = !con(
      !foldl(!con(leading, (ins AnyTensor:$data, AnyTensor:$indices)),
             clauses, all, clause, !con(all, clause.arguments)),
      (ins UnitAttr:$wrap_negative,
           DefaultValuedAttr<Gather_OutOfRange, "::mlir::gather::OutOfRange::Error">:$out_of_range),
      !foldl((ins), clauses, all, clause, !con(all, clause.lastArguments)));
  let results = (outs AnyTensor:$result);
  let assemblyFormat = leadingFormat # " $data `[` $indices `]` oilist(" #
      !foldl("", clauses, all, clause, all # clause.format) # [{
      `wrap_negative` $wrap_negative | `out_of_range` `(` $out_of_range `)`)
      attr-dict `:` functional-type(operands, results)}];
  let hasVerifier = 1;
  let hasFolder = 1;
  let useCustomPropertiesEncoding = 1;
  let extraClassDeclaration = [{
    ::mlir::Speculation::Speculatability getSpeculatability();
    static bool isCompatibleReturnTypes(::mlir::TypeRange, ::mlir::TypeRange);
  }];
  let extraClassDefinition = "GATHER_FORWARD_TO_C($cppClass) GATHER_FOLD_ONE($cppClass)";
}

class ForwardOp<string mnemonic, string brief, list<Clause> clauses>
    : Gather_Op<mnemonic, brief, (ins), "", clauses>;
class GradientOp<string mnemonic, string brief, list<Clause> clauses>
    : Gather_Op<mnemonic, brief, (ins AnyTensor:$grad), "$grad `,`", clauses>;

def Gather_TakeOp : ForwardOp<"take", "Slices along an axis", [Axis, BatchDims, Padding]>;
def Gather_DynamicTakeOp
    : ForwardOp<"dynamic_take", "Slices along a run-time axis", [AxisOperand, BatchDims]>;
def Gather_ElementsOp : ForwardOp<"elements", "One element for each index", [Axis]>;
def Gather_NdOp : ForwardOp<"nd", "One slice for each tuple of indices", [BatchDims]>;
def Gather_WindowsOp
    : ForwardOp<"windows", "Consecutive slices from each index on", [Axis, BatchDims, Size]>;
def Gather_BagOp
    : Gather_Op<"bag", "Rows, reduced in bags", (ins Gather_Reduction:$reduction), "$reduction",
                [Offsets, Weights, Padding], [AttrSizedOperandSegments]>;

class DenseGradientOp<string forward, list<Clause> clauses>
    : GradientOp<forward # "_grad", "The gradient of " # forward, clauses # [Padding, Accumulate]>;

def Gather_TakeGradOp : DenseGradientOp<"take", [Axis, BatchDims]>;
def Gather_DynamicTakeGradOp : DenseGradientOp<"dynamic_take", [AxisOperand, BatchDims]>;
def Gather_ElementsGradOp : DenseGradientOp<"elements", [Axis]>;
def Gather_NdGradOp : DenseGradientOp<"nd", [BatchDims]>;
def Gather_BagSpreadOp
    : Gather_Op<"bag_spread", "The gradient of each row that a bag took",
                (ins Gather_Reduction:$reduction, AnyTensor:$grad), "$reduction $grad `,`",
                [Offsets, Weights], [AttrSizedOperandSegments]>;
def Gather_SparseGradOp
    : GradientOp<"sparse_grad", "The gradient of take on axis 0, without its zeros", [Padding]> {
  let results = (outs AnyTensor:$rows, AnyTensor:$values);
  let extraClassDefinition = "GATHER_FORWARD_TO_C($cppClass) GATHER_FOLD_SEVERAL($cppClass)";
}

class Read<Constraint type> : Arg<type, "", [MemRead]>;

def Gather_IntoOp : Op<Gather_Dialect, "into", [AttrSizedOperandSegments]> {
  let summary = "Any of the ops above, on memrefs";
  let arguments = (ins StrAttr:$kind,
      Read<Optional<AnyMemRef>>:$grad, Read<AnyMemRef>:$data, Read<AnyMemRef>:$indices,
      Read<Optional<AnyMemRef>>:$axis_from, Read<Optional<AnyMemRef>>:$offsets,
      Read<Optional<AnyMemRef>>:$weights, Arg<Variadic<AnyMemRef>, "", [MemWrite]>:$outs,
      DefaultValuedAttr<I64Attr, "0">:$axis, DefaultValuedAttr<I64Attr, "0">:$batch_dims,
      OptionalAttr<I64Attr>:$size,
      DefaultValuedAttr<Gather_Reduction, "::mlir::gather::Reduction::Sum">:$reduction,
      UnitAttr:$wrap_negative,
      DefaultValuedAttr<Gather_OutOfRange, "::mlir::gather::OutOfRange::Error">:$out_of_range,
      AbsentOrI64Attr:$padding, UnitAttr:$accumulate);
  let results = (outs Optional<Index>:$rows);
  let assemblyFormat = [{
    $kind $data `[` $indices `]` oilist(`grad` `(` $grad `)` | `reduction` `(` $reduction `)`
      | `axis` `(` $axis `)` | `axis_from` `(` $axis_from `)` | `batch_dims` `(` $batch_dims `)`
      | `size` `(` $size `)` | `offsets` `(` $offsets `)` | `weights` `(` $weights `)`
      | `padding` `(` $padding `)` | `accumulate` $accumulate
      | `wrap_negative` $wrap_negative | `out_of_range` `(` $out_of_range `)`)
    `outs` `(` $outs `)` attr-dict `:` functional-type(operands, results)}];
  let hasVerifier = 1;
  let useCustomPropertiesEncoding = 1;
}

def Gather_DequantizeOp
    : Op<Gather_Dialect, "dequantize", [AttrSizedOperandSegments, NoMemoryEffect]> {
  let summary = "Floats from codes, with a scale for each block of a row";
  let arguments = (ins AnyTensor:$codes, Optional<AnyTensor>:$scales,
      Optional<AnyTensor>:$zero_points, Optional<AnyTensor>:$biases,
      DefaultValuedAttr<I64Attr, "8">:$bits);
  let results = (outs AnyTensor:$result);
  let assemblyFormat = [{
    $codes oilist(`scales` `(` $scales `)` | `zero_points` `(` $zero_points `)`
      | `biases` `(` $biases `)` | `bits` `(` $bits `)`)
    attr-dict `:` functional-type(operands, results)}];
  let hasVerifier = 1;
}

#endif
