// Gives the ops MLIR's interfaces, each of which forwards to C. The dialect calls this as it loads,
// so a host has nothing to register.
#include "passes/interfaces/shim.h"
#include "dialect/GatherDialect.h"
#include "passes/ops/marks.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Rewrite.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

extern "C" {
#include "passes/fold/fold.h"
}

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::gather;

struct BufferAnalysis {
  const AnalysisState &state;
};

struct BufferSource {
  RewriterBase &rewriter;
  const BufferizationOptions &options;
  const BufferizationState &state;
};

namespace {

// C builds through a rewriter, so that the builder's listener hears of each op.
class Insertion {
public:
  explicit Insertion(OpBuilder &builder) : rewriter(builder) {}
  InsertionPoint point() {
    Block *block = rewriter.getInsertionBlock();
    auto before = rewriter.getInsertionPoint();
    return {wrap(static_cast<RewriterBase *>(&rewriter)), wrap(block),
            wrap(before == block->end() ? nullptr : &*before)};
  }

private:
  IRRewriter rewriter;
};

FailureOr<OpFoldResult> reifySize(Operation *op, OpBuilder &builder, int result, int dimension) {
  auto type = cast<ShapedType>(op->getResult(result).getType());
  if (type.hasRank() && !type.isDynamicDim(dimension))
    return OpFoldResult(builder.getIndexAttr(type.getDimSize(dimension)));
  Value size = unwrap(reify_size(wrap(op), result, dimension, Insertion(builder).point()));
  if (!size)
    return failure();
  return OpFoldResult(size);
}

FailureOr<SmallVector<OpFoldResult>> reifyShape(Operation *op, OpBuilder &builder, int result) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(result).getType());
  if (!type)
    return failure();
  SmallVector<OpFoldResult> sizes;
  for (int d = 0; d < type.getRank(); d++) {
    FailureOr<OpFoldResult> size = reifySize(op, builder, result, d);
    if (failed(size))
      return failure();
    sizes.push_back(size.value_or(OpFoldResult()));
  }
  return sizes;
}

template <typename Op>
struct Reification : ReifyRankedShapedTypeOpInterface::ExternalModel<Reification<Op>, Op> {
  FailureOr<OpFoldResult> reifyDimOfResult(Operation *op, OpBuilder &builder, int result,
                                           int dimension) const {
    return reifySize(op, builder, result, dimension);
  }
  FailureOr<SmallVector<OpFoldResult>> reifyShapeOfResult(Operation *op, OpBuilder &builder,
                                                          int result) const {
    return reifyShape(op, builder, result);
  }
  LogicalResult reifyResultShapes(Operation *op, OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) const {
    for (int result = 0; result < static_cast<int>(op->getNumResults()); result++) {
      FailureOr<SmallVector<OpFoldResult>> sizes = reifyShape(op, builder, result);
      if (failed(sizes))
        return failure();
      shapes.push_back(sizes.value_or(SmallVector<OpFoldResult>()));
    }
    return success();
  }
};

void boundSize(Operation *op, Value value, int64_t dimension, ValueBoundsConstraintSet &bounds) {
  SizeFacts facts = reify_facts(wrap(op), static_cast<int>(cast<OpResult>(value).getResultNumber()),
                                static_cast<int>(dimension));
  bounds.bound(value)[dimension] >= facts.low;
  if (facts.high != INT64_MAX)
    bounds.bound(value)[dimension] <= facts.high;
  if (!facts.tensor.ptr)
    return;
  AffineExpr other = bounds.getExpr(unwrap(facts.tensor), facts.dimension) + facts.plus;
  if (facts.is_equal)
    bounds.bound(value)[dimension] == other;
  else
    bounds.bound(value)[dimension] <= other;
}

template <typename Op> struct Bounds : ValueBoundsOpInterface::ExternalModel<Bounds<Op>, Op> {
  void populateBoundsForShapedValueDim(Operation *op, Value value, int64_t dimension,
                                       ValueBoundsConstraintSet &bounds) const {
    boundSize(op, value, dimension, bounds);
  }
};

TileNumber toTileNumber(OpFoldResult number) {
  if (auto value = dyn_cast<Value>(number))
    return {0, wrap(value)};
  return {cast<IntegerAttr>(cast<Attribute>(number)).getInt(), {}};
}

FailureOr<TilingResult> tile(Operation *op, OpBuilder &builder, ArrayRef<OpFoldResult> offsets,
                             ArrayRef<OpFoldResult> sizes) {
  Operation *tiled = unwrap(tile_build(
      wrap(op), static_cast<intptr_t>(sizes.size()), map_to_vector(offsets, toTileNumber).data(),
      map_to_vector(sizes, toTileNumber).data(), Insertion(builder).point()));
  if (!tiled)
    return failure();
  TilingResult result{{tiled}, {tiled->getResult(0)}, {}};
  for (auto [sliced, whole] : llvm::zip(tiled->getOperands(), op->getOperands()))
    if (sliced != whole && sliced.getDefiningOp<tensor::ExtractSliceOp>())
      result.generatedSlices.push_back(sliced.getDefiningOp());
  return result;
}

// The loops are the result's dimensions.
template <typename Op> struct Tiling : TilingInterface::ExternalModel<Tiling<Op>, Op> {
  using Numbers = ArrayRef<OpFoldResult>;
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
    return SmallVector<utils::IteratorType>(type ? type.getRank() : 0,
                                            utils::IteratorType::parallel);
  }
  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &builder) const {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(op);
    SmallVector<Range> domain;
    for (OpFoldResult size : reifyShape(op, builder, 0).value_or(SmallVector<OpFoldResult>()))
      domain.push_back({builder.getIndexAttr(0), size, builder.getIndexAttr(1)});
    return domain;
  }
  FailureOr<TilingResult> getTiledImplementation(Operation *op, OpBuilder &builder, Numbers offsets,
                                                 Numbers sizes) const {
    return tile(op, builder, offsets, sizes);
  }
  FailureOr<TilingResult> generateResultTileValue(Operation *op, OpBuilder &builder, unsigned,
                                                  Numbers offsets, Numbers sizes) const {
    return tile(op, builder, offsets, sizes);
  }
  LogicalResult getResultTilePosition(Operation *, OpBuilder &, unsigned, Numbers offsets,
                                      Numbers sizes, SmallVector<OpFoldResult> &outOffsets,
                                      SmallVector<OpFoldResult> &outSizes) const {
    outOffsets.assign(offsets);
    outSizes.assign(sizes);
    return success();
  }
  LogicalResult
  getIterationDomainTileFromResultTile(Operation *, OpBuilder &, unsigned, Numbers offsets,
                                       Numbers sizes, SmallVectorImpl<OpFoldResult> &outOffsets,
                                       SmallVectorImpl<OpFoldResult> &outSizes) const {
    outOffsets.assign(offsets);
    outSizes.assign(sizes);
    return success();
  }
  bool isOpFusableWithConsumerSlice(Operation *, unsigned, Numbers, Numbers) const { return true; }
};

template <typename Op>
struct Bufferization : BufferizableOpInterface::ExternalModel<Bufferization<Op>, Op> {
  bool bufferizesToAllocation(Operation *, Value) const { return true; }
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand, const AnalysisState &) const {
    return bufferize_reads_operand(wrap(op), operand.getOperandNumber());
  }
  bool bufferizesToMemoryWrite(Operation *, OpOperand &, const AnalysisState &) const {
    return false;
  }
  AliasingValueList getAliasingValues(Operation *, OpOperand &, const AnalysisState &) const {
    return {};
  }
  FailureOr<BufferLikeType> getBufferType(Operation *op, Value value,
                                          const BufferizationOptions &options,
                                          const BufferizationState &, SmallVector<Value> &) const {
    auto type = cast<TensorType>(value.getType());
    std::optional<Attribute> space = options.defaultMemorySpaceFn(type);
    if (!space)
      return op->emitOpError("has a result whose memory space cannot be told");
    return cast<BufferLikeType>(getMemRefTypeWithStaticIdentityLayout(type, *space));
  }
  // It writes no operand, so it has no conflict. But this is the one call that sees the analysis.
  LogicalResult resolveConflicts(Operation *op, RewriterBase &, const AnalysisState &state,
                                 const BufferizationState &) const {
    BufferAnalysis analysis{state};
    bufferize_choose_destination(wrap(op), &analysis);
    return success();
  }
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options, BufferizationState &state) const {
    BufferSource source{rewriter, options, state};
    return success(bufferize_op(wrap(op), wrap(&rewriter), &source));
  }
};

template <typename Op> LogicalResult canonicalizeInC(Op op, PatternRewriter &rewriter) {
  return success(
      fold_canonicalize(wrap(op.getOperation()), wrap(static_cast<RewriterBase *>(&rewriter))));
}

struct FoldArrangement : RewritePattern {
  explicit FoldArrangement(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context) {}
  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    return isa<DequantizeOp>(op) || op->getDiscardableAttr(FOLDS_WITH_A_GATHER)
               ? success(fold_canonicalize(wrap(op), wrap(static_cast<RewriterBase *>(&rewriter))))
               : failure();
  }
};

// Otherwise the sizes that tiling asks for would keep the whole op alive beside its tiles.
LogicalResult askOperands(tensor::DimOp dim, PatternRewriter &rewriter) {
  Value size = unwrap(reify_asked_size(wrap(dim.getOperation()), Insertion(rewriter).point()));
  if (size)
    rewriter.replaceOp(dim, size);
  return success(size != nullptr);
}

template <typename... Ops> void extendTensorOps(GatherDialect &dialect) {
  (Ops::template attachInterface<Reification<Ops>, Bounds<Ops>, Bufferization<Ops>>(
       *dialect.getContext()),
   ...);
  dialect.addCanonicalizationPatterns = [](RewritePatternSet &patterns) {
    (patterns.add(canonicalizeInC<Ops>), ...);
    patterns.add(askOperands);
    patterns.add<FoldArrangement>(patterns.getContext());
  };
}

template <typename... Ops> void extendForwardOps(GatherDialect &dialect) {
  (Ops::template attachInterface<Tiling<Ops>>(*dialect.getContext()), ...);
}

} // namespace

void GatherDialect::attachInterfaces() {
  interfaces_load_dialects(wrap(getContext()));
  extendTensorOps<TakeOp, DynamicTakeOp, ElementsOp, NdOp, WindowsOp, BagOp, TakeGradOp,
                  DynamicTakeGradOp, ElementsGradOp, NdGradOp, BagSpreadOp, SparseGradOp>(*this);
  DequantizeOp::attachInterface<Bufferization<DequantizeOp>>(*getContext());
  extendForwardOps<TakeOp, DynamicTakeOp, ElementsOp, NdOp, WindowsOp, BagOp>(*this);
}

LogicalResult GatherDialect::foldOp(Operation *op, ArrayRef<Attribute> operands,
                                    SmallVectorImpl<OpFoldResult> &results) {
  auto constants = llvm::map_to_vector(operands, [](Attribute known) { return wrap(known); });
  MlirAttribute folded[2];
  if (!fold_to_attributes(wrap(op), constants.data(), folded))
    return failure();
  for (unsigned i = 0; i < op->getNumResults(); i++)
    results.push_back(unwrap(folded[i]));
  return success();
}

Operation *GatherDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                              Location location) {
  auto typed = dyn_cast<TypedAttr>(value);
  return typed && typed.getType() == type ? arith::ConstantOp::create(builder, location, typed)
                                          : nullptr;
}

bool shim_may_alias(const BufferAnalysis *analysis, MlirValue x, MlirValue y) {
  return analysis->state.areAliasingBufferizedValues(unwrap(x), unwrap(y));
}

bool shim_may_write(const BufferAnalysis *analysis, MlirOperation op, intptr_t operand) {
  return analysis->state.bufferizesToMemoryWrite(unwrap(op)->getOpOperand(operand));
}

bool shim_has_no_effects(MlirOperation op) { return isMemoryEffectFree(unwrap(op)); }

MlirValue shim_buffer_of(const BufferSource *source, MlirValue tensor) {
  return wrap(getBuffer(source->rewriter, unwrap(tensor), source->options, source->state)
                  .value_or(Value()));
}
